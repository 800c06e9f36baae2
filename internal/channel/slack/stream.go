package slack

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	// stallAfter is how long a stream may go without new text before it is stopped to show progress lines.
	// Progress is shown by editing, because a stream cannot remove a line later.
	stallAfter = 10 * time.Second
	// forgetAfter is how long the state of an unclosed stream is kept. Slack has ended the stream by then.
	forgetAfter = 15 * time.Minute
)

// A bubble identifies one of the bot's messages. It is native if it was started with Slack's streaming API.
type bubble struct {
	conversation, ts string
	native           bool
}

const nativeMark = "/stream"

func (b bubble) receipt() channel.Receipt {
	ref := b.conversation + "/" + b.ts
	if b.native {
		ref += nativeMark
	}
	return channel.Receipt{Ref: ref}
}

func bubbleOf(ref string) (b bubble) {
	ref, b.native = strings.CutSuffix(ref, nativeMark)
	b.conversation, b.ts, _ = strings.Cut(ref, "/")
	return b
}

// A stream is what this process knows about a native stream. The zero value means that the state is unknown.
type stream struct {
	// open means that the message shows exactly the text in sent. stopped means that the message can be
	// edited.
	open, stopped bool
	sent          string
	changed       time.Time
}

type streams struct {
	mu    sync.Mutex
	known map[bubble]stream
}

// take returns a stream's state and removes it, so that the state is unknown if the next request fails.
func (s *streams) take(b bubble) stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.known, b)
	return s.known[b]
}

func (s *streams) put(b bubble, state stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[bubble]stream{}
	}
	maps.DeleteFunc(s.known, func(_ bubble, old stream) bool { return time.Since(old.changed) > forgetAfter })
	s.known[b] = state
}

// Stream implements channel.Streamer. In a thread it uses Slack's streaming API, which can only append.
// Repeating an append would duplicate text. So when the stream's content is uncertain, the stream is stopped
// and the message is edited from then on. Outside a thread, the message is always edited.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	if frame.Ref == "" && frame.Done {
		return c.Send(ctx, frame.Post)
	}
	if err := checkSize(frame.Content); err != nil {
		return channel.Receipt{}, err
	}
	if frame.Ref == "" {
		return c.open(ctx, frame)
	}
	b := bubbleOf(frame.Ref)
	if b.native {
		if shown, err := c.advance(ctx, b, frame); shown || err != nil {
			return b.receipt(), err
		}
	}
	with := contentParams(b.conversation, frame.Content)
	with["ts"] = b.ts
	return b.receipt(), c.bot.call(ctx, "chat.update", with, nil)
}

// open creates the message for a first frame. A draft carries no key, so that findByKey cannot mistake it for
// the finished message.
func (c *Channel) open(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	at, err := c.locate(ctx, frame.To)
	if err != nil {
		return channel.Receipt{}, err
	}
	if at.thread == "" || at.user == "" || frame.Plain {
		return c.post(ctx, at, frame.Content, "")
	}
	text := renderDraft(frame.Body)
	b, err := c.create(ctx, "chat.startStream", params{
		"channel": at.conversation, "thread_ts": at.thread, "recipient_user_id": at.user, "recipient_team_id": at.team, "markdown_text": text,
	})
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok && refusal.RetryAfter == 0 {
		c.log.Debug("Slack would not start a stream, so the message is edited instead", "error", err)
		return c.post(ctx, at, frame.Content, "")
	}
	if err != nil {
		return channel.Receipt{}, err
	}
	b.native = true
	c.streams.put(b, stream{open: true, sent: text, changed: time.Now()})
	return b.receipt(), nil
}

// advance appends a frame to a native stream. If that is not possible, it stops the stream and returns false,
// and the caller edits the message.
func (c *Channel) advance(ctx context.Context, b bubble, frame channel.Frame) (shown bool, err error) {
	state := c.streams.take(b)
	more, appendable := state.missing(frame)
	switch {
	case !appendable:
	case frame.Done:
		err = c.stop(ctx, b, more, frame.Buttons)
	case more == "":
		c.streams.put(b, state)
	default:
		err = c.bot.call(ctx, "chat.appendStream", params{"channel": b.conversation, "ts": b.ts, "markdown_text": more}, nil)
		if err == nil {
			c.streams.put(b, stream{open: true, sent: state.sent + more, changed: time.Now()})
		}
	}
	if appendable && !permanent(err) { // An expired stream is a permanent error.
		if _, refused := errors.AsType[*channel.Refusal](err); refused {
			c.streams.put(b, state)
		}
		return err == nil, err
	}

	if !state.stopped && !answered(err, "message_not_in_streaming_state") {
		// A permanent error means that the stream has already ended or the message is gone. The edit will
		// show which.
		if err := c.stop(ctx, b, "", nil); err != nil && !permanent(err) {
			return false, unshown(err)
		}
	}
	c.streams.put(b, stream{stopped: true, changed: time.Now()})
	return false, nil
}

// missing returns the text to append so that the stream shows frame. It returns false if appending cannot do
// that.
func (s stream) missing(frame channel.Frame) (more string, ok bool) {
	switch {
	case !s.open || frame.Plain:
		return "", false
	case frame.Done:
		return strings.CutPrefix(render(frame.Markdown), s.sent)
	}
	more, ok = strings.CutPrefix(renderDraft(frame.Body), s.sent)
	return more, ok && (more != "" || time.Since(s.changed) < stallAfter)
}

// stop ends a stream, and adds any final text and buttons.
func (c *Channel) stop(ctx context.Context, b bubble, more string, buttons []channel.Button) error {
	with := params{"channel": b.conversation, "ts": b.ts, "markdown_text": more}
	if len(buttons) > 0 {
		with["blocks"] = encode(buttonBlocks(buttons))
	}
	return c.bot.call(ctx, "chat.stopStream", with, nil)
}
