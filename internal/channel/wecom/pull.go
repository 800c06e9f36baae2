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
	// pollLife is how long after a message WeCom keeps polling for its stream.
	pollLife = 6 * time.Minute
	// pullTimeout is how long a final frame waits for a poll.
	pullTimeout = 10 * time.Second
	// forsakenText closes a stream whose answer was sent in another way. WeCom ignores a blank final frame.
	forsakenText = "…"
)

var (
	errNoBubble     = errors.New("in callback mode WeCom allows one streamed reply to a message, opened at once and for six minutes")
	errClosed       = errors.New("the stream is closed")
	errNotPulled    = fmt.Errorf("WeCom did not ask for the text within %s", pullTimeout)
	errPullBrokeOff = errors.New("WeCom asked for the text, but the connection broke")
	errTooLong      = fmt.Errorf("the text is longer than WeCom's %d bytes", maxContent)
)

// Stream implements channel.Streamer. It keeps a draft for WeCom's next poll and returns at once. For a final
// frame, it waits until a poll has fetched the frame. A message allows one stream, which belongs to the first
// Key that writes to it.
func (e *Endpoint) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	var g grant
	e.unpack(frame.To.Reply, &g)
	next := streamOf(g.Stream, frame)
	switch {
	case ctx.Err() != nil:
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, ctx.Err())
	case g.Stream == "":
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoReply)
	case time.Since(g.At) >= pollLife:
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoBubble)
	case len(next.Content) > maxContent: // WeCom cannot report an error for a polled frame.
		return channel.Receipt{}, channel.Refuse(channel.Rejected, errTooLong)
	}
	return channel.Receipt{}, e.bubbles.write(ctx, frame.Key, next)
}

// bubbles holds the latest frame of each stream, for as long as WeCom may poll for it.
type bubbles struct {
	mu       sync.Mutex // also guards the fields of each stream
	byStream map[string]*bubble
	swept    time.Time
}

type bubble struct {
	since time.Time
	// written is closed at the first frame. delivered is closed once WeCom has fetched the final frame.
	written, pulled chan struct{}

	key   string
	frame stream
	// offered means that a response has included the final frame since that frame was last written.
	offered bool
	// forsaken means that the stream accepts no more frames, because WeCom will not poll for them.
	forsaken bool
}

// get returns the stream with this id, and creates it if needed. An unknown stream may come from an earlier
// process, so it starts open and empty until delivery repeats its frame. The caller holds mu.
func (bs *bubbles) get(id string) *bubble {
	if b := bs.byStream[id]; b != nil {
		return b
	}
	now := time.Now()
	if bs.byStream == nil {
		bs.byStream = map[string]*bubble{}
	} else if now.Sub(bs.swept) > time.Minute {
		maps.DeleteFunc(bs.byStream, func(_ string, b *bubble) bool { return now.Sub(b.since) > pollLife })
		bs.swept = now
	}
	b := &bubble{since: now, written: make(chan struct{}), pulled: make(chan struct{}), frame: stream{ID: id}}
	bs.byStream[id] = b
	return b
}

// write makes next the stream's latest frame. For a final frame, it waits until WeCom has fetched it.
func (bs *bubbles) write(ctx context.Context, key string, next stream) error {
	bs.mu.Lock()
	b := bs.get(next.ID)
	before := b.frame
	err := b.take(key, next)
	bs.mu.Unlock()
	if err != nil || !next.Finish {
		return err
	}

	select {
	case <-b.pulled:
	case <-time.After(pullTimeout):
	case <-ctx.Done():
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	switch {
	case isClosed(b.pulled):
		return nil
	case b.offered:
		return errors.Join(errPullBrokeOff, ctx.Err())
	case ctx.Err() != nil:
		b.frame = before
		return channel.Refuse(channel.Unavailable, ctx.Err())
	}
	b.forsake()
	return channel.Refuse(channel.ReplyGone, errNotPulled)
}

func (b *bubble) take(key string, next stream) error {
	switch first := !isClosed(b.written); {
	case b.forsaken || !first && key != b.key:
		return channel.Refuse(channel.ReplyGone, errNoBubble)
	case b.frame.Finish && next != b.frame:
		return channel.Refuse(channel.BubbleGone, errClosed)
	case first:
		close(b.written)
	}
	b.key, b.frame, b.offered = key, next, false
	return nil
}

// forsake replaces the stream's text, so that a late poll cannot show a frame that was reported as refused.
func (b *bubble) forsake() {
	b.forsaken, b.frame.Finish, b.frame.Content = true, true, forsakenText
}

// await reports whether the stream got its first frame in time. If ctx's deadline passes first, the stream is
// abandoned. If ctx is cancelled, the stream stays usable, because WeCom has disconnected and may call again.
func (bs *bubbles) await(ctx context.Context, id string) bool {
	bs.mu.Lock()
	b := bs.get(id)
	bs.mu.Unlock()
	select {
	case <-b.written:
	case <-ctx.Done():
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if !isClosed(b.written) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		b.forsake()
	}
	return isClosed(b.written) && !b.forsaken
}

// offer returns a stream's latest frame, and a function to call once the whole response has been sent.
func (bs *bubbles) offer(id string) (frame stream, taken func()) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.get(id)
	closing := b.frame.Finish && !b.forsaken
	b.offered = closing
	return b.frame, func() {
		bs.mu.Lock()
		defer bs.mu.Unlock()
		if closing && !isClosed(b.pulled) {
			close(b.pulled)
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
