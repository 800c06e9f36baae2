package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/link"
)

// noticeLife is how long good news stays. Bad news stays until the next key.
const noticeLife = 4 * time.Second

// A callback is a message that knows what to do with itself. It runs within Update.
type callback func()

// A session is what the model's children share: the way to the server, the work that they have asked
// for, and the line on which they tell the person something.
type session struct {
	ctx  context.Context
	link *link.Link
	// inbox takes callbacks from work that has many. Those that are waiting share one frame.
	inbox chan callback
	// wanted is the work to start when the present Update ends.
	wanted []tea.Cmd
	notice cells.Span
}

func newSession(ctx context.Context, l *link.Link) *session {
	s := &session{ctx: ctx, link: l, inbox: make(chan callback, 1024)}
	l.OnChange = func(bool) {
		select {
		case s.inbox <- func() {}:
		default: // a frame is on its way
		}
	}
	return s
}

// start has Bubble Tea run some work, which makes it restore the terminal if the work panics.
func (s *session) start(work tea.Cmd) { s.wanted = append(s.wanted, work) }

func (s *session) takeWanted() tea.Cmd {
	defer func() { s.wanted = nil }()
	return tea.Batch(s.wanted...)
}

// post hands a callback to Update. It is dropped if ctx is done first.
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

// listen empties the inbox whenever it has something.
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

// attempt makes a request that is safe to repeat, and gives then the result, unless ctx is done first.
func attempt[T any](ctx context.Context, s *session, do func(*client.Client) (T, error), then func(T, error)) {
	s.start(func() tea.Msg {
		result, err := link.Do(ctx, s.link, do)
		s.post(ctx, func() { then(result, err) })
		return nil
	})
}

// request is attempt where a failure only needs to be told.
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
