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
	maxEditorLines = 10
	maxOfferLines  = 8
	spinInterval   = 125 * time.Millisecond
)

func (m *model) View() tea.View {
	view := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion}
	if m.height == 0 || m.ruler.Width == 0 {
		return view
	}
	var lines []cells.Line
	if m.picker != nil {
		lines, view.Cursor = m.pickerScreen()
	} else {
		lines, view.Cursor = m.threadScreen()
	}
	if over := len(lines) - m.height; over > 0 { // In a very small window, keep the bottom lines.
		lines = lines[over:]
		if view.Cursor != nil {
			view.Cursor.Y = max(0, view.Cursor.Y-over)
		}
	}
	view.Content = m.theme.Paint(lines, m.ruler)
	return view
}

func (m *model) pickerScreen() ([]cells.Line, *tea.Cursor) {
	lines, x := m.picker.view(m.ruler, m.height-1)
	lines = append(lines, make([]cells.Line, max(0, m.height-1-len(lines)))...)
	footer := m.footer("", "type to narrow", "enter picks", "esc closes")
	if m.link.Away() {
		footer = m.ruler.Wrap(serverAway)[:1]
	}
	return append(lines, footer...), tea.NewCursor(x, 0)
}

func (m *model) threadScreen() (lines []cells.Line, cursor *tea.Cursor) {
	var offers, editor, footer []cells.Line
	if m.composing() {
		var x, y int
		offers = m.composer.offers.view(m.ruler, max(1, min(maxOfferLines, m.height/3)))
		editor, x, y = m.composer.view(m.ruler, max(1, min(maxEditorLines, m.height/3)))
		cursor = tea.NewCursor(x, y)
	}
	if m.watched != nil {
		footer = m.footer("run "+m.watching, "esc back", "ctrl+o unfold", "ctrl+x stop", "ctrl+y copy")
	} else {
		footer = m.footer(m.talk.title(), "f1 keys", "ctrl+t conversations", "ctrl+r runs", "ctrl+y copy", "ctrl+o unfold")
	}
	above := slices.Concat(m.asker.view(m.ruler, max(2, m.height/3), m.drafting()), offers)
	lines = m.front().View(m.ruler, max(0, m.height-1-len(above)-len(editor)-len(footer)))
	if m.watched == nil && m.talk.Empty() && !m.talk.loading && len(lines) > 1 {
		copy(lines[1:], m.ruler.Wrap(cells.Muted.Line("Write to "+cmp.Or(m.talk.answerer, "an agent")+". / lists the commands, @ attaches a file, F1 shows the keys.")))
	}
	lines = append(append(lines, m.rule()), above...)
	if cursor != nil {
		cursor.Y += len(lines)
	}
	return slices.Concat(lines, editor, footer), cursor
}

// footer returns the notice, if there is one. Otherwise it returns the title and as many hints as fit.
func (m *model) footer(title string, hints ...string) []cells.Line {
	if m.notice.Text != "" {
		const most = 3
		lines := m.ruler.Wrap(cells.Line{m.notice})
		return lines[:min(len(lines), most)]
	}
	const between = " · "
	for len(hints) > 1 && m.ruler.Measure(title+"  "+strings.Join(hints, between)) > m.ruler.Width {
		hints = hints[:len(hints)-1]
	}
	return []cells.Line{m.ruler.Spread(cells.Muted.Line(title), cells.Muted.Line(strings.Join(hints, between)))}
}

// divider returns the line below the transcript, which also shows the current status.
func (m *model) rule() cells.Line {
	var line cells.Line
	add := func(part cells.Line) {
		line = slices.Concat(line, cells.Muted.Line("── "), part, cells.Plain.Line(" "))
	}
	if m.front().Scrolled() {
		add(cells.Accent.Line("↓ more below"))
	}
	if status := m.status(); status != nil {
		add(status)
	}
	line = m.ruler.Fit(line)
	return append(line, cells.Muted.Span(strings.Repeat("─", max(0, m.ruler.Width-m.ruler.Measure(line.String())))))
}

var serverAway = cells.Warn.Line("The server is away. Reconnecting…")

func (m *model) status() cells.Line {
	front := m.front()
	switch turn := front.current(); {
	case m.link.Away():
		return serverAway
	case m.asker.question != nil:
		return cells.Warn.Line("waiting for you")
	case turn != nil:
		about := " · " + max(0, time.Since(turn.Run.Created)).Truncate(time.Second).String()
		if more := len(front.live) - 1; more > 0 {
			about += fmt.Sprintf(" · %d more", more)
		}
		if m.watched == nil {
			about += " · esc stops"
		}
		doing := cmp.Or(turn.Activity, "working")
		if turn.Run.Status == "queued" {
			doing = "in line"
		}
		activity := m.ruler.Less(m.ruler.Measure(about) + 8).Fit(cells.Plain.Line(doing))
		return slices.Concat(cells.Accent.Line(m.spinner.String()+" "), activity, cells.Muted.Line(about))
	case m.watched == nil && m.talk.loading:
		return cells.Muted.Line("loading")
	case m.watched == nil && len(m.talk.outbox) > 0:
		return cells.Muted.Line("sending")
	}
	return nil
}

// A spinner animates only while a run is active, so that an idle terminal uses no CPU.
type spinner struct {
	frame   int
	turning bool
}

func (p *spinner) turn(s *session, busy bool) {
	if busy && !p.turning {
		p.turning = true
		s.after(spinInterval, func() { p.frame, p.turning = p.frame+1, false })
	}
}

func (p *spinner) String() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[p.frame%len(frames)])
}
