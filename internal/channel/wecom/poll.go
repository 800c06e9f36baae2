package wecom

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	// pollWindow is how long after a message WeCom keeps polling for its stream.
	pollWindow = 6 * time.Minute
	// finalPollTimeout is how long a final frame waits for a poll.
	finalPollTimeout = 10 * time.Second
	// abandonedText closes a stream whose answer was sent in another way. WeCom ignores a blank final frame.
	abandonedText = "…"
)

var (
	errNoStream        = errors.New("in callback mode WeCom allows one streamed reply to a message, opened at once and for six minutes")
	errStreamClosed    = errors.New("the stream is closed")
	errNotPolled       = fmt.Errorf("WeCom did not ask for the text within %s", finalPollTimeout)
	errPollInterrupted = errors.New("WeCom asked for the text, but the connection broke")
	errTooLong         = fmt.Errorf("the text is longer than WeCom's %d bytes", maxContentBytes)
)

// Stream implements channel.Streamer. It keeps a draft for WeCom's next poll and returns at once. For a final
// frame, it waits until a poll has fetched the frame. A message allows one stream, which belongs to the first
// Key that writes to it.
func (e *Endpoint) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	var token replyToken
	e.decryptJSON(frame.To.Reply, &token)
	next := newStreamFrame(token.Stream, frame)
	switch {
	case ctx.Err() != nil:
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, ctx.Err())
	case token.Stream == "":
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoReply)
	case time.Since(token.At) >= pollWindow:
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoStream)
	case len(next.Content) > maxContentBytes: // WeCom cannot report an error for a polled frame.
		return channel.Receipt{}, channel.Refuse(channel.Rejected, errTooLong)
	}
	return channel.Receipt{}, e.streams.write(ctx, frame.Key, next)
}

// polledStreams holds the latest frame of each stream, for as long as WeCom may poll for it.
type polledStreams struct {
	mu          sync.Mutex // also guards the fields of each stream
	byID        map[string]*polledStream
	lastCleanup time.Time
}

type polledStream struct {
	created time.Time
	// written is closed at the first frame. delivered is closed once WeCom has fetched the final frame.
	written, delivered chan struct{}

	key   string
	frame streamFrame
	// offered means that a response has included the final frame since that frame was last written.
	offered bool
	// abandoned means that the stream accepts no more frames, because WeCom will not poll for them.
	abandoned bool
}

// get returns the stream with this id, and creates it if needed. An unknown stream may come from an earlier
// process, so it starts open and empty until delivery repeats its frame. The caller holds mu.
func (ps *polledStreams) get(id string) *polledStream {
	if s := ps.byID[id]; s != nil {
		return s
	}
	now := time.Now()
	if ps.byID == nil {
		ps.byID = map[string]*polledStream{}
	} else if now.Sub(ps.lastCleanup) > time.Minute {
		maps.DeleteFunc(ps.byID, func(_ string, s *polledStream) bool { return now.Sub(s.created) > pollWindow })
		ps.lastCleanup = now
	}
	s := &polledStream{created: now, written: make(chan struct{}), delivered: make(chan struct{}), frame: streamFrame{ID: id}}
	ps.byID[id] = s
	return s
}

// write makes next the stream's latest frame. For a final frame, it waits until WeCom has fetched it.
func (ps *polledStreams) write(ctx context.Context, key string, next streamFrame) error {
	ps.mu.Lock()
	s := ps.get(next.ID)
	before := s.frame
	err := s.update(key, next)
	ps.mu.Unlock()
	if err != nil || !next.Finish {
		return err
	}

	select {
	case <-s.delivered:
	case <-time.After(finalPollTimeout):
	case <-ctx.Done():
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	switch {
	case channel.IsClosed(s.delivered):
		return nil
	case s.offered:
		return errors.Join(errPollInterrupted, ctx.Err())
	case ctx.Err() != nil:
		s.frame = before
		return channel.Refuse(channel.Unavailable, ctx.Err())
	}
	s.abandon()
	return channel.Refuse(channel.ReplyGone, errNotPolled)
}

func (s *polledStream) update(key string, next streamFrame) error {
	switch first := !channel.IsClosed(s.written); {
	case s.abandoned || !first && key != s.key:
		return channel.Refuse(channel.ReplyGone, errNoStream)
	case s.frame.Finish && next != s.frame:
		return channel.Refuse(channel.BubbleGone, errStreamClosed)
	case first:
		close(s.written)
	}
	s.key, s.frame, s.offered = key, next, false
	return nil
}

// abandon replaces the stream's text, so that a late poll cannot show a frame that was reported as refused.
func (s *polledStream) abandon() {
	s.abandoned, s.frame.Finish, s.frame.Content = true, true, abandonedText
}

// waitForFirstFrame reports whether the stream got its first frame in time. If ctx's deadline passes first,
// the stream is abandoned. If ctx is cancelled, the stream stays usable, because WeCom has disconnected and
// may call again.
func (ps *polledStreams) waitForFirstFrame(ctx context.Context, id string) bool {
	ps.mu.Lock()
	s := ps.get(id)
	ps.mu.Unlock()
	select {
	case <-s.written:
	case <-ctx.Done():
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if !channel.IsClosed(s.written) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.abandon()
	}
	return channel.IsClosed(s.written) && !s.abandoned
}

// frameForPoll returns a stream's latest frame, and a function to call once the whole response has been sent.
func (ps *polledStreams) frameForPoll(id string) (frame streamFrame, onSent func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	s := ps.get(id)
	final := s.frame.Finish && !s.abandoned
	s.offered = final
	return s.frame, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if final && !channel.IsClosed(s.delivered) {
			close(s.delivered)
		}
	}
}
