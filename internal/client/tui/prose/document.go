// Package prose lays out Markdown for a terminal while it is still being written.
//
// A document is read line by line into rows. A finished line is read once, and a row is laid out only
// when it is asked for, so neither a new piece nor a frame costs more as the document grows. That is
// why blocks are parsed here; what lies within a line is left to package markdown, as it is in chat.
package prose

import (
	"slices"
	"strings"
	"unicode/utf8"

	"errand/internal/client/tui/cells"
)

// maxRow bounds the text of a row, in bytes. A longer line or paragraph goes on in the next.
const maxRow = 4096

// A Document is a text that can grow. The zero value is an empty one in Markdown.
type Document struct {
	source strings.Builder
	// read is how much of the source the parser has had.
	read   int
	parser parser
	// tail is the rows that more text could still change. It is nil until it is needed.
	tail []row
}

// Markdown returns a finished document.
func Markdown(text string) *Document {
	d := &Document{}
	d.Append(text)
	d.Close()
	return d
}

// Verbatim returns a document that shows its text as it is, and can be appended to.
func Verbatim(text string, style cells.Style) *Document {
	d := &Document{parser: parser{verbatim: true, style: style}}
	d.Append(text)
	return d
}

// Append adds text, which may be cut anywhere.
func (d *Document) Append(text string) {
	d.source.WriteString(text)
	d.tail = nil
	for {
		rest := d.unread()
		if end := strings.IndexByte(rest[:min(len(rest), maxRow+1)], '\n'); end >= 0 {
			d.parser.line(rest[:end], false)
			d.read += end + 1
		} else if len(rest) > maxRow {
			end = pieceEnd(rest)
			d.parser.line(rest[:end], true)
			d.read += end
		} else {
			return
		}
	}
}

// pieceEnd returns where to cut a line that is longer than a row.
func pieceEnd(line string) int {
	if space := strings.LastIndexByte(line[:maxRow], ' '); space > maxRow/2 {
		return space + 1
	}
	end := maxRow
	for end > maxRow-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	return end
}

// Close ends the last line.
func (d *Document) Close() {
	if rest := d.unread(); rest != "" {
		d.parser.line(rest, false)
	}
	d.read, d.tail = d.source.Len(), nil
}

// Source returns all the text so far.
func (d *Document) Source() string { return d.source.String() }

func (d *Document) unread() string { return d.Source()[d.read:] }

// unfinished returns the rows that the document would end with if no more came.
func (d *Document) unfinished() []row {
	if d.tail == nil {
		trial := d.parser
		trial.rows, trial.open, trial.trial = []row{}, slices.Clone(trial.open), true
		if rest := d.unread(); rest != "" {
			trial.line(rest, false)
		}
		trial.endParagraph()
		d.tail = trial.rows
	}
	return d.tail
}

// Len returns the number of rows.
func (d *Document) Len() int { return len(d.parser.rows) + len(d.unfinished()) }

func (d *Document) row(i int) *row {
	if i < len(d.parser.rows) {
		return &d.parser.rows[i]
	}
	return &d.unfinished()[i-len(d.parser.rows)]
}

// Row returns the lines of a row, of which there is at least one.
func (d *Document) Row(i int, ruler cells.Ruler) []cells.Line { return d.row(i).lines(ruler) }

// LastLine returns the latest of the last few rows that says something.
func (d *Document) LastLine() string {
	for i := d.Len() - 1; i >= max(0, d.Len()-3); i-- {
		if text := cells.Gist(d.row(i).text); text != "" {
			return text
		}
	}
	return ""
}

// Code is a block of code, as it was written.
type Code struct{ Language, Text string }

// Code returns the document's blocks of code.
func (d *Document) Code() (blocks []Code) {
	for i := 0; i < d.Len(); i++ {
		if d.row(i).kind != codeStart {
			continue
		}
		var text strings.Builder
		language := d.row(i).text
		for ; i+1 < d.Len() && d.row(i+1).kind == code; i++ {
			if text.WriteString(d.row(i + 1).text); !d.row(i + 1).cut {
				text.WriteByte('\n')
			}
		}
		blocks = append(blocks, Code{language, strings.TrimSuffix(text.String(), "\n")})
	}
	return blocks
}
