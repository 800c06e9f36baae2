// Package search splits text into terms for an index, tests whether a text matches a query, and cuts out the
// passage that does. It does no I/O, so every database gets the same terms.
//
// A query matches where a word starts, or a part of an identifier such as getUserName, or at any character of
// a script that has no spaces. Case is ignored.
//
// Stored indexes hold the results of Terms. A change to them needs a migration that indexes everything again.
package search

import (
	"iter"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	// maxTermBytes is where terms are cut. Query.Match tests the rest.
	maxTermBytes = 18
	// maxIdentifierBytes is the longest word that is split into parts. Longer ones are mostly encoded data.
	maxIdentifierBytes = 80
)

// A Field is one named text of a document.
type Field struct {
	Name, Text string
	// IsID means that the text is one random word, which has no parts.
	IsID bool
}

// Terms returns the distinct terms of a document, sorted. They hold no spaces and no punctuation.
func Terms(fields []Field) []string {
	terms := map[string]struct{}{}
	for _, field := range fields {
		folded := fold(field.Text)
		for w := range words(field.Text) {
			for i := range field.Text[w.start:w.end] {
				switch i += w.start; {
				case w.class == unspaced:
					terms[firstPair(folded[i:w.end])] = struct{}{}
				case i == w.start || !field.IsID && w.end-w.start <= maxIdentifierBytes && startsPart(field.Text, i):
					terms[cutTerm(folded[i:w.end])] = struct{}{}
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(terms))
}

type class int

const (
	separator class = iota
	// spaced is for digits, and for the letters of scripts that have spaces between words.
	spaced
	// unspaced is for emoji, and for scripts such as Chinese. Each character starts a term of two.
	unspaced
)

var unspacedTables = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.So,
}

func classOf(r rune) class {
	switch {
	case r == utf8.RuneError:
		return separator
	case r > unicode.MaxASCII && (r == 'ー' || unicode.In(r, unspacedTables...)):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsNumber(r) || r > unicode.MaxASCII && unicode.IsMark(r):
		return spaced
	}
	return separator
}

// A word is a longest range of bytes whose characters have the same class.
type word struct {
	start, end int
	class      class
}

// words yields the words of a text, without the separators.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		var current word
		for i, r := range text {
			if next := classOf(r); next != current.class {
				if current.end = i; current.class != separator && !yield(current) {
					return
				}
				current = word{start: i, class: next}
			}
		}
		if current.end = len(text); current.class != separator {
			yield(current)
		}
	}
}

// startsPart reports whether a new part starts at an offset inside a word, as in user|Name, HTTP|Server and order|42.
// A single digit or lower-case letter is no part, because hashes have so many of them.
func startsPart(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	r, size := utf8.DecodeRuneInString(text[i:])
	after, _ := utf8.DecodeRuneInString(text[i+size:])
	switch {
	case unicode.IsUpper(r):
		return !unicode.IsUpper(before) || unicode.IsLower(after)
	case unicode.IsDigit(r):
		return !unicode.IsDigit(before) && unicode.IsDigit(after)
	}
	return unicode.IsDigit(before) && unicode.IsLetter(after)
}

// fold returns a text in lower case. Every character keeps its offset.
func fold(text string) string {
	folded := []byte(text)
	for i, r := range text {
		// The way through upper case joins forms such as the two Greek sigmas.
		if lower := unicode.ToLower(unicode.ToUpper(r)); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) && classOf(lower) == classOf(r) {
			utf8.EncodeRune(folded[i:], lower)
		}
	}
	return string(folded)
}

func cutTerm(text string) string {
	end := min(len(text), maxTermBytes)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// firstPair returns the first two characters of a text, or its only one.
func firstPair(text string) string {
	_, first := utf8.DecodeRuneInString(text)
	_, second := utf8.DecodeRuneInString(text[first:])
	return text[:first+second]
}
