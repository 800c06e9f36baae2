package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client/tui/cells"
)

const (
	maxEditorLines     = 10
	maxCompletionLines = 8
	spinInterval       = 125 * time.Millisecond
)

func (m *model) View() tea.View {
	view := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion}
	if m.height == 0 || m.layout.Width == 0 {
		return view
	}
	var lines []cells.Line
	if m.picker != nil {
		lines, view.Cursor = m.pickerScreen()
	} else {
		lines, view.Cursor = m.runScreen()
	}
	if excess := len(lines) - m.height; excess > 0 { // In a very small window, keep the bottom lines.
		lines = lines[excess:]
		if view.Cursor != nil {
			view.Cursor.Y = max(0, view.Cursor.Y-excess)
		}
	}
	view.Content = m.theme.Render(lines, m.layout)
	return view
}

func (m *model) pickerScreen() ([]cells.Line, *tea.Cursor) {
	lines, x := m.picker.view(m.layout, m.height-1)
	lines = append(lines, make([]cells.Line, max(0, m.height-1-len(lines)))...)
	footer := m.footer("", "type to narrow", "enter picks", "esc closes")
	if m.conn.Disconnected() {
		footer = m.layout.Wrap(reconnectingLine)[:1]
	}
	return append(lines, footer...), tea.NewCursor(x, 0)
}

func (m *model) runScreen() (lines []cells.Line, cursor *tea.Cursor) {
	var completions, editor, footer []cells.Line
	if m.editorVisible() {
		var x, y int
		completions = m.composer.completions.view(m.layout, max(1, min(maxCompletionLines, m.height/3)))
		editor, x, y = m.composer.view(m.layout, max(1, min(maxEditorLines, m.height/3)))
		cursor = tea.NewCursor(x, y)
	}
	if m.watched != nil {
		footer = m.footer("run "+m.watchedID, "esc back", "ctrl+o unfold", "ctrl+x stop", "ctrl+y copy")
	} else {
		footer = m.footer(m.conversation.title(), "f1 keys", "ctrl+t conversations", "ctrl+r runs", "ctrl+y copy", "ctrl+o unfold")
	}
	above := slices.Concat(m.prompt.view(m.layout, max(2, m.height/3), m.hasDraft()), completions)
	lines = m.activeView().View(m.layout, max(0, m.height-1-len(above)-len(editor)-len(footer)))
	if m.watched == nil && m.conversation.Empty() && !m.conversation.loading && len(lines) > 1 {
		copy(lines[1:], m.layout.Wrap(cells.Muted.Line("Write to "+cmp.Or(m.conversation.answerer, "an agent")+". / lists the commands, @ attaches a file, F1 shows the keys.")))
	}
	lines = append(append(lines, m.divider()), above...)
	if cursor != nil {
		cursor.Y += len(lines)
	}
	return slices.Concat(lines, editor, footer), cursor
}

// footer returns the notice, if there is one. Otherwise it returns the title and as many hints as fit.
func (m *model) footer(title string, hints ...string) []cells.Line {
	if m.notice.Text != "" {
		const maxLines = 3
		lines := m.layout.Wrap(cells.Line{m.notice})
		return lines[:min(len(lines), maxLines)]
	}
	const separator = " · "
	for len(hints) > 1 && m.layout.Measure(title+"  "+strings.Join(hints, separator)) > m.layout.Width {
		hints = hints[:len(hints)-1]
	}
	return []cells.Line{m.layout.Justify(cells.Muted.Line(title), cells.Muted.Line(strings.Join(hints, separator)))}
}

// divider returns the line below the transcript, which also shows the current status.
func (m *model) divider() cells.Line {
	var line cells.Line
	add := func(part cells.Line) {
		line = slices.Concat(line, cells.Muted.Line("── "), part, cells.Plain.Line(" "))
	}
	if m.activeView().Scrolled() {
		add(cells.Accent.Line("↓ more below"))
	}
	if status := m.status(); status != nil {
		add(status)
	}
	line = m.layout.Truncate(line)
	return append(line, cells.Muted.Span(strings.Repeat("─", max(0, m.layout.Width-m.layout.Measure(line.String())))))
}

var reconnectingLine = cells.Warning.Line("The server is away. Reconnecting…")

func (m *model) status() cells.Line {
	view := m.activeView()
	switch turn := view.current(); {
	case m.conn.Disconnected():
		return reconnectingLine
	case m.prompt.question != nil:
		return cells.Warning.Line("waiting for you")
	case turn != nil:
		details := " · " + max(0, time.Since(turn.Run.Created)).Truncate(time.Second).String()
		if more := len(view.active) - 1; more > 0 {
			details += fmt.Sprintf(" · %d more", more)
		}
		if m.watched == nil && m.conversation.stoppable() != nil {
			details += " · esc stops"
		}
		label := cmp.Or(turn.Activity, "working")
		if turn.Run.Status == "queued" {
			label = "in line"
		}
		activity := m.layout.Narrow(m.layout.Measure(details) + 8).Truncate(cells.Plain.Line(label))
		return slices.Concat(cells.Accent.Line(m.spinner.String()+" "), activity, cells.Muted.Line(details))
	case m.watched == nil && m.conversation.loading:
		return cells.Muted.Line("loading")
	case m.watched == nil && len(m.conversation.outbox) > 0:
		return cells.Muted.Line("sending")
	}
	return nil
}

// A spinner animates only while a run is active, so that an idle terminal uses no CPU.
type spinner struct {
	frame     int
	scheduled bool
}

func (s *spinner) tick(session *session, busy bool) {
	if busy && !s.scheduled {
		s.scheduled = true
		session.after(spinInterval, func() { s.frame, s.scheduled = s.frame+1, false })
	}
}

func (s *spinner) String() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[s.frame%len(frames)])
}
