package markdown

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
	extast "github.com/yuin/goldmark/extension/ast"
)

// maxGridWidth is the maximum width of a table that is shown as an aligned grid. A wider grid would wrap, so
// a wider table is written as plain rows.
const maxGridWidth = 60

const cellSeparator = " | "

func (r *renderer) table(t *extast.Table) {
	var rows [][]string
	widths, hasLink := make([]int, len(t.Alignments)), false
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cellRenderer := renderer{document: r.document}
			cellRenderer.inlines(cell)
			for _, s := range cellRenderer.spans {
				hasLink = hasLink || s.Style == Link
			}
			text := strings.ReplaceAll(string(cellRenderer.out), `\|`, "|")
			widths[len(cells)] = max(widths[len(cells)], displaywidth.String(text))
			cells = append(cells, text)
		}
		rows = append(rows, cells)
	}
	total := len(cellSeparator) * (len(widths) - 1)
	for _, w := range widths {
		total += w
	}
	if hasLink || total > maxGridWidth { // A Pre span cannot contain a Link.
		r.tableRows(t)
		return
	}
	r.codeBlock(formatGrid(rows, widths, t.Alignments), "")
}

func formatGrid(rows [][]string, widths []int, alignments []extast.Alignment) string {
	var lines []string
	for y, cells := range rows {
		for x, text := range cells {
			pad := strings.Repeat(" ", widths[x]-displaywidth.String(text))
			// The header is always left-aligned, because a message cannot start with spaces.
			if alignments[x] == extast.AlignRight && y > 0 {
				cells[x] = pad + text
			} else {
				cells[x] = text + pad
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, cellSeparator), " "))
		if y == 0 {
			rule := make([]string, len(widths))
			for x, w := range widths {
				rule[x] = strings.Repeat("-", w)
			}
			lines = append(lines, strings.Join(rule, "-+-"))
		}
	}
	return strings.Join(lines, "\n")
}

func (r *renderer) tableRows(t *extast.Table) {
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		cells := func() {
			for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
				if cell.PreviousSibling() != nil {
					r.write(cellSeparator)
				}
				r.inlines(cell)
			}
		}
		if row.PreviousSibling() == nil {
			r.styled(Span{Style: Bold}, cells)
			continue
		}
		r.pendingNewlines = lineGap
		cells()
	}
}
