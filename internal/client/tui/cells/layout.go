package cells

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"errand/internal/text/printable"
)

// tabSpaces replaces each tab on the screen.
const tabSpaces = "    "

// noLineStart holds the punctuation that must not begin a line of Chinese or Japanese text.
const noLineStart = "，。、；：！？）」』】》”’…,.;:!?)"

// A Layout fits text into a given width, measured in terminal cells.
type Layout struct {
	Width int
	// Method selects how to measure emoji that consist of several code points. Terminals differ in this.
	Method ansi.Method
}

// Narrow returns a layout that is n cells narrower, but at least one cell wide.
func (l Layout) Narrow(n int) Layout { return Layout{max(1, l.Width-n), l.Method} }

// NextChar returns the size in bytes and the width of the first character. The text must be printable.
func (l Layout) NextChar(text string) (size, width int) {
	switch {
	case text[0] == '\t':
		return 1, len(tabSpaces)
	case text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf):
		return 1, 1
	}
	cluster, width := ansi.FirstGraphemeCluster(text, l.Method)
	return len(cluster), width
}

// Measure returns the width of printable text that has no newline.
func (l Layout) Measure(text string) (width int) {
	for text != "" {
		size, cells := l.NextChar(text)
		text, width = text[size:], width+cells
	}
	return width
}

// FitBytes returns the size in bytes of the longest prefix of printable text that fits the width.
func (l Layout) FitBytes(text string) (end int) {
	for used := 0; end < len(text); {
		size, width := l.NextChar(text[end:])
		if used += width; used > l.Width {
			break
		}
		end += size
	}
	return end
}

// LineBreak returns how many bytes of printable text go on the first line. It breaks between words if
// possible, and takes at least one character. The count includes the newline or space that ends the line,
// even if that space does not fit.
func (l Layout) LineBreak(text string) int {
	var used, wordEnd int
	var seenText, afterWide bool
	for at := 0; at < len(text); {
		size, width := l.NextChar(text[at:])
		character := text[at : at+size]
		if seenText && (afterWide || width == 2) && !strings.Contains(noLineStart, character) {
			wordEnd = at
		}
		used += width
		switch {
		case character == "\n", used > l.Width && (character == " " || at == 0):
			return at + size
		case used > l.Width && wordEnd > 0:
			return wordEnd
		case used > l.Width:
			return at
		}
		at += size
		if character != " " && character != "\t" {
			seenText = true
		} else if seenText {
			wordEnd = at
		}
		afterWide = width == 2
	}
	return len(text)
}

// Wrap makes any text printable, and breaks it into one or more lines.
func (l Layout) Wrap(line Line) (lines []Line) {
	rest := sanitize(line)
	for text := rest.String(); ; {
		end := l.LineBreak(text)
		shown := len(strings.TrimRight(text[:end], " \n"))
		var head Line
		head, rest = rest.split(shown)
		_, rest = rest.split(end - shown)
		lines, text = append(lines, head), text[end:]
		if text == "" {
			return lines
		}
	}
}

// Truncate turns any text into one printable line. A line that is too long is cut and ends in an ellipsis.
func (l Layout) Truncate(line Line) Line {
	line = sanitize(line)
	for i := range line {
		line[i].Text = strings.ReplaceAll(line[i].Text, "\n", " ")
	}
	text := line.String()
	if l.FitBytes(text) == len(text) {
		return line
	}
	line, _ = line.split(Layout{l.Width - 1, l.Method}.FitBytes(text))
	return append(line, Muted.Span("…"))
}

// Justify returns a line with left at its start and right at its end. If both do not fit, it returns only
// left.
func (l Layout) Justify(left, right Line) Line {
	left, right = l.Truncate(left), l.Truncate(right)
	if gap := l.Width - l.Measure(left.String()) - l.Measure(right.String()); gap >= 2 {
		return append(append(left, Spaces(gap)), right...)
	}
	return left
}

func sanitize(line Line) Line {
	cleaned := make(Line, len(line))
	for i, span := range line {
		cleaned[i] = Span{strings.ReplaceAll(printable.Text(span.Text), "\t", tabSpaces), span.Style}
	}
	return cleaned
}

// Preview returns the start of a text, with each run of white space replaced by one space. The result may
// still need Truncate.
func Preview(text string) string {
	const maxBytes = 1024
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")), " ")
}
