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
	ruler  cells.Ruler
	height int
	theme  cells.Theme

	talk     *conversation
	watched  *thread
	watching string
	picker   *picker
	composer *composer
	asker    asker
	spinner  spinner
}

func newModel(ctx context.Context, options Options) *model {
	s := newSession(ctx, options.Link)
	m := &model{session: s, env: options.Env, theme: cells.Native, composer: newComposer(s, options), asker: asker{session: s}}
	m.talk = openConversation(s, m.composer, options.Conversation, "")
	return m
}

func (m *model) Init() tea.Cmd {
	if m.env.Getenv("NO_COLOR") != "" {
		m.theme = cells.Colourless
	} else {
		m.start(tea.RequestBackgroundColor)
	}
	m.listen()
	return m.takeWanted()
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case callback:
		msg()
	case tea.KeyPressMsg:
		m.notice = cells.Span{}
		m.press(msg)
	case tea.PasteMsg:
		if m.picker != nil {
			m.picker.narrow(msg.Content)
		} else if m.composing() {
			m.composer.paste(msg.Content)
		}
	case tea.MouseWheelMsg:
		m.wheel(msg.Button)
	case tea.MouseClickMsg:
		if m.picker == nil && msg.Button == tea.MouseLeft {
			m.front().Toggle(msg.Y)
		}
	case tea.WindowSizeMsg:
		m.ruler.Width, m.height = msg.Width, msg.Height
	case tea.ModeReportMsg: // Measure text in the same way as Bubble Tea.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			m.ruler.Method = ansi.GraphemeWidth
		}
	case tea.BackgroundColorMsg:
		m.theme = cells.Light
		if msg.IsDark() {
			m.theme = cells.Dark
		}
	}
	if m.picker == nil {
		m.asker.pose(m.front().question())
	} else {
		m.asker.pose(nil)
	}
	m.talk.loadAhead()
	m.spinner.turn(m.session, m.picker == nil && m.front().current() != nil && m.asker.question == nil)
	return m, m.takeWanted()
}

// activeView returns the runView that is on the screen, or behind the picker.
func (m *model) front() *thread {
	if m.watched != nil {
		return m.watched
	}
	return m.talk.thread
}

// editorVisible reports whether the editor is on the screen when no picker is open.
func (m *model) composing() bool { return m.watched == nil || m.asker.wantsText() }

func (m *model) drafting() bool { return m.composing() && m.composer.Text() != "" }

func (m *model) press(key tea.KeyPressMsg) {
	switch name := key.String(); {
	case m.pressAnywhere(name):
	case m.picker != nil:
		m.pressInPicker(key)
	case m.asker.press(name, m.drafting()), m.scroll(name):
	case name == "ctrl+d" && !m.drafting():
		m.start(tea.Quit)
	case m.composing() && m.composer.press(key):
	case name == "enter" && m.composing():
		m.send()
	case name == "ctrl+c" && m.drafting():
		m.composer.take()
	case name == "ctrl+n":
		m.open(NewName(), m.talk.answerer)
	case m.watched != nil:
		m.pressInRun(name)
	case name == "esc":
		m.talk.interrupt()
	case name == "ctrl+c" && (m.link.Away() || !m.talk.interrupt()):
		m.start(tea.Quit)
	}
}

func (m *model) pressAnywhere(key string) bool {
	switch key {
	case "ctrl+t":
		m.pick(pickConversation(m.session, func(name string) { m.open(name, "") }))
	case "ctrl+g":
		m.pick(pickAgent(m.session, func(name string) {
			m.watch("")
			m.talk.say(draft{text: "/agent " + name})
		}))
	case "ctrl+r":
		m.pick(pickRun(m.session, m.watch))
	case "ctrl+y":
		m.pick(pickCopy(m.session, m.env, m.front().Transcript))
	case "f1":
		m.pick(showKeys(m.session))
	case "ctrl+l":
		m.start(tea.ClearScreen)
	case "ctrl+z":
		m.start(tea.Suspend)
	default:
		return false
	}
	return true
}

func (m *model) pressInPicker(key tea.KeyPressMsg) {
	switch p := m.picker; key.String() {
	case "esc", "ctrl+c":
		m.pick(nil)
	case "ctrl+d":
		m.start(tea.Quit)
	case "enter":
		if len(p.menu.items) > 0 {
			m.pick(nil)
			p.menu.selected().pick()
		}
	default:
		p.press(key)
	}
}

func (m *model) pressInRun(key string) {
	switch key {
	case "esc":
		m.watch("")
		m.pick(pickRun(m.session, m.watch))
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
func (m *model) scroll(key string) bool {
	front := m.front()
	switch {
	case key == "pgup":
		front.ScrollPages(-1)
	case key == "pgdown":
		front.ScrollPages(1)
	case key == "ctrl+home", key == "home" && !m.drafting():
		front.ToStart()
	case key == "ctrl+end", key == "end" && !m.drafting():
		front.ToEnd()
	case key == "ctrl+o":
		front.ToggleAll()
	default:
		return false
	}
	m.talk.toStart = m.watched == nil && strings.HasSuffix(key, "home")
	return true
}

func (m *model) wheel(button tea.MouseButton) {
	by := map[tea.MouseButton]int{tea.MouseWheelUp: -1, tea.MouseWheelDown: 1}[button]
	m.talk.toStart = false
	if m.picker == nil {
		m.front().Scroll(by * wheelLines)
		return
	}
	m.picker.menu.move(by)
	m.picker.loadAhead()
}

// send sends the draft. If a question is waiting for text and the draft is not a command, the draft is the
// answer. Otherwise the draft goes to the conversation.
func (m *model) send() {
	isAnswer := m.asker.wantsText() && !m.composer.isCommand()
	if isAnswer && !m.asker.armed {
		return
	}
	switch d, ok := m.composer.take(); {
	case ok && isAnswer:
		m.asker.answer(d.text, func() { m.composer.restore(d) })
	case ok:
		m.watch("")
		m.talk.say(d)
	}
}

func (m *model) pick(p *picker) {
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
	m.watched, m.watching = nil, id
	if id != "" {
		m.watched = watch(m.session, id)
	}
}

func (m *model) open(name, answerer string) {
	m.watch("")
	m.talk.close()
	m.talk = openConversation(m.session, m.composer, name, answerer)
}
