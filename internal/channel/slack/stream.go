package slack

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	// stallTimeout is how long a stream may go without new text before it is stopped to show progress lines.
	// Progress is shown by editing, because a stream cannot remove a line later.
	stallTimeout = 10 * time.Second
	// streamStateLifetime is how long the state of an unclosed stream is kept. Slack has ended the stream by
	// then.
	streamStateLifetime = 15 * time.Minute
)

// A messageRef identifies one of the bot's messages. It is native if it was started with Slack's streaming API.
type messageRef struct {
	conversation, ts string
	native           bool
}

const nativeSuffix = "/stream"

func (msg messageRef) receipt() channel.Receipt {
	ref := msg.conversation + "/" + msg.ts
	if msg.native {
		ref += nativeSuffix
	}
	return channel.Receipt{Ref: ref}
}

func parseRef(ref string) (msg messageRef) {
	ref, msg.native = strings.CutSuffix(ref, nativeSuffix)
	msg.conversation, msg.ts, _ = strings.Cut(ref, "/")
	return msg
}

// A streamState is what this process knows about a native stream. The zero value means that the state is
// unknown.
type streamState struct {
	// open means that the message shows exactly the text in sent. stopped means that the message can be
	// edited.
	open, stopped bool
	sent          string
	changed       time.Time
}

type streamCache struct {
	mu     sync.Mutex
	states map[messageRef]streamState
}

// take returns a stream's state and removes it, so that the state is unknown if the next request fails.
func (s *streamCache) take(msg messageRef) streamState {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.states, msg)
	return s.states[msg]
}

func (s *streamCache) put(msg messageRef, state streamState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states == nil {
		s.states = map[messageRef]streamState{}
	}
	maps.DeleteFunc(s.states, func(_ messageRef, old streamState) bool { return time.Since(old.changed) > streamStateLifetime })
	s.states[msg] = state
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
		return c.startStream(ctx, frame)
	}
	msg := parseRef(frame.Ref)
	if frame.Discard {
		if err := c.botAPI.call(ctx, "chat.delete", params{"channel": msg.conversation, "ts": msg.ts}, nil); !channel.CannotDelete(err) {
			return msg.receipt(), err
		}
	}
	if msg.native {
		if shown, err := c.updateStream(ctx, msg, frame); shown || err != nil {
			return msg.receipt(), err
		}
	}
	args := contentParams(msg.conversation, frame.Content)
	args["ts"] = msg.ts
	return msg.receipt(), c.botAPI.call(ctx, "chat.update", args, nil)
}

// startStream creates the message for a first frame. A draft carries no key, so that findByKey cannot mistake
// it for the finished message.
func (c *Channel) startStream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	at, err := c.resolve(ctx, frame.To)
	if err != nil {
		return channel.Receipt{}, err
	}
	if at.thread == "" || at.user == "" || frame.Plain {
		return c.postMessage(ctx, at, frame.Content, "")
	}
	text := renderDraft(frame.Body)
	msg, err := c.createMessage(ctx, "chat.startStream", params{
		"channel": at.conversation, "thread_ts": at.thread, "recipient_user_id": at.user, "recipient_team_id": at.team, "markdown_text": text,
	})
	if channel.IsRefusal(err) && channel.RetryAfter(err) == 0 {
		c.log.Debug("Slack would not start a stream, so the message is edited instead", "error", err)
		return c.postMessage(ctx, at, frame.Content, "")
	}
	if err != nil {
		return channel.Receipt{}, err
	}
	msg.native = true
	c.streams.put(msg, streamState{open: true, sent: text, changed: time.Now()})
	return msg.receipt(), nil
}

// updateStream appends a frame to a native stream. If that is not possible, it stops the stream and returns
// false, and the caller edits the message.
func (c *Channel) updateStream(ctx context.Context, msg messageRef, frame channel.Frame) (shown bool, err error) {
	state := c.streams.take(msg)
	suffix, appendable := state.textToAppend(frame)
	switch {
	case !appendable:
	case frame.Done:
		err = c.stopStream(ctx, msg, suffix, frame.Buttons)
	case suffix == "":
		c.streams.put(msg, state)
	default:
		err = c.botAPI.call(ctx, "chat.appendStream", params{"channel": msg.conversation, "ts": msg.ts, "markdown_text": suffix}, nil)
		if err == nil {
			c.streams.put(msg, streamState{open: true, sent: state.sent + suffix, changed: time.Now()})
		}
	}
	if appendable && !channel.IsPermanent(err) { // An expired stream is a permanent error.
		if channel.IsRefusal(err) {
			c.streams.put(msg, state)
		}
		return err == nil, err
	}

	if !state.stopped && !hasCode(err, "message_not_in_streaming_state") {
		// A permanent error means that the stream has already ended or the message is gone. The edit will
		// show which.
		if err := c.stopStream(ctx, msg, "", nil); err != nil && !channel.IsPermanent(err) {
			return false, channel.AsRefusal(err)
		}
	}
	c.streams.put(msg, streamState{stopped: true, changed: time.Now()})
	return false, nil
}

// textToAppend returns the text to append so that the stream shows frame. It returns false if appending
// cannot do that.
func (s streamState) textToAppend(frame channel.Frame) (suffix string, ok bool) {
	switch {
	case !s.open || frame.Plain:
		return "", false
	case frame.Done:
		return strings.CutPrefix(render(frame.Markdown), s.sent)
	}
	suffix, ok = strings.CutPrefix(renderDraft(frame.Body), s.sent)
	return suffix, ok && (suffix != "" || time.Since(s.changed) < stallTimeout)
}

// stopStream ends a stream, and adds any final text and buttons.
func (c *Channel) stopStream(ctx context.Context, msg messageRef, suffix string, buttons []channel.Button) error {
	args := params{"channel": msg.conversation, "ts": msg.ts, "markdown_text": suffix}
	if len(buttons) > 0 {
		args["blocks"] = channel.EncodeJSON(buttonBlocks(buttons))
	}
	return c.botAPI.call(ctx, "chat.stopStream", args, nil)
}
