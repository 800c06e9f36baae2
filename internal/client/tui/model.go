package tui

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"errand/internal/client/tui/cells"
)

// wheelLines is how many lines one step of the mouse wheel scrolls.
const wheelLines = 3

// model is the Bubble Tea model. It shows the picker if one is open, else the watched run, else the
// conversation.
type model struct {
	*session
	env    tea.EnvMsg
	layout cells.Layout
	height int
	theme  cells.Theme

	conversation *conversation
	watched      *runView
	watchedID    string
	picker       *picker
	composer     *composer
	prompt       questionPrompt
	spinner      spinner
}

func newModel(ctx context.Context, options Options) *model {
	s := newSession(ctx, options.Conn)
	m := &model{session: s, env: options.Env, theme: cells.Native, composer: newComposer(s, options), prompt: questionPrompt{session: s}}
	m.conversation = openConversation(s, m.composer, options.Conversation, "")
	return m
}

func (m *model) Init() tea.Cmd {
	if m.env.Getenv("NO_COLOR") != "" {
		m.theme = cells.NoColor
	} else {
		m.start(tea.RequestBackgroundColor)
	}
	m.listen()
	return m.takePendingCmds()
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case callback:
		msg()
	case tea.KeyPressMsg:
		m.notice = cells.Span{}
		m.handleKey(msg)
	case tea.PasteMsg:
		if m.picker != nil {
			m.picker.addFilter(msg.Content)
		} else if m.editorVisible() {
			m.composer.paste(msg.Content)
		}
	case tea.MouseWheelMsg:
		m.handleWheel(msg.Button)
	case tea.MouseClickMsg:
		if m.picker == nil && msg.Button == tea.MouseLeft {
			m.activeView().Toggle(msg.Y)
		}
	case tea.WindowSizeMsg:
		m.layout.Width, m.height = msg.Width, msg.Height
	case tea.ModeReportMsg: // Measure text in the same way as Bubble Tea.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			m.layout.Method = ansi.GraphemeWidth
		}
	case tea.BackgroundColorMsg:
		m.theme = cells.Light
		if msg.IsDark() {
			m.theme = cells.Dark
		}
	}
	if m.picker == nil {
		m.prompt.show(m.activeView().question())
	} else {
		m.prompt.show(nil)
	}
	m.conversation.prefetch()
	m.spinner.tick(m.session, m.picker == nil && m.activeView().current() != nil && m.prompt.question == nil)
	return m, m.takePendingCmds()
}

// activeView returns the runView that is on the screen, or behind the picker.
func (m *model) activeView() *runView {
	if m.watched != nil {
		return m.watched
	}
	return m.conversation.runView
}

// editorVisible reports whether the editor is on the screen when no picker is open.
func (m *model) editorVisible() bool { return m.watched == nil || m.prompt.wantsText() }

func (m *model) hasDraft() bool { return m.editorVisible() && m.composer.Text() != "" }

func (m *model) handleKey(key tea.KeyPressMsg) {
	switch name := key.String(); {
	case m.handleGlobalKey(name):
	case m.picker != nil:
		m.handlePickerKey(key)
	case m.prompt.handleKey(name, m.hasDraft()), m.handleScrollKey(name):
	case name == "ctrl+d" && !m.hasDraft():
		m.start(tea.Quit)
	case m.editorVisible() && m.composer.handleKey(key):
	case name == "enter" && m.editorVisible():
		m.send()
	case name == "ctrl+c" && m.hasDraft():
		m.composer.takeDraft()
	case name == "ctrl+n":
		m.switchConversation(NewConversationName(), m.conversation.answerer)
	case m.watched != nil:
		m.handleRunKey(name)
	case name == "esc":
		m.conversation.interrupt()
	case name == "ctrl+c" && (m.conn.Disconnected() || !m.conversation.interrupt()):
		m.start(tea.Quit)
	}
}

func (m *model) handleGlobalKey(key string) bool {
	switch key {
	case "ctrl+t":
		m.setPicker(newConversationPicker(m.session, func(name string) { m.switchConversation(name, "") }))
	case "ctrl+g":
		m.setPicker(newAgentPicker(m.session, func(name string) {
			m.watch("")
			m.conversation.send(draft{text: "/agent " + name})
		}))
	case "ctrl+r":
		m.setPicker(newRunPicker(m.session, m.watch))
	case "ctrl+y":
		m.setPicker(newCopyPicker(m.session, m.env, m.activeView().Transcript))
	case "f1":
		m.setPicker(newHelpPicker(m.session))
	case "ctrl+l":
		m.start(tea.ClearScreen)
	case "ctrl+z":
		m.start(tea.Suspend)
	default:
		return false
	}
	return true
}

func (m *model) handlePickerKey(key tea.KeyPressMsg) {
	switch p := m.picker; key.String() {
	case "esc", "ctrl+c":
		m.setPicker(nil)
	case "ctrl+d":
		m.start(tea.Quit)
	case "enter":
		if len(p.menu.items) > 0 {
			m.setPicker(nil)
			p.menu.selected().onSelect()
		}
	default:
		p.handleKey(key)
	}
}

func (m *model) handleRunKey(key string) {
	switch key {
	case "esc":
		m.watch("")
		m.setPicker(newRunPicker(m.session, m.watch))
	case "ctrl+c":
		m.watch("")
	case "ctrl+x":
		if turn := m.watched.current(); turn != nil {
			m.watched.stop(turn)
		}
	case "up":
		m.watched.Scroll(-1)
	case "down":
		m.watched.Scroll(1)
	}
}

// handleScrollKey reports whether the key scrolled or unfolded the transcript.
func (m *model) handleScrollKey(key string) bool {
	view := m.activeView()
	switch {
	case key == "pgup":
		view.ScrollPages(-1)
	case key == "pgdown":
		view.ScrollPages(1)
	case key == "ctrl+home", key == "home" && !m.hasDraft():
		view.ScrollToStart()
	case key == "ctrl+end", key == "end" && !m.hasDraft():
		view.ScrollToEnd()
	case key == "ctrl+o":
		view.ToggleAll()
	default:
		return false
	}
	m.conversation.loadAll = m.watched == nil && strings.HasSuffix(key, "home")
	return true
}

func (m *model) handleWheel(button tea.MouseButton) {
	by := map[tea.MouseButton]int{tea.MouseWheelUp: -1, tea.MouseWheelDown: 1}[button]
	m.conversation.loadAll = false
	if m.picker == nil {
		m.activeView().Scroll(by * wheelLines)
		return
	}
	m.picker.menu.move(by)
	m.picker.prefetch()
}

// send sends the draft. If a question is waiting for text and the draft is not a command, the draft is the
// answer. Otherwise the draft goes to the conversation.
func (m *model) send() {
	isAnswer := m.prompt.wantsText() && !m.composer.isCommand()
	if isAnswer && !m.prompt.ready {
		return
	}
	switch d, ok := m.composer.takeDraft(); {
	case ok && isAnswer:
		m.prompt.answer(d.text, func() { m.composer.restore(d) })
	case ok:
		m.watch("")
		m.conversation.send(d)
	}
}

func (m *model) setPicker(p *picker) {
	if m.picker != nil {
		m.picker.close()
	}
	m.picker = p
}

// watch shows a run. If id is empty, it shows the conversation again.
func (m *model) watch(id string) {
	if m.watched != nil {
		m.watched.close()
	}
	m.watched, m.watchedID = nil, id
	if id != "" {
		m.watched = watchRun(m.session, id)
	}
}

func (m *model) switchConversation(name, answerer string) {
	m.watch("")
	m.conversation.close()
	m.conversation = openConversation(m.session, m.composer, name, answerer)
}
