// Package mdview lays out Markdown for a terminal while the text is still being streamed.
//
// A document is parsed line by line into rows. A complete line is parsed once, and a row is laid out only
// when it is shown. The cost of a frame therefore does not grow with the document. This is why the package
// parses blocks itself: glamour took 130 ms to render 16 kB. Package markdown parses the inline syntax, as it
// does for chat.
package mdview

import (
	"slices"
	"strings"
	"unicode/utf8"

	"errand/internal/client/tui/cells"
)

// maxRowBytes limits the text of a row. A longer line or paragraph continues in the next row.
const maxRowBytes = 4096

// A Document is a text that can be appended to. The zero value is an empty Markdown document.
type Document struct {
	source strings.Builder
	// parsed is the number of source bytes that the parser has read.
	parsed int
	parser parser
	// tail caches the last rows, which more text could still change. It is nil until it is needed.
	tail []row
}

// Markdown returns a complete Markdown document.
func Markdown(text string) *Document {
	d := &Document{}
	d.Append(text)
	d.Close()
	return d
}

// Verbatim returns a document that shows plain text in one style. It can be appended to.
func Verbatim(text string, style cells.Style) *Document {
	d := &Document{parser: parser{verbatim: true, style: style}}
	d.Append(text)
	return d
}

// Append adds text. The text may end anywhere, even inside a character.
func (d *Document) Append(text string) {
	d.source.WriteString(text)
	d.tail = nil
	for {
		rest := d.unparsed()
		if end := strings.IndexByte(rest[:min(len(rest), maxRowBytes+1)], '\n'); end >= 0 {
			d.parser.parseLine(rest[:end], false)
			d.parsed += end + 1
		} else if len(rest) > maxRowBytes {
			end = splitPoint(rest)
			d.parser.parseLine(rest[:end], true)
			d.parsed += end
		} else {
			return
		}
	}
}

// splitPoint returns where to split a line that is longer than maxRowBytes.
func splitPoint(line string) int {
	if space := strings.LastIndexByte(line[:maxRowBytes], ' '); space > maxRowBytes/2 {
		return space + 1
	}
	end := maxRowBytes
	for end > maxRowBytes-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	return end
}

// Close ends the last line.
func (d *Document) Close() {
	if rest := d.unparsed(); rest != "" {
		d.parser.parseLine(rest, false)
	}
	d.parsed, d.tail = d.source.Len(), nil
}

// Source returns all the text that has been appended.
func (d *Document) Source() string { return d.source.String() }

func (d *Document) unparsed() string { return d.Source()[d.parsed:] }

// tailRows returns the last rows that the document would have if no more text were appended.
func (d *Document) tailRows() []row {
	if d.tail == nil {
		lookahead := d.parser
		lookahead.rows, lookahead.open, lookahead.lookahead = []row{}, slices.Clone(lookahead.open), true
		if rest := d.unparsed(); rest != "" {
			lookahead.parseLine(rest, false)
		}
		lookahead.endParagraph()
		d.tail = lookahead.rows
	}
	return d.tail
}

// Len returns the number of rows.
func (d *Document) Len() int { return len(d.parser.rows) + len(d.tailRows()) }

func (d *Document) row(i int) *row {
	if i < len(d.parser.rows) {
		return &d.parser.rows[i]
	}
	return &d.tailRows()[i-len(d.parser.rows)]
}

// Row returns the screen lines of a row. There is always at least one.
func (d *Document) Row(i int, layout cells.Layout) []cells.Line { return d.row(i).lines(layout) }

// LastLine returns the text of the last non-blank row. It looks at only the last three rows.
func (d *Document) LastLine() string {
	for i := d.Len() - 1; i >= max(0, d.Len()-3); i-- {
		if text := cells.Preview(d.row(i).text); text != "" {
			return text
		}
	}
	return ""
}

// Code is a code block with its original text.
type Code struct{ Language, Text string }

// Code returns the document's code blocks.
func (d *Document) Code() (blocks []Code) {
	for i := 0; i < d.Len(); i++ {
		if d.row(i).kind != codeStart {
			continue
		}
		var text strings.Builder
		language := d.row(i).text
		for ; i+1 < d.Len() && d.row(i+1).kind == code; i++ {
			text.WriteString(d.row(i + 1).text)
			if !d.row(i + 1).split {
				text.WriteByte('\n')
			}
		}
		blocks = append(blocks, Code{language, strings.TrimSuffix(text.String(), "\n")})
	}
	return blocks
}
