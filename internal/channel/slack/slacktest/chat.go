package slacktest

import (
	"encoding/json"
	"slices"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// streamLifetime is how long after its start Slack ends a stream.
const streamLifetime = 5 * time.Minute

var refusals = map[channel.Reason]string{
	channel.Unavailable: "ratelimited",
	channel.BadMarkup:   "invalid_blocks",
	channel.BubbleGone:  "message_not_found",
	channel.ReplyGone:   "cannot_reply_to_message",
	channel.Rejected:    "channel_not_found",
}

// intercept reports a call to the test, and runs apply unless the test or a rate limit refuses the call.
func (s *Server) intercept(e request, c *conversation, call channeltest.Call, apply func() response) response {
	call.Chat, call.Text = c.chat, visible(call.Text)
	var fault channeltest.Fault
	s.withoutLock(func() { fault = s.RecordCall(call) })
	if refusal := fault.Refusal; refusal != nil {
		return response{code: refusals[refusal.Reason], wait: refusal.RetryAfter}
	}
	if call.Bubble == "" {
		if wait := s.Admit(c.chat, !c.isDirect()); wait > 0 {
			return response{code: "ratelimited", wait: wait}
		}
	}
	a := apply()
	switch {
	case fault.NoResponse:
		s.withoutLock(func() { e.Block(nil) })
	case fault.Delay > 0:
		s.withoutLock(func() { e.Block(time.After(fault.Delay)) })
	}
	return a
}

// createMessage adds a message from the bot. The bot gets an event for it, as for any other message.
func (s *Server) createMessage(e request, c *conversation, m *message) response {
	return s.intercept(e, c, channeltest.Call{Text: m.body, Open: m.streaming}, func() response {
		m.user, m.thread = BotUser, e.Get("thread_ts")
		s.show(c, s.add(c, m))
		s.publishMessage(c, m)
		if m.streaming {
			time.AfterFunc(streamLifetime, func() { s.expire(c, m) })
		}
		return success(object{"channel": c.id, "ts": m.ts})
	})
}

func (s *Server) expire(c *conversation, m *message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.streaming {
		m.streaming = false
		s.show(c, m)
	}
}

func (s *Server) show(c *conversation, m *message) {
	bubble := channeltest.Bubble{ID: m.ts, Thread: m.thread}
	if m.file != nil {
		bubble.File = &m.file.File
	}
	s.Show(c.chat, bubble, channeltest.Frame{Text: visible(m.body), Open: m.streaming, Buttons: m.buttons, Triggered: m.triggered})
}

func (s *Server) postMessage(e request) response {
	c := s.conversations[e.Get("channel")]
	d, code := e.content()
	m := &message{text: e.Get("text"), display: d}
	switch {
	case c == nil:
		return failure("channel_not_found")
	case code != "":
		return failure(code)
	case e.Has("metadata"):
		var metadata struct {
			Type    string `json:"event_type"`
			Payload object `json:"event_payload"`
		}
		m.metadata = []byte(e.Get("metadata"))
		if json.Unmarshal(m.metadata, &metadata) != nil || metadata.Type == "" || metadata.Payload == nil {
			return failure("invalid_metadata_format")
		}
	}
	return s.createMessage(e, c, m)
}

func (s *Server) startStream(e request) response {
	c := s.conversations[e.Get("channel")]
	switch {
	case c == nil:
		return failure("channel_not_found")
	case e.Get("thread_ts") == "":
		return failure("invalid_thread_ts")
	case !c.isDirect() && e.Get("recipient_user_id") == "":
		return failure("missing_recipient_user_id")
	case !c.isDirect() && e.Get("recipient_team_id") != Team:
		return failure("missing_recipient_team_id")
	case utf16Length(e.Get("markdown_text")) > maxMarkdown:
		return failure("msg_too_long")
	}
	return s.createMessage(e, c, &message{display: display{}.withMarkdown(e.Get("markdown_text")), streaming: true})
}

// updateMessage updates one of the bot's messages. next returns the new content or an error code. It is called
// twice, because the message may change while the test holds the call.
func (s *Server) updateMessage(e request, open bool, next func(*message) (display, string)) response {
	c := s.conversations[e.Get("channel")]
	if c == nil {
		return failure("channel_not_found")
	}
	m := c.find(e.Get("ts"))
	switch {
	case m == nil:
		return failure("message_not_found")
	case m.user != BotUser:
		return failure("cant_update_message")
	}
	d, code := next(m)
	if code != "" {
		return failure(code)
	}
	return s.intercept(e, c, channeltest.Call{Bubble: m.ts, Text: d.body, Open: open}, func() response {
		d, code = next(m)
		if code != "" {
			return failure(code)
		}
		m.display, m.streaming = d, open
		s.show(c, m)
		if !open {
			s.publish(object{"type": "message", "subtype": "message_changed", "channel": c.id, "ts": s.newTS(), "message": m.toJSON(false)})
		}
		return success(object{"channel": c.id, "ts": m.ts})
	})
}

func (s *Server) deleteMessage(e request) response {
	c := s.conversations[e.Get("channel")]
	if c == nil {
		return failure("channel_not_found")
	}
	m := c.find(e.Get("ts"))
	if m == nil || m.user != BotUser {
		return failure("message_not_found")
	}
	return s.intercept(e, c, channeltest.Call{Bubble: m.ts}, func() response {
		isIt := func(other *message) bool { return other == m }
		if c.messages, m.streaming = slices.DeleteFunc(c.messages, isIt), false; m.parent != nil {
			m.parent.replies = slices.DeleteFunc(m.parent.replies, isIt)
		}
		s.Remove(c.chat, m.ts)
		return success(nil)
	})
}

func (s *Server) update(e request) response {
	return s.updateMessage(e, false, func(m *message) (display, string) {
		switch {
		case m.streaming:
			return display{}, "streaming_state_conflict"
		case utf16Length(e.Get("text")) > maxUpdateText:
			return display{}, "msg_too_long"
		}
		return e.content()
	})
}

func (e request) appended(m *message) (d display, code string) {
	d = m.withMarkdown(e.Get("markdown_text"))
	switch {
	case !m.streaming:
		return d, "message_not_in_streaming_state"
	case utf16Length(d.body) > maxMarkdown:
		return d, "msg_too_long"
	}
	return d, ""
}

func (s *Server) appendStream(e request) response {
	if e.Get("markdown_text") == "" {
		return failure("invalid_arguments")
	}
	return s.updateMessage(e, true, e.appended)
}

func (s *Server) stopStream(e request) response {
	return s.updateMessage(e, false, func(m *message) (display, string) {
		d, code := e.appended(m)
		if code != "" || !e.Has("blocks") {
			return d, code
		}
		return d.withBlocks(e.Get("blocks"))
	})
}
