package tui

import (
	"slices"

	"errand/internal/client/tui/cells"
)

// A menuItem is one choice in a menu.
type item struct {
	// key identifies the item, also after the list has been reloaded.
	key    string
	label  cells.Line
	detail string
	pick   func()
}

// A menu is a list with one selected item.
type menu struct {
	items []item
	// cursor is the index of the selected item, and top is the index of the first visible item. height is the
	// number of visible lines.
	at, top, height int
}

func (m *menu) selected() item { return m.items[m.at] }

// set replaces the items. The selected item stays selected if it is still in the list.
func (m *menu) set(items []item) {
	at := 0
	if len(m.items) > 0 {
		at = slices.IndexFunc(items, func(i item) bool { return i.key == m.selected().key })
	}
	m.items, m.at = items, max(0, at)
}

func (m *menu) move(by int) { m.at = max(0, min(m.at+by, len(m.items)-1)) }

// handleKey moves the selection, and reports whether the key is a movement key.
func (m *menu) press(key string) bool {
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
func (m *menu) view(ruler cells.Ruler, height int) (lines []cells.Line) {
	m.height, m.top = height, max(0, m.at-height+1, min(m.top, m.at, len(m.items)-height))
	shown := m.items[min(m.top, len(m.items)):min(len(m.items), m.top+height)]
	labels, column := make([]cells.Line, len(shown)), 0
	for i, item := range shown {
		labels[i] = ruler.Fit(item.label)
		if item.detail != "" {
			labels[i] = ruler.Less(ruler.Width / 3).Fit(item.label)
			column = max(column, ruler.Measure(labels[i].String()))
		}
	}
	for i, item := range shown {
		pointer, label := cells.Spaces(2), labels[i]
		if m.top+i == m.at {
			pointer, label = cells.Accent.Span("› "), label.With(cells.Bold)
		}
		line := append(cells.Line{pointer}, label...)
		if item.detail != "" {
			line = append(line, cells.Spaces(column+2-ruler.Measure(label.String())), cells.Muted.Span(item.detail))
		}
		lines = append(lines, line)
	}
	return lines
}
