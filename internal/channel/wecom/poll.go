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
	if b := ps.byID[id]; b != nil {
		return b
	}
	now := time.Now()
	if ps.byID == nil {
		ps.byID = map[string]*polledStream{}
	} else if now.Sub(ps.lastCleanup) > time.Minute {
		maps.DeleteFunc(ps.byID, func(_ string, b *polledStream) bool { return now.Sub(b.created) > pollWindow })
		ps.lastCleanup = now
	}
	b := &polledStream{created: now, written: make(chan struct{}), delivered: make(chan struct{}), frame: streamFrame{ID: id}}
	ps.byID[id] = b
	return b
}

// write makes next the stream's latest frame. For a final frame, it waits until WeCom has fetched it.
func (ps *polledStreams) write(ctx context.Context, key string, next streamFrame) error {
	ps.mu.Lock()
	b := ps.get(next.ID)
	before := b.frame
	err := b.update(key, next)
	ps.mu.Unlock()
	if err != nil || !next.Finish {
		return err
	}

	select {
	case <-b.delivered:
	case <-time.After(finalPollTimeout):
	case <-ctx.Done():
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	switch {
	case isClosed(b.delivered):
		return nil
	case b.offered:
		return errors.Join(errPollInterrupted, ctx.Err())
	case ctx.Err() != nil:
		b.frame = before
		return channel.Refuse(channel.Unavailable, ctx.Err())
	}
	b.abandon()
	return channel.Refuse(channel.ReplyGone, errNotPolled)
}

func (b *polledStream) update(key string, next streamFrame) error {
	switch first := !isClosed(b.written); {
	case b.abandoned || !first && key != b.key:
		return channel.Refuse(channel.ReplyGone, errNoStream)
	case b.frame.Finish && next != b.frame:
		return channel.Refuse(channel.BubbleGone, errStreamClosed)
	case first:
		close(b.written)
	}
	b.key, b.frame, b.offered = key, next, false
	return nil
}

// abandon replaces the stream's text, so that a late poll cannot show a frame that was reported as refused.
func (b *polledStream) abandon() {
	b.abandoned, b.frame.Finish, b.frame.Content = true, true, abandonedText
}

// waitForFirstFrame reports whether the stream got its first frame in time. If ctx's deadline passes first, the stream is
// abandoned. If ctx is cancelled, the stream stays usable, because WeCom has disconnected and may call again.
func (ps *polledStreams) waitForFirstFrame(ctx context.Context, id string) bool {
	ps.mu.Lock()
	b := ps.get(id)
	ps.mu.Unlock()
	select {
	case <-b.written:
	case <-ctx.Done():
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if !isClosed(b.written) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		b.abandon()
	}
	return isClosed(b.written) && !b.abandoned
}

// frameForPoll returns a stream's latest frame, and a function to call once the whole response has been sent.
func (ps *polledStreams) frameForPoll(id string) (frame streamFrame, onSent func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	b := ps.get(id)
	final := b.frame.Finish && !b.abandoned
	b.offered = final
	return b.frame, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if final && !isClosed(b.delivered) {
			close(b.delivered)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
