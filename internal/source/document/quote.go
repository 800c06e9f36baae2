package document

import (
	"bytes"
	"errors"
	"fmt"
	"index/suffixarray"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"errand/internal/client"
)

// The minimum length of a quote, in Latin or in Chinese characters. A quote that mixes both counts each in
// proportion. Each piece of a quote with an ellipsis needs half of the minimum.
const (
	MinLatin   = 20
	MinChinese = 8
	minWeight  = MinLatin * MinChinese
)

// The reasons why a quote is refused. Each message completes a sentence that starts with "the quote".
var (
	ErrTooShort   = fmt.Errorf("is too short: it needs %d letters, %d Chinese characters or a whole line", MinLatin, MinChinese)
	ErrShortPiece = fmt.Errorf("has a piece that is too short: each needs %d letters or %d Chinese characters", MinLatin/2, MinChinese/2)
	ErrNotFound   = errors.New("is not there word for word")
	ErrOutOfOrder = errors.New("has its pieces in another order than the file")
)

var ellipsis = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(?:\.{3}|…+)\]|\.{3,}|…+`) })

// A Finder searches one text for quotes.
type Finder struct {
	// A quote may be copied from the Markdown source or from the rendered text, so both are indexed.
	source, rendered *tokenIndex
	lineStarts       []int
}

// NewFinder indexes a text.
func NewFinder(text string) *Finder {
	f := &Finder{source: newTokenIndex(text, false), rendered: newTokenIndex(text, true)}
	offset := 0
	for line := range strings.Lines(text) {
		f.lineStarts = append(f.lineStarts, offset)
		offset += utf16Length(line)
	}
	return f
}

// Line returns the number of the line that contains a UTF-16 offset. The first line is 1.
func (f *Finder) Line(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

// Find returns the first occurrence of a quote. If the quote has ellipses, it returns one span for each
// piece. It ignores differences in white space, letter case, Markdown markers and full-width punctuation.
func (f *Finder) Find(quote string) ([]client.Span, error) {
	for _, x := range []*tokenIndex{f.source, f.rendered} {
		if span, whole := x.lines[joinTokens(x.tokenizeQuote(quote))]; whole {
			return []client.Span{span}, nil
		}
	}
	length, pieces := weight(f.rendered.tokenizeQuote(quote)), ellipsis().Split(quote, -1)
	span, found := f.findFirst(quote, 0) // If the whole quote is found, its ellipses are part of the text.
	switch {
	case !found && length > 0 && len(pieces) == 1:
		return nil, ErrNotFound
	case length < minWeight:
		return nil, ErrTooShort
	case found:
		return []client.Span{span}, nil
	}
	return f.findPieces(pieces)
}

func (f *Finder) findPieces(pieces []string) (spans []client.Span, err error) {
	from := 0
	for _, piece := range pieces {
		tokens := f.source.tokenizeQuote(piece)
		if len(tokens) == 0 {
			continue
		}
		if weight := weight(tokens); weight > 0 && weight < minWeight/2 {
			err = ErrShortPiece // A piece that is missing or out of order takes priority.
		}
		span, found := f.findFirst(piece, from)
		if !found {
			if _, found = f.findFirst(piece, 0); found {
				return nil, ErrOutOfOrder
			}
			return nil, ErrNotFound
		}
		spans, from = append(spans, span), span.End
	}
	if err != nil {
		return nil, err
	}
	return spans, nil
}

func (f *Finder) findFirst(piece string, from int) (client.Span, bool) {
	source, inSource := f.source.find(f.source.tokenizeQuote(piece), from)
	rendered, inRendered := f.rendered.find(f.rendered.tokenizeQuote(piece), from)
	if inRendered && (!inSource || rendered.End < source.End) {
		return rendered, true
	}
	return source, inSource
}

// weight returns the tokens' length in the unit of minWeight. Spaces between words count, but not punctuation.
func weight(tokens []token) (total int) {
	space := 0
	for _, t := range tokens {
		if first, _ := utf8.DecodeRuneInString(t.text); isIdeograph(first) {
			total += minWeight / MinChinese
		} else if isWordRune(first) {
			total += minWeight / MinLatin * (space + utf8.RuneCountInString(t.text))
			space = 1
		}
	}
	return total
}

// A tokenIndex is a searchable index of a text's tokens.
type tokenIndex struct {
	rendered bool // If true, Markdown syntax is left out.
	// joined is all the tokens, as joinTokens writes them. offsets locates the space before each token in it.
	joined   []byte
	offsets  []int
	spans    []client.Span
	suffixes *suffixarray.Index
	// lines maps each line that contains a word, in the format of joinTokens, to its first occurrence.
	lines map[string]client.Span
}

func newTokenIndex(text string, rendered bool) *tokenIndex {
	x := &tokenIndex{rendered: rendered, lines: map[string]client.Span{}}
	offset := 0
	for line := range strings.Lines(text) {
		tokens := x.tokenizeLine(line, offset, true)
		offset += utf16Length(line)
		for _, t := range tokens {
			x.offsets, x.spans = append(x.offsets, len(x.joined)), append(x.spans, t.Span)
			x.joined = append(append(x.joined, ' '), t.text...)
		}
		key := joinTokens(tokens)
		if _, seen := x.lines[key]; !seen && weight(tokens) > 0 {
			x.lines[key] = client.Span{Start: tokens[0].Start, End: tokens[len(tokens)-1].End}
		}
	}
	x.joined = append(x.joined, ' ')
	x.suffixes = suffixarray.New(x.joined)
	return x
}

func (x *tokenIndex) tokenizeLine(line string, offset int, links bool) []token {
	if x.rendered {
		return tokenize(line, offset, markupRanges(line, links))
	}
	return tokenize(line, offset, nil)
}

// tokenizeQuote keeps the addresses of links, so that a quote with a changed address does not match.
func (x *tokenIndex) tokenizeQuote(quote string) (tokens []token) {
	for line := range strings.Lines(quote) {
		tokens = append(tokens, x.tokenizeLine(line, 0, false)...)
	}
	return tokens
}

// find returns the first occurrence of the tokens at or after the UTF-16 offset from.
func (x *tokenIndex) find(tokens []token, from int) (client.Span, bool) {
	const maxLookup = 32
	first, _ := slices.BinarySearchFunc(x.spans, from, func(s client.Span, from int) int { return s.Start - from })
	if len(tokens) == 0 || first == len(x.spans) {
		return client.Span{}, false
	}
	pattern, start := []byte(joinTokens(tokens)), x.offsets[first]
	matches := x.suffixes.Lookup(pattern, maxLookup)
	if len(matches) == maxLookup { // The lookup is unordered and may have missed the first match.
		matches = []int{start + bytes.Index(x.joined[start:], pattern)}
	}
	matches = slices.DeleteFunc(matches, func(offset int) bool { return offset < start })
	if len(matches) == 0 {
		return client.Span{}, false
	}
	first, _ = slices.BinarySearch(x.offsets, slices.Min(matches))
	return client.Span{Start: x.spans[first].Start, End: x.spans[first+len(tokens)-1].End}, true
}
