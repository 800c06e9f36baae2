package markdown

import (
	"slices"
	"strings"
	"unicode"
)

// The newlines between lines and between paragraphs.
const (
	lineGap      = 1
	paragraphGap = 2
)

// canvas collects text and spans. Until finish, spans are measured in bytes.
type canvas struct {
	out    []byte
	spans  []Span
	open   []int  // indexes of the spans not yet ended, outermost first
	gap    int    // newlines owed before the next text
	indent string // what follows those newlines
}

func (c *canvas) write(s string) {
	if c.gap > 0 {
		c.out = append(append(c.out, "\n\n"[:c.gap]...), c.indent...)
		c.gap = 0
	}
	c.out = append(c.out, s...)
}

func (c *canvas) within(style Style) bool {
	return slices.ContainsFunc(c.open, func(i int) bool { return c.spans[i].Style == style })
}

func (c *canvas) begin(s Span) {
	c.write("")
	s.Start = len(c.out)
	c.open, c.spans = append(c.open, len(c.spans)), append(c.spans, s)
}

func (c *canvas) end() Span {
	last := len(c.open) - 1
	s := &c.spans[c.open[last]]
	s.End, c.open = len(c.out), c.open[:last]
	return *s
}

// styled applies s to what draw writes, unless that style already applies.
func (c *canvas) styled(s Span, draw func()) {
	if !c.within(s.Style) {
		c.begin(s)
		defer c.end()
	}
	draw()
}

// code writes text as Code or Pre, interrupting any emphasis around it.
func (c *canvas) code(s Span, text string) {
	if c.within(Link) {
		c.write(text)
		return
	}
	var paused []Span
	for len(c.open) > 0 && c.spans[c.open[len(c.open)-1]].Style != Quote {
		paused = append(paused, c.end())
	}
	c.styled(s, func() { c.write(text) })
	for _, p := range slices.Backward(paused) {
		c.begin(p)
	}
}

// finish trims the text and its spans, and measures those in UTF-16 units.
func (c *canvas) finish() (string, []Span) {
	all := string(c.out)
	first := len(all) - len(strings.TrimLeftFunc(all, unicode.IsSpace))
	var spans []Span
	offset, units := first, 0
	for _, s := range c.spans {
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
		// A quote of nothing but code could be taken to lie inside that code.
		if n := len(spans) - 1; n >= 0 && (s.Style == Code || s.Style == Pre) && spans[n].Start == s.Start && spans[n].End == s.End {
			spans = spans[:n]
		}
		spans = append(spans, s)
	}
	return strings.TrimSpace(all), spans
}
