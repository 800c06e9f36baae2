package wecom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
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
	next.Content = strings.ToValidUTF8(next.Content, "\uFFFD") // A repeated frame must equal its stored JSON.
	state := e.state.Load()
	switch {
	case state == nil:
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, errNotListening)
	case ctx.Err() != nil:
		return channel.Receipt{}, channel.Refuse(channel.Unavailable, ctx.Err())
	case token.Stream == "":
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoReply)
	case time.Since(token.At) >= pollWindow:
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoStream)
	case len(next.Content) > maxContentBytes: // WeCom cannot report an error for a polled frame.
		return channel.Receipt{}, channel.Refuse(channel.Rejected, errTooLong)
	}
	return channel.Receipt{}, polledStream{state.Volatile, token.Stream}.write(ctx, frame.Key, next)
}

// A polledStream holds a stream's latest frame, for as long as WeCom may poll for it. One node may write the
// frames while others answer the polls.
type polledStream struct {
	values channel.Values
	id     string
}

// A streamRecord is the stored form of a polledStream.
type streamRecord struct {
	Key   string      `json:"key"`
	Frame streamFrame `json:"frame"`
	// Written is set at the first frame. Delivered is set once WeCom has fetched the final frame.
	Written   bool `json:"written"`
	Delivered bool `json:"delivered"`
	// Offered means that a response has included the final frame since that frame was last written.
	Offered bool `json:"offered"`
	// Abandoned means that the stream accepts no more frames, because WeCom will not poll for them.
	Abandoned bool `json:"abandoned"`
}

func (s polledStream) key() string { return "stream/" + s.id }

// decode also accepts an empty value. An unknown stream may come from an earlier process, so it starts open
// and empty until delivery repeats its frame.
func (s polledStream) decode(value string) streamRecord {
	r := streamRecord{Frame: streamFrame{ID: s.id}}
	_ = json.Unmarshal([]byte(value), &r)
	return r
}

func (s polledStream) read(ctx context.Context) (streamRecord, error) {
	value, err := s.values.Get(ctx, s.key())
	return s.decode(value), err
}

// update changes the record atomically, and returns the result. It may call change several times.
func (s polledStream) update(change func(*streamRecord)) (r streamRecord, err error) {
	err = s.values.Update(s.key(), pollWindow, func(old string) string {
		r = s.decode(old)
		change(&r)
		return channel.EncodeJSON(r)
	})
	return r, err
}

// waitUntil returns the record as soon as it meets the condition. It returns false if ctx is done first, or if
// the record cannot be read.
func (s polledStream) waitUntil(ctx context.Context, condition func(streamRecord) bool) (streamRecord, bool) {
	changed, stop := s.values.Watch(s.key())
	defer stop()
	for {
		if r, err := s.read(ctx); err != nil || condition(r) {
			return r, err == nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return streamRecord{}, false
		}
	}
}

// write makes next the stream's latest frame. For a final frame, it waits until WeCom has fetched it.
func (s polledStream) write(ctx context.Context, key string, next streamFrame) error {
	var before streamFrame
	var outcome error
	_, err := s.update(func(r *streamRecord) {
		before = r.Frame
		outcome = r.setFrame(key, next)
	})
	if err != nil || outcome != nil || !next.Finish {
		return cmp.Or(err, outcome)
	}

	waiting, cancel := context.WithTimeout(ctx, finalPollTimeout)
	defer cancel()
	if _, delivered := s.waitUntil(waiting, func(r streamRecord) bool { return r.Delivered }); delivered {
		return nil
	}
	_, err = s.update(func(r *streamRecord) {
		switch {
		case r.Delivered:
			outcome = nil
		case r.Offered:
			outcome = errors.Join(errPollInterrupted, ctx.Err())
		case ctx.Err() != nil:
			r.Frame = before
			outcome = channel.Refuse(channel.Unavailable, ctx.Err())
		default:
			r.abandon()
			outcome = channel.Refuse(channel.ReplyGone, errNotPolled)
		}
	})
	return cmp.Or(err, outcome)
}

func (r *streamRecord) setFrame(key string, next streamFrame) error {
	switch {
	case r.Abandoned || r.Written && key != r.Key:
		return channel.Refuse(channel.ReplyGone, errNoStream)
	case r.Frame.Finish && next != r.Frame:
		return channel.Refuse(channel.BubbleGone, errStreamClosed)
	}
	r.Key, r.Frame, r.Written, r.Offered = key, next, true, false
	return nil
}

// abandon replaces the stream's text, so that a late poll cannot show a frame that was reported as refused.
func (r *streamRecord) abandon() {
	r.Abandoned, r.Frame.Finish, r.Frame.Content = true, true, abandonedText
}

func (r *streamRecord) hasFinalFrame() bool { return r.Frame.Finish && !r.Abandoned }

// waitForFirstFrame reports whether the stream got its first frame in time. If ctx's deadline passes first,
// the stream is abandoned. If ctx is cancelled, the stream stays usable, because WeCom has disconnected and
// may call again.
func (s polledStream) waitForFirstFrame(ctx context.Context) (opened bool, err error) {
	r, written := s.waitUntil(ctx, func(r streamRecord) bool { return r.Written })
	if !written && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		r, err = s.update(func(r *streamRecord) {
			if !r.Written {
				r.abandon()
			}
		})
	}
	return r.Written && !r.Abandoned, err
}

// frameForPoll returns the latest frame. If it is the final frame of an answer, the caller must call
// markDelivered once the whole response has been sent.
func (s polledStream) frameForPoll(ctx context.Context) (frame streamFrame, final bool, err error) {
	r, err := s.read(ctx)
	if err == nil && r.hasFinalFrame() {
		r, err = s.update(func(r *streamRecord) { r.Offered = r.hasFinalFrame() })
	}
	return r.Frame, r.hasFinalFrame(), err
}

func (s polledStream) markDelivered() error {
	_, err := s.update(func(r *streamRecord) { r.Delivered = true })
	return err
}
