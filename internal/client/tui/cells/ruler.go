package cells

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"errand/internal/text/printable"
)

// tabSpaces replaces each tab on the screen.
const tab = "    "

// noLineStart holds the punctuation that must not begin a line of Chinese or Japanese text.
const noStart = "，。、；：！？）」』】》”’…,.;:!?)"

// A Layout fits text into a given width, measured in terminal cells.
type Ruler struct {
	Width int
	// Method selects how to measure emoji that consist of several code points. Terminals differ in this.
	Method ansi.Method
}

// Narrow returns a layout that is n cells narrower, but at least one cell wide.
func (r Ruler) Less(n int) Ruler { return Ruler{max(1, r.Width-n), r.Method} }

// NextChar returns the size in bytes and the width of the first character. The text must be printable.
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

// FitBytes returns the size in bytes of the longest prefix of printable text that fits the width.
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

// LineBreak returns how many bytes of printable text go on the first line. It breaks between words if
// possible, and takes at least one character. The count includes the newline or space that ends the line,
// even if that space does not fit.
func (r Ruler) Break(text string) int {
	var used, wordEnd int
	var begun, afterWide bool
	for at := 0; at < len(text); {
		size, width := r.Next(text[at:])
		character := text[at : at+size]
		if begun && (afterWide || width == 2) && !strings.Contains(noStart, character) {
			wordEnd = at
		}
		used += width
		switch {
		case character == "\n", used > r.Width && (character == " " || at == 0):
			return at + size
		case used > r.Width && wordEnd > 0:
			return wordEnd
		case used > r.Width:
			return at
		}
		at += size
		if character != " " && character != "\t" {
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
		lines, text = append(lines, head), text[end:]
		if text == "" {
			return lines
		}
	}
}

// Truncate turns any text into one printable line. A line that is too long is cut and ends in an ellipsis.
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

// Justify returns a line with left at its start and right at its end. If both do not fit, it returns only
// left.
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

// Preview returns the start of a text, with each run of white space replaced by one space. The result may
// still need Truncate.
func Gist(text string) string {
	const enough = 1024
	return strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), enough)], "")), " ")
}
