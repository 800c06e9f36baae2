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

// A quote needs this many Latin characters, or Chinese ones, or a mix in proportion. Each piece
// around an ellipsis needs half as many.
const (
	MinLatin   = 20
	MinChinese = 8
	minWeight  = MinLatin * MinChinese
)

// Why a quote is refused. Each reads on from "the quote".
var (
	ErrTooShort   = fmt.Errorf("is too short: it needs %d letters, %d Chinese characters or a whole line", MinLatin, MinChinese)
	ErrShortPiece = fmt.Errorf("has a piece that is too short: each needs %d letters or %d Chinese characters", MinLatin/2, MinChinese/2)
	ErrNotFound   = errors.New("is not there word for word")
	ErrOutOfOrder = errors.New("has its pieces in another order than the file")
)

var ellipsis = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(?:\.{3}|…+)\]|\.{3,}|…+`) })

// A Finder looks for quotes in one text.
type Finder struct {
	// A quote may be copied from the text as it is typed, or as it is shown.
	typed, shown *view
	lineStarts   []int
}

// NewFinder indexes a text.
func NewFinder(text string) *Finder {
	f := &Finder{typed: newView(text, false), shown: newView(text, true)}
	at := 0
	for line := range strings.Lines(text) {
		f.lineStarts = append(f.lineStarts, at)
		at += units(line)
	}
	return f
}

// Line returns the line, from 1, that has a place.
func (f *Finder) Line(at int) int {
	line, _ := slices.BinarySearch(f.lineStarts, at+1)
	return line
}

// Find returns the first place of a quote, or of each of its pieces around an ellipsis. It forgives
// white space, letter case, Markdown's markers and full-width punctuation.
func (f *Finder) Find(quote string) ([]client.Span, error) {
	for _, v := range []*view{f.typed, f.shown} {
		if span, whole := v.lines[join(v.read(quote))]; whole {
			return []client.Span{span}, nil
		}
	}
	says, pieces := weight(f.shown.read(quote)), ellipsis().Split(quote, -1)
	span, found := f.first(quote, 0) // in which case any ellipsis is the text's own
	switch {
	case !found && says > 0 && len(pieces) == 1:
		return nil, ErrNotFound
	case says < minWeight:
		return nil, ErrTooShort
	case found:
		return []client.Span{span}, nil
	}
	return f.findPieces(pieces)
}

func (f *Finder) findPieces(pieces []string) (spans []client.Span, err error) {
	from := 0
	for _, piece := range pieces {
		tokens := f.typed.read(piece)
		if len(tokens) == 0 {
			continue
		}
		if weight := weight(tokens); weight > 0 && weight < minWeight/2 {
			err = ErrShortPiece // unless there is worse to say
		}
		span, found := f.first(piece, from)
		if !found {
			if _, found = f.first(piece, 0); found {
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

func (f *Finder) first(piece string, from int) (client.Span, bool) {
	typed, isTyped := f.typed.find(f.typed.read(piece), from)
	shown, isShown := f.shown.find(f.shown.read(piece), from)
	if isShown && (!isTyped || shown.End < typed.End) {
		return shown, true
	}
	return typed, isTyped
}

// weight measures how much tokens say. The spaces between words count, and marks do not.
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

// A view is a text as tokens.
type view struct {
	shown bool // without what only lays it out
	// joined is the tokens as join has them. For each, offsets has the space before it there.
	joined  []byte
	offsets []int
	spans   []client.Span
	index   *suffixarray.Index
	// lines has the first place of each line that says anything.
	lines map[string]client.Span
}

func newView(text string, shown bool) *view {
	v := &view{shown: shown, lines: map[string]client.Span{}}
	at := 0
	for line := range strings.Lines(text) {
		tokens := v.readLine(line, at, true)
		at += units(line)
		for _, t := range tokens {
			v.offsets, v.spans = append(v.offsets, len(v.joined)), append(v.spans, t.Span)
			v.joined = append(append(v.joined, ' '), t.text...)
		}
		key := join(tokens)
		if _, seen := v.lines[key]; !seen && weight(tokens) > 0 {
			v.lines[key] = client.Span{Start: tokens[0].Start, End: tokens[len(tokens)-1].End}
		}
	}
	v.joined = append(v.joined, ' ')
	v.index = suffixarray.New(v.joined)
	return v
}

func (v *view) readLine(line string, at int, links bool) []token {
	if v.shown {
		return tokenize(line, at, structure(line, links))
	}
	return tokenize(line, at, nil)
}

// read returns the tokens of a quote. Its links stay whole, so that it cannot give one another address.
func (v *view) read(quote string) (tokens []token) {
	for line := range strings.Lines(quote) {
		tokens = append(tokens, v.readLine(line, 0, false)...)
	}
	return tokens
}

// find returns the first place of some tokens that is not before from.
func (v *view) find(tokens []token, from int) (client.Span, bool) {
	const few = 32
	first, _ := slices.BinarySearchFunc(v.spans, from, func(s client.Span, from int) int { return s.Start - from })
	if len(tokens) == 0 || first == len(v.spans) {
		return client.Span{}, false
	}
	wanted, start := []byte(join(tokens)), v.offsets[first]
	places := v.index.Lookup(wanted, few)
	if len(places) == few { // there may be more, in no order
		places = []int{start + bytes.Index(v.joined[start:], wanted)}
	}
	if places = slices.DeleteFunc(places, func(at int) bool { return at < start }); len(places) == 0 {
		return client.Span{}, false
	}
	first, _ = slices.BinarySearch(v.offsets, slices.Min(places))
	return client.Span{Start: v.spans[first].Start, End: v.spans[first+len(tokens)-1].End}, true
}
