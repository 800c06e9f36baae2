package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/link"
)

// infoTimeout is how long an informational notice is shown. An error stays until the next key press.
const noticeLife = 4 * time.Second

// A callback is a Bubble Tea message that Update calls.
type callback func()

// A session holds what all components of the UI share: the connection to the server, the commands that wait
// to be started, and the notice in the footer.
type session struct {
	ctx  context.Context
	link *link.Link
	// inbox receives callbacks from background work. All waiting callbacks run before the next frame is
	// drawn.
	inbox chan callback
	// pendingCmds start when the current Update returns.
	wanted []tea.Cmd
	notice cells.Span
}

func newSession(ctx context.Context, l *link.Link) *session {
	s := &session{ctx: ctx, link: l, inbox: make(chan callback, 1024)}
	l.OnChange = func(bool) {
		select {
		case s.inbox <- func() {}:
		default: // The inbox is full, so a frame will be drawn anyway.
		}
	}
	return s
}

// start runs background work through Bubble Tea, which restores the terminal if the work panics.
func (s *session) start(work tea.Cmd) { s.wanted = append(s.wanted, work) }

func (s *session) takeWanted() tea.Cmd {
	defer func() { s.wanted = nil }()
	return tea.Batch(s.wanted...)
}

// post schedules a callback to run in Update. The callback is dropped if ctx is done first.
func (s *session) post(ctx context.Context, do callback) {
	select {
	case s.inbox <- func() {
		if ctx.Err() == nil {
			do()
		}
	}:
	case <-ctx.Done():
	}
}

// listen runs the callbacks in the inbox as they arrive.
func (s *session) listen() {
	s.start(func() tea.Msg {
		select {
		case first := <-s.inbox:
			return callback(func() {
				first()
				for range len(s.inbox) {
					(<-s.inbox)()
				}
				s.listen()
			})
		case <-s.ctx.Done():
			return nil
		}
	})
}

func (s *session) after(delay time.Duration, do callback) {
	s.start(tea.Tick(delay, func(time.Time) tea.Msg { return do }))
}

// requestWithError makes an idempotent request in the background, and passes the result to then in Update. If
// ctx is done first, then is not called.
func attempt[T any](ctx context.Context, s *session, do func(*client.Client) (T, error), then func(T, error)) {
	s.start(func() tea.Msg {
		result, err := link.Do(ctx, s.link, do)
		s.post(ctx, func() { then(result, err) })
		return nil
	})
}

// request is like requestWithError, but shows an error in the footer instead of passing it on.
func request[T any](ctx context.Context, s *session, do func(*client.Client) (T, error), then func(T)) {
	attempt(ctx, s, do, func(result T, err error) {
		if err != nil {
			s.complain(err)
			return
		}
		then(result)
	})
}

func (s *session) complain(err error) { s.notice = cells.Bad.Span(cells.Gist(err.Error())) }

func (s *session) tell(news string) {
	notice := cells.Good.Span(news)
	s.notice = notice
	s.after(noticeLife, func() {
		if s.notice == notice {
			s.notice = cells.Span{}
		}
	})
}
