package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
)

// maxRepliers is how many of the users who replied are listed on a thread's first message.
const maxRepliers = 5

type conversation struct {
	// chat is the name that tests use for the conversation.
	id, chat string
	messages []*message
}

func (c *conversation) isDirect() bool { return c.id != c.chat }

func (c *conversation) find(ts string) *message {
	if i, found := slices.BinarySearchFunc(c.messages, ts, func(m *message, ts string) int { return compareTS(m.ts, ts) }); found {
		return c.messages[i]
	}
	return nil
}

// compareTS compares two ts values.
func compareTS(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

type message struct {
	ts, thread, user, text string
	shared, sharedFrom     string // the text and the author's name of a message that it shares
	isVoice                bool
	file                   *file
	parent                 *message
	replies                []*message

	// The remaining fields are set only for the bot's messages.
	display
	metadata  json.RawMessage
	streaming bool
}

// A display is the visible content of one of the bot's messages.
type display struct {
	body      string
	buttons   []channel.Button
	triggered []string
}

// conversation returns the conversation that tests call chat, and creates it if needed.
func (s *Server) conversation(chat string) *conversation {
	id := chat
	if !strings.HasPrefix(chat, "C") {
		id = "D" + chat
	}
	if s.conversations[id] == nil {
		s.conversations[id] = &conversation{id: id, chat: chat}
	}
	return s.conversations[id]
}

func (s *Server) newTS() string {
	s.lastTS = slices.MaxFunc([]time.Time{time.Now().Truncate(time.Microsecond), s.lastTS.Add(time.Microsecond)}, time.Time.Compare)
	return fmt.Sprintf("%d.%06d", s.lastTS.Unix(), s.lastTS.Nanosecond()/1000)
}

func (s *Server) add(c *conversation, m *message) *message {
	m.ts = s.newTS()
	m.parent = c.find(m.thread)
	if m.parent != nil {
		m.parent.replies = append(m.parent.replies, m)
	}
	c.messages = append(c.messages, m)
	return m
}

// toJSON returns the message as the history methods return it.
func (m *message) toJSON(withMetadata bool) object {
	out := object{"type": "message", "ts": m.ts, "user": m.user, "team": Team, "text": m.text}
	if m.user == BotUser {
		out["bot_id"] = botID
	}
	if m.body != "" { // Slack stores Markdown as rich text
		out["blocks"] = []object{{"type": "rich_text", "elements": []object{{"type": "rich_text_section", "elements": []object{{"type": "text", "text": m.body}}}}}}
	}
	if withMetadata && m.metadata != nil {
		out["metadata"] = m.metadata
	}
	if m.file != nil {
		file := m.file.toJSON("https://files.slack.invalid")
		if m.isVoice {
			file["subtype"], file["transcription"] = "slack_audio", object{"status": "none"}
		}
		out["files"] = []object{file}
	}
	if m.shared != "" {
		out["attachments"] = []object{{"is_share": true, "is_msg_unfurl": true, "ts": "900000000.000100", "text": m.shared, "author_name": m.sharedFrom}}
	}
	if m.thread != "" {
		out["thread_ts"] = m.thread
	}
	if m.parent != nil {
		out["parent_user_id"] = m.parent.user
	}
	if n := len(m.replies); n > 0 {
		var users []string
		for _, reply := range m.replies {
			if !slices.Contains(users, reply.user) {
				users = append(users, reply.user)
			}
		}
		maps.Copy(out, object{
			"thread_ts": m.ts, "reply_count": n, "latest_reply": m.replies[n-1].ts,
			"reply_users": users[:min(len(users), maxRepliers)], "reply_users_count": len(users),
		})
	}
	return out
}

// paged returns the requested page of items.
func paged[T any](e request, name string, items []T, wire func(T) object) response {
	start, _ := strconv.Atoi(e.Get("cursor"))
	limit, _ := strconv.Atoi(cmp.Or(e.Get("limit"), "100"))
	if start < 0 || start > len(items) || limit < 1 || limit > 999 {
		return failure("invalid_arguments")
	}
	end, next, page := min(len(items), start+limit), "", []object{}
	if end < len(items) {
		next = strconv.Itoa(end)
	}
	for _, item := range items[start:end] {
		page = append(page, wire(item))
	}
	return success(object{name: page, "has_more": next != "", "response_metadata": object{"next_cursor": next}})
}

func (e request) pageOf(messages []*message) response {
	return paged(e, "messages", messages, func(m *message) object { return m.toJSON(e.Get("include_all_metadata") == "true") })
}

// excludes reports whether m is outside the requested time range.
func (e request) excludes(m *message) bool {
	oldest, latest := e.Get("oldest"), e.Get("latest")
	if m.ts == oldest || m.ts == latest {
		return e.Get("inclusive") != "true"
	}
	return compareTS(m.ts, oldest) < 0 || latest != "" && compareTS(m.ts, latest) > 0
}

func (s *Server) history(e request) response {
	c := s.conversations[e.Get("channel")]
	if c == nil {
		return failure("channel_not_found")
	}
	messages := slices.DeleteFunc(slices.Clone(c.messages), func(m *message) bool { return m.thread != "" || e.excludes(m) })
	slices.Reverse(messages)
	return e.pageOf(messages)
}

// replies always returns the thread's first message, even outside the requested time range.
func (s *Server) replies(e request) response {
	c := s.conversations[e.Get("channel")]
	if c == nil {
		return failure("channel_not_found")
	}
	parent := c.find(e.Get("ts"))
	if parent == nil {
		return failure("thread_not_found")
	}
	return e.pageOf(append([]*message{parent}, slices.DeleteFunc(slices.Clone(parent.replies), e.excludes)...))
}

func (s *Server) listConversations(e request) response {
	types := strings.Split(cmp.Or(e.Get("types"), "public_channel"), ",")
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.conversations)), func(id string) bool {
		if s.conversations[id].isDirect() {
			return !slices.Contains(types, "im")
		}
		return !slices.Contains(types, "public_channel")
	})
	return paged(e, "channels", ids, func(id string) object { return object{"id": id} })
}

func (s *Server) openConversation(e request) response {
	if _, err := strconv.ParseUint(e.Get("users"), 10, 64); err != nil {
		return failure("user_not_found")
	}
	return success(object{"channel": object{"id": s.conversation(e.Get("users")).id}})
}
