package mdview

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"errand/internal/client/tui/cells"
	"errand/internal/text/printable"
)

const (
	divider = " │ "
	// minColumnWidth is the smallest width that a column is reduced to. If the table still does not fit, each
	// row is shown as a list.
	minColumnWidth = 8
	maxColumns     = 64
)

// A table holds the header and column widths that all its rows share.
type table struct {
	header  []string
	columns []column
	// revision increases whenever a column gets wider.
	revision int
}

type column struct {
	// align is 0 for left, 1 for centre and 2 for right. It is the number of halves of the padding that go
	// before the text.
	align int
	// widest is the width of the widest cell, indexed by ansi.Method.
	widest [2]int
}

// newTable returns nil unless delimiterRow looks like |---|:-:| and has as many cells as the header.
func newTable(header, delimiterRow string) *table {
	if !strings.Contains(delimiterRow, "|") || strings.Trim(delimiterRow, "|-: \t") != "" {
		return nil
	}
	t := &table{header: splitCells(header)}
	for _, cell := range splitCells(delimiterRow) {
		dashes, left := strings.CutPrefix(cell, ":")
		dashes, right := strings.CutSuffix(dashes, ":")
		var c column
		switch {
		case dashes == "" || strings.Trim(dashes, "-") != "":
			return nil
		case left && right:
			c.align = 1
		case right:
			c.align = 2
		}
		t.columns = append(t.columns, c)
	}
	if len(t.columns) != len(t.header) || len(t.columns) > maxColumns {
		return nil
	}
	return t
}

func splitCells(text string) (texts []string) {
	text = strings.TrimPrefix(strings.Trim(text, " \t"), "|")
	for start, i := 0, 0; start < len(text); i++ {
		if i == len(text) || text[i] == '|' && (i == 0 || text[i-1] != '\\') {
			texts, start = append(texts, strings.ReplaceAll(strings.Trim(text[start:i], " \t"), `\|`, "|")), i+1
		}
	}
	return texts
}

// parseRow returns one cell for each column. Extra cells are joined to the last one, although GFM would drop
// them.
func (t *table) parseRow(text string) []cells.Line {
	texts, row := splitCells(text), make([]cells.Line, len(t.columns))
	if last := len(row) - 1; len(texts) > len(row) {
		texts = append(texts[:last], strings.Join(texts[last:], " | "))
	}
	for i, text := range texts {
		row[i] = renderInline(text)
		for j := range row[i] {
			if span := &row[i][j]; span.Style&cells.Warning == 0 { // Inline code keeps its <br>.
				span.Text = strings.ReplaceAll(span.Text, "<br>", "\n")
			}
		}
	}
	return row
}

// measure widens the columns to fit a row.
func (t *table) measure(text string) {
	for i, cell := range t.parseRow(text) {
		for line := range strings.SplitSeq(printable.Text(cell.String()), "\n") {
			for method, widest := range t.columns[i].widest {
				if width := (cells.Layout{Method: ansi.Method(method)}).Measure(line); width > widest {
					t.columns[i].widest[method] = width
					t.revision++
				}
			}
		}
	}
}

// widths divides the available width among the columns, narrowest first. It returns nil if the table does not
// fit.
func (t *table) widths(layout cells.Layout) []int {
	widths, order := make([]int, len(t.columns)), make([]int, len(t.columns))
	for i, c := range t.columns {
		widths[i], order[i] = max(1, c.widest[layout.Method]), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return widths[a] - widths[b] })
	available := layout.Width - layout.Measure(divider)*(len(widths)-1)
	for done, i := range order {
		share := available / (len(widths) - done)
		if share < min(widths[i], minColumnWidth) {
			return nil
		}
		widths[i] = min(widths[i], share)
		available -= widths[i]
	}
	return widths
}

// lines lays out a row. Only the header row has a style.
func (t *table) lines(text string, style cells.Style, layout cells.Layout) (lines []cells.Line) {
	row, widths := t.parseRow(text), t.widths(layout)
	if widths == nil {
		return t.asList(row, style, layout)
	}
	wrapped, height := make([][]cells.Line, len(row)), 0
	for i, cell := range row {
		wrapped[i] = cells.Layout{Width: widths[i], Method: layout.Method}.Wrap(cell.WithStyle(style))
		height = max(height, len(wrapped[i]))
	}
	for y := range height {
		var line cells.Line
		for i, cell := range wrapped {
			var part cells.Line
			if y < len(cell) {
				part = cells.Layout{Width: widths[i], Method: layout.Method}.Truncate(cell[y])
			}
			padding := widths[i] - layout.Measure(part.String())
			before := padding * t.columns[i].align / 2
			line = append(append(append(line, cells.Spaces(before)), part...), cells.Spaces(padding-before), cells.Muted.Span(divider))
		}
		lines = append(lines, line[:len(line)-2])
	}
	if style != cells.Plain {
		dashes := make([]string, len(widths))
		for i, width := range widths {
			dashes[i] = strings.Repeat("─", width)
		}
		lines = append(lines, cells.Muted.Line(strings.Join(dashes, "─┼─")))
	}
	return lines
}

// asList lays out a row as one "heading: cell" entry per column. The header row becomes a caption.
func (t *table) asList(row []cells.Line, style cells.Style, layout cells.Layout) (lines []cells.Line) {
	if style != cells.Plain {
		return layout.Wrap(renderInline(strings.Join(t.header, " · ")).WithStyle(style))
	}
	lines = []cells.Line{cells.Muted.Line(strings.Repeat("─", min(layout.Width, minColumnWidth)))}
	for i, cell := range row {
		entry := slices.Concat(renderInline(t.header[i]).WithStyle(cells.Muted), cells.Muted.Line(": "), cell)
		lines = append(lines, cells.Prefix(nil, cells.Line{cells.Spaces(2)}, layout.Narrow(2).Wrap(entry))...)
	}
	return lines
}
