package tui

import (
	"slices"

	"errand/internal/client/tui/cells"
)

// A menuItem is one choice in a menu.
type menuItem struct {
	// key identifies the item, also after the list has been reloaded.
	key      string
	label    cells.Line
	detail   string
	onSelect func()
}

// A menu is a list with one selected item.
type menu struct {
	items []menuItem
	// cursor is the index of the selected item, and top is the index of the first visible item. height is the
	// number of visible lines.
	cursor, top, height int
}

func (m *menu) selected() menuItem { return m.items[m.cursor] }

// set replaces the items. The selected item stays selected if it is still in the list.
func (m *menu) set(items []menuItem) {
	at := 0
	if len(m.items) > 0 {
		at = slices.IndexFunc(items, func(i menuItem) bool { return i.key == m.selected().key })
	}
	m.items, m.cursor = items, max(0, at)
}

func (m *menu) move(by int) { m.cursor = max(0, min(m.cursor+by, len(m.items)-1)) }

// handleKey moves the selection, and reports whether the key is a movement key.
func (m *menu) handleKey(key string) bool {
	switch key {
	case "up", "ctrl+p":
		m.move(-1)
	case "down", "ctrl+n":
		m.move(1)
	case "pgup":
		m.move(-m.height)
	case "pgdown":
		m.move(m.height)
	default:
		return false
	}
	return true
}

// view returns up to height lines, with the items' details aligned in a column.
func (m *menu) view(layout cells.Layout, height int) (lines []cells.Line) {
	m.height, m.top = height, max(0, m.cursor-height+1, min(m.top, m.cursor, len(m.items)-height))
	shown := m.items[min(m.top, len(m.items)):min(len(m.items), m.top+height)]
	labels, column := make([]cells.Line, len(shown)), 0
	for i, item := range shown {
		labels[i] = layout.Truncate(item.label)
		if item.detail != "" {
			labels[i] = layout.Narrow(layout.Width / 3).Truncate(item.label)
			column = max(column, layout.Measure(labels[i].String()))
		}
	}
	for i, item := range shown {
		pointer, label := cells.Spaces(2), labels[i]
		if m.top+i == m.cursor {
			pointer, label = cells.Accent.Span("› "), label.WithStyle(cells.Bold)
		}
		line := append(cells.Line{pointer}, label...)
		if item.detail != "" {
			line = append(line, cells.Spaces(column+2-layout.Measure(label.String())), cells.Muted.Span(item.detail))
		}
		lines = append(lines, line)
	}
	return lines
}
