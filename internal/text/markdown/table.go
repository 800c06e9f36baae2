package markdown

import (
	"strings"

	extast "github.com/yuin/goldmark/extension/ast"
)

// maxGridWidth is the most columns of text that a table is aligned in. A wider
// one would wrap, so it is written row by row.
const maxGridWidth = 60

const cellDivider = " | "

func (r *renderer) table(t *extast.Table) {
	var rows [][]string
	widths, linked := make([]int, len(t.Alignments)), false
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			alone := renderer{document: r.document}
			alone.inlines(cell)
			for _, s := range alone.spans {
				linked = linked || s.Style == Link
			}
			text := strings.ReplaceAll(string(alone.out), `\|`, "|")
			widths[len(cells)] = max(widths[len(cells)], displayWidth(text))
			cells = append(cells, text)
		}
		rows = append(rows, cells)
	}
	total := len(cellDivider) * (len(widths) - 1)
	for _, w := range widths {
		total += w
	}
	if linked || total > maxGridWidth { // Pre can hold no Link
		r.tableRows(t)
		return
	}
	r.pre(grid(rows, widths, t.Alignments), "")
}

func grid(rows [][]string, widths []int, alignments []extast.Alignment) string {
	var lines []string
	for y, cells := range rows {
		for x, text := range cells {
			pad := strings.Repeat(" ", widths[x]-displayWidth(text))
			// The header stays left, since a message cannot start with spaces.
			if alignments[x] == extast.AlignRight && y > 0 {
				cells[x] = pad + text
			} else {
				cells[x] = text + pad
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, cellDivider), " "))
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
					r.write(cellDivider)
				}
				r.inlines(cell)
			}
		}
		if row.PreviousSibling() == nil {
			r.styled(Span{Style: Bold}, cells)
			continue
		}
		r.gap = lineGap
		cells()
	}
}
