package markdown

import (
	"slices"
	"strings"
	"unicode"
)

// These are the numbers of newlines between two lines and between two paragraphs.
const (
	lineGap      = 1
	paragraphGap = 2
)

// A spanBuilder collects text and its spans. Span offsets are in bytes until finish converts them.
type spanBuilder struct {
	out             []byte
	spans           []Span
	open            []int  // These index the spans that have not ended, outermost first.
	pendingNewlines int    // These newlines are written before the next text.
	indent          string // The indent is written after pending newlines.
}

func (b *spanBuilder) write(s string) {
	if b.pendingNewlines > 0 {
		b.out = append(append(b.out, "\n\n"[:b.pendingNewlines]...), b.indent...)
		b.pendingNewlines = 0
	}
	b.out = append(b.out, s...)
}

func (b *spanBuilder) isOpen(style Style) bool {
	return slices.ContainsFunc(b.open, func(i int) bool { return b.spans[i].Style == style })
}

func (b *spanBuilder) begin(s Span) {
	b.write("")
	s.Start = len(b.out)
	b.open, b.spans = append(b.open, len(b.spans)), append(b.spans, s)
}

func (b *spanBuilder) end() Span {
	last := len(b.open) - 1
	s := &b.spans[b.open[last]]
	s.End, b.open = len(b.out), b.open[:last]
	return *s
}

// styled applies the span's style to the text that writeText writes, unless that style is already open.
func (b *spanBuilder) styled(s Span, writeText func()) {
	if !b.isOpen(s.Style) {
		b.begin(s)
		defer b.end()
	}
	writeText()
}

// code writes text as Code or Pre. It closes any open emphasis before the code and reopens it afterwards.
// Inside a link, it writes plain text.
func (b *spanBuilder) code(s Span, text string) {
	if b.isOpen(Link) {
		b.write(text)
		return
	}
	var paused []Span
	for len(b.open) > 0 && b.spans[b.open[len(b.open)-1]].Style != Quote {
		paused = append(paused, b.end())
	}
	b.styled(s, func() { b.write(text) })
	for _, p := range slices.Backward(paused) {
		b.begin(p)
	}
}

// finish trims white space from the text and from each span, and converts the offsets to UTF-16 units.
func (b *spanBuilder) finish() (string, []Span) {
	all := string(b.out)
	first := len(all) - len(strings.TrimLeftFunc(all, unicode.IsSpace))
	var spans []Span
	offset, units := first, 0
	for _, s := range b.spans {
		s.Start = max(s.Start, first)
		text := strings.TrimRightFunc(all[s.Start:max(s.Start, s.End)], unicode.IsSpace)
		if text == "" {
			continue
		}
		if s.Style != Pre && s.Style != Quote {
			trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
			s.Start, text = s.Start+len(text)-len(trimmed), trimmed
		}
		offset, units = s.Start, units+UTF16Len(all[offset:s.Start])
		s.Start, s.End = units, units+UTF16Len(text)
		// Drop a quote that has exactly the same range as this code. A platform could nest the quote inside
		// the code.
		if n := len(spans) - 1; n >= 0 && (s.Style == Code || s.Style == Pre) && spans[n].Start == s.Start && spans[n].End == s.End {
			spans = spans[:n]
		}
		spans = append(spans, s)
	}
	return strings.TrimSpace(all), spans
}
