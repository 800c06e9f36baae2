package flow

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A position is a line and a column in a file. Both start at 1, and the column counts characters.
type position struct{ line, column int }

func splitLines(text string) (lines [][]rune) {
	for line := range strings.Lines(text) {
		lines = append(lines, []rune(line))
	}
	return lines
}

// positionsOf returns the file position of each byte of n's text, followed by the end position. It matches the
// text against the source, which differs by quotes, escapes and whitespace. Whitespace gets the position of the
// next character. If the text and the source do not match, every byte gets n's own position.
func (p *parser) positionsOf(n *node) []position {
	start := position{n.Line, n.Column}
	source := cursor{p.lines, start}
	opening := source.peek()
	switch {
	case n.Quoted && (opening == '|' || opening == '>'):
		source.position = position{n.Line + 1, 1}
	case n.Quoted:
		source.advance(1)
	}
	positions := make([]position, 0, len(n.Text)+1)
	for offset, r := range n.Text {
		if unicode.IsSpace(r) {
			continue
		}
		for unicode.IsSpace(source.peek()) || opening == '"' && source.atBlankEscape() {
			source.skipCharacter(opening)
		}
		if c := source.peek(); c != r && c != '\\' {
			return slices.Repeat([]position{start}, len(n.Text)+1)
		}
		for len(positions) < offset+utf8.RuneLen(r) {
			positions = append(positions, source.position)
		}
		source.skipCharacter(opening)
	}
	for len(positions) <= len(n.Text) {
		positions = append(positions, source.position)
	}
	return positions
}

// A cursor is a position that moves forward through a file.
type cursor struct {
	lines [][]rune
	position
}

// peek returns the character at the cursor, or 0 at the end of the file.
func (c *cursor) peek() rune {
	if c.line < 1 || c.line > len(c.lines) || c.column > len(c.lines[c.line-1]) {
		return 0
	}
	return c.lines[c.line-1][c.column-1]
}

func (c *cursor) advance(n int) {
	for range n {
		if c.peek() == '\n' {
			c.position = position{c.line + 1, 1}
		} else {
			c.column++
		}
	}
}

// skipCharacter moves past one character of a value, or past its escape. Opening is the value's opening quote.
func (c *cursor) skipCharacter(opening rune) {
	first := c.peek()
	c.advance(1)
	switch {
	case first == '\'' && opening == '\'':
		c.advance(1)
	case first == '\\' && opening == '"':
		c.advance(1 + 2*map[rune]int{'x': 1, 'u': 2, 'U': 4}[c.peek()])
	}
}

// atBlankEscape reports whether the cursor is at an escape for whitespace or for a line continuation.
func (c cursor) atBlankEscape() bool {
	first := c.peek()
	c.advance(1)
	return first == '\\' && strings.ContainsRune("ntrvfN_LP \t\n", c.peek())
}
