package cells

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"errand/internal/text/printable"
)

// tab is what a tab is shown as.
const tab = "    "

// noStart has the punctuation that may not begin a line of Chinese or Japanese.
const noStart = "，。、；：！？）」』】》”’…,.;:!?)"

// A Ruler is the room that text has, and how the terminal counts it.
type Ruler struct {
	Width int
	// Method matters to emoji of several code points, on which terminals disagree.
	Method ansi.Method
}

// Less returns a ruler that is shorter by n cells, and has at least one.
func (r Ruler) Less(n int) Ruler { return Ruler{max(1, r.Width-n), r.Method} }

// Next returns the length in bytes, and the width, of the character that printable text begins with.
func (r Ruler) Next(text string) (size, width int) {
	switch {
	case text[0] == '\t':
		return 1, len(tab)
	case text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf):
		return 1, 1
	}
	cluster, width := ansi.FirstGraphemeCluster(text, r.Method)
	return len(cluster), width
}

// Measure returns the width of printable text that has no newline.
func (r Ruler) Measure(text string) (width int) {
	for text != "" {
		size, cells := r.Next(text)
		text, width = text[size:], width+cells
	}
	return width
}

// Reach returns how many bytes of printable text fit, in whole characters.
func (r Ruler) Reach(text string) (end int) {
	for used := 0; end < len(text); {
		size, width := r.Next(text[end:])
		if used += width; used > r.Width {
			break
		}
		end += size
	}
	return end
}

// Break returns how many bytes of printable text go on its first line: whole words if it can, and at
// least one character. The newline or space that ends the line is among them, whether it fits or not.
func (r Ruler) Break(text string) int {
	var used, wordEnd int
	var begun, afterWide bool
	for at := 0; at < len(text); {
		size, width := r.Next(text[at:])
		character := text[at : at+size]
		if begun && (afterWide || width == 2) && !strings.Contains(noStart, character) {
			wordEnd = at
		}
		switch used += width; {
		case character == "\n", used > r.Width && (character == " " || at == 0):
			return at + size
		case used > r.Width && wordEnd > 0:
			return wordEnd
		case used > r.Width:
			return at
		}
		if at += size; character != " " && character != "\t" {
			begun = true
		} else if begun {
			wordEnd = at
		}
		afterWide = width == 2
	}
	return len(text)
}

// Wrap makes any text printable, and breaks it into one or more lines.
func (r Ruler) Wrap(line Line) (lines []Line) {
	rest := clean(line)
	for text := rest.String(); ; {
		end := r.Break(text)
		shown := len(strings.TrimRight(text[:end], " \n"))
		var head Line
		head, rest = rest.split(shown)
		_, rest = rest.split(end - shown)
		if lines, text = append(lines, head), text[end:]; text == "" {
			return lines
		}
	}
}

// Fit makes any text one printable line, which ends in an ellipsis if it was too long.
func (r Ruler) Fit(line Line) Line {
	line = clean(line)
	for i := range line {
		line[i].Text = strings.ReplaceAll(line[i].Text, "\n", " ")
	}
	text := line.String()
	if r.Reach(text) == len(text) {
		return line
	}
	line, _ = line.split(Ruler{r.Width - 1, r.Method}.Reach(text))
	return append(line, Muted.Span("…"))
}

// Spread puts right at the end of a line that begins with left, if there is room for both.
func (r Ruler) Spread(left, right Line) Line {
	left, right = r.Fit(left), r.Fit(right)
	if gap := r.Width - r.Measure(left.String()) - r.Measure(right.String()); gap >= 2 {
		return append(append(left, Spaces(gap)), right...)
	}
	return left
}

func clean(line Line) Line {
	cleaned := make(Line, len(line))
	for i, span := range line {
		cleaned[i] = Span{strings.ReplaceAll(printable.Text(span.Text), "\t", tab), span.Style}
	}
	return cleaned
}

// Gist returns the start of a text of any length, with its white space evened out, for Fit to finish.
func Gist(text string) string {
	const enough = 1024
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), enough)], "")), " ")
}
