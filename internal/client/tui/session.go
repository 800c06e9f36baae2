package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/reconnect"
)

// infoTimeout is how long an informational notice is shown. An error stays until the next key press.
const infoTimeout = 4 * time.Second

// A callback is a Bubble Tea message that Update calls.
type callback func()

// A session holds what all components of the UI share: the connection to the server, the commands that wait
// to be started, and the notice in the footer.
type session struct {
	ctx  context.Context
	conn *reconnect.Conn
	// inbox receives callbacks from background work. All waiting callbacks run before the next frame is
	// drawn.
	inbox chan callback
	// pendingCmds start when the current Update returns.
	pendingCmds []tea.Cmd
	notice      cells.Span
}

func newSession(ctx context.Context, conn *reconnect.Conn) *session {
	s := &session{ctx: ctx, conn: conn, inbox: make(chan callback, 1024)}
	conn.OnChange = func(bool) {
		select {
		case s.inbox <- func() {}:
		default: // The inbox is full, so a frame will be drawn anyway.
		}
	}
	return s
}

// start runs background work through Bubble Tea, which restores the terminal if the work panics.
func (s *session) start(work tea.Cmd) { s.pendingCmds = append(s.pendingCmds, work) }

func (s *session) takePendingCmds() tea.Cmd {
	defer func() { s.pendingCmds = nil }()
	return tea.Batch(s.pendingCmds...)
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

// after runs a callback in Update after a delay. Unlike tea.Tick, it stops waiting when the UI exits.
func (s *session) after(delay time.Duration, do callback) {
	s.start(func() tea.Msg {
		select {
		case <-time.After(delay):
			return do
		case <-s.ctx.Done():
			return nil
		}
	})
}

// requestWithError makes an idempotent request in the background, and passes the result to then in Update. If
// ctx is done first, then is not called.
func requestWithError[T any](ctx context.Context, s *session, do func(*client.Client) (T, error), then func(T, error)) {
	s.start(func() tea.Msg {
		result, err := reconnect.Do(ctx, s.conn, do)
		s.post(ctx, func() { then(result, err) })
		return nil
	})
}

// request is like requestWithError, but shows an error in the footer instead of passing it on.
func request[T any](ctx context.Context, s *session, do func(*client.Client) (T, error), then func(T)) {
	requestWithError(ctx, s, do, func(result T, err error) {
		if err != nil {
			s.showError(err)
			return
		}
		then(result)
	})
}

func (s *session) showError(err error) { s.notice = cells.Error.Span(cells.Preview(err.Error())) }

func (s *session) showInfo(text string) {
	notice := cells.Success.Span(text)
	s.notice = notice
	s.after(infoTimeout, func() {
		if s.notice == notice {
			s.notice = cells.Span{}
		}
	})
}
