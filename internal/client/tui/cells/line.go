// Package cells measures, wraps and renders styled text for a terminal. Text and style are kept separate
// until Theme.Render, which is the only source of escape sequences in a frame.
package cells

import "strings"

// A Style is a set of attributes. If it has several colours, the colour that is declared last applies.
type Style uint16

// The attributes come first. The colours follow, and are named for their purpose.
const (
	Bold Style = 1 << iota
	Italic
	Underline
	Strike

	Muted
	Accent
	Keyword
	Success
	Warning
	Error

	Plain Style = 0
)

// A Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Span returns text in this style.
func (s Style) Span(text string) Span { return Span{text, s} }

// Line returns a line that is all in this style.
func (s Style) Line(text string) Line { return Line{{text, s}} }

// A Line is a sequence of spans. Lines are shared, so they must not be modified in place.
type Line []Span

func (l Line) String() string {
	if len(l) == 1 {
		return l[0].Text
	}
	var text strings.Builder
	for _, span := range l {
		text.WriteString(span.Text)
	}
	return text.String()
}

// WithStyle returns a copy of the line with a style added to every span.
func (l Line) WithStyle(style Style) Line {
	styled := make(Line, len(l))
	for i, span := range l {
		styled[i] = Span{span.Text, span.Style | style}
	}
	return styled
}

// split cuts the line after n bytes of text. It modifies l, so the caller must not use l again.
func (l Line) split(n int) (head, rest Line) {
	for len(l) > 0 && len(l[0].Text) <= n {
		head, n, l = append(head, l[0]), n-len(l[0].Text), l[1:]
	}
	if len(l) > 0 && n > 0 {
		head = append(head, Span{l[0].Text[:n], l[0].Style})
		l[0].Text = l[0].Text[n:]
	}
	return head, l
}

// Spaces returns a span of n spaces. A negative n counts as zero.
func Spaces(n int) Span { return Span{Text: strings.Repeat(" ", max(0, n))} }

// Prefix returns the lines with first added before the first line, and rest before the others.
func Prefix(first, rest Line, lines []Line) []Line {
	prefixed := make([]Line, len(lines))
	for i, line := range lines {
		prefixed[i], first = append(first[:len(first):len(first)], line...), rest
	}
	return prefixed
}
