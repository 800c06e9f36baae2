package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPrefixes is how many prefixes one query may look up in the index.
const maxPrefixes = 12

// A Query is a list of phrases, which a document must all contain.
type Query struct{ phrases []string }

// Parse splits a text into phrases at its spaces, except for those between double quotes.
func Parse(text string) (q Query) {
	for i, section := range strings.Split(fold(text), `"`) {
		if isQuoted := i%2 == 1; !isQuoted {
			q.phrases = append(q.phrases, strings.Fields(section)...)
		} else if phrase := strings.TrimSpace(section); phrase != "" {
			q.phrases = append(q.phrases, phrase)
		}
	}
	if len(q.phrases) == 0 {
		q.phrases = strings.Fields(text) // it may consist of quotes
	}
	return q
}

// IsEmpty reports whether the query matches every document.
func (q Query) IsEmpty() bool { return len(q.phrases) == 0 }

// Prefixes returns what to look up in an index: in a document that matches, each of them starts one of the
// Terms. The reverse does not hold, so test what the index finds with Match.
func (q Query) Prefixes() (prefixes []string) {
	for _, phrase := range q.phrases {
		for w := range words(phrase) {
			text := phrase[w.start:w.end]
			if w.class == spaced {
				prefixes = append(prefixes, cutTerm(text))
				continue
			}
			for i := range text {
				if pair := firstPair(text[i:]); i == 0 || utf8.RuneCountInString(pair) == 2 {
					prefixes = append(prefixes, pair)
				}
			}
		}
	}
	// Longer ones are usually rarer.
	slices.SortFunc(prefixes, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	prefixes = slices.Compact(prefixes)
	return prefixes[:min(len(prefixes), maxPrefixes)]
}

// Match reports whether each phrase is in some field. The passage is from the first of the named fields that
// have the most phrases. It is empty if only fields without a name have any.
func (q Query) Match(fields []Field) (passage Passage, ok bool) {
	found := make([]bool, len(q.phrases))
	var best foldedField
	var most, first int
	for _, field := range fields {
		f, count, earliest := foldedField{field, fold(field.Text)}, 0, len(field.Text)
		for i, phrase := range q.phrases {
			if at := f.find(phrase, 0, len(f.Text)); at >= 0 {
				found[i], count, earliest = true, count+1, min(earliest, at)
			}
		}
		if count > most && field.Name != "" {
			best, most, first = f, count, earliest
		}
	}
	if ok = !slices.Contains(found, false); ok && most > 0 {
		passage = best.passage(q.phrases, first)
	}
	return passage, ok
}

type foldedField struct {
	Field
	folded string
}

// find returns the first offset from start and below end at which a phrase matches, or -1.
func (f foldedField) find(phrase string, start, end int) int {
	within := f.folded[:min(len(f.folded), end+len(phrase)-1)]
	for ; start < end; start++ {
		next := strings.Index(within[start:], phrase)
		if next < 0 {
			break
		}
		if start += next; f.canStartAt(start) {
			return start
		}
	}
	return -1
}

// canStartAt is false inside a word, unless Terms starts a term there.
func (f foldedField) canStartAt(i int) bool {
	before, _ := utf8.DecodeLastRuneInString(f.Text[:i])
	r, _ := utf8.DecodeRuneInString(f.Text[i:])
	if classOf(r) != spaced || classOf(before) != spaced {
		return true
	}
	if f.IsID || !startsPart(f.Text, i) {
		return false
	}
	const reach = maxIdentifierBytes + utf8.UTFMax
	from := max(0, i-reach)
	for w := range words(f.Text[from:min(len(f.Text), i+reach)]) {
		if from+w.end > i {
			return w.end-w.start <= maxIdentifierBytes
		}
	}
	return false
}
