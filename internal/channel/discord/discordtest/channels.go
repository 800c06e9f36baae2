package discordtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// The channel types.
const (
	textChannel   = 0
	directChannel = 1
	threadChannel = 11
)

// A chatChannel is a Discord channel: a server's channel, a thread or a direct chat.
type chatChannel struct {
	ID      string `json:"id"`
	Type    int    `json:"type"`
	GuildID string `json:"guild_id,omitempty"`
	Parent  string `json:"parent_id,omitempty"`

	chat, thread string // the names that tests use
	history      []*message
}

func isPerson(id string) bool {
	n, err := strconv.ParseUint(id, 10, 64)
	return err == nil && n < 1e9
}

// findOrAddChannel returns the channel for a chat and thread, and creates it if needed.
func (s *Server) findOrAddChannel(chat, thread string) *chatChannel {
	var r *chatChannel
	switch {
	case s.directs[chat] != nil:
		return s.directs[chat]
	case isPerson(chat):
		r = &chatChannel{ID: s.newID(), Type: directChannel, chat: chat}
		s.directs[chat] = r
	case s.channels[cmp.Or(thread, chat)] != nil:
		return s.channels[cmp.Or(thread, chat)]
	case thread != "":
		r = &chatChannel{ID: thread, Type: threadChannel, GuildID: guildID, Parent: s.findOrAddChannel(chat, "").ID, chat: chat, thread: thread}
	default:
		r = &chatChannel{ID: chat, Type: textChannel, GuildID: guildID, Parent: categoryID, chat: chat}
	}
	s.channels[r.ID] = r
	return r
}

// add appends a new message to a channel, and sends its event to each session.
func (s *Server) add(r *chatChannel, m *message) *message {
	m.ID, m.ChannelID, m.Time, m.channel = s.newID(), r.ID, time.Now(), r
	if m.RepliesTo != nil {
		m.Type = 19
	}
	s.messages[m.ID], r.history = m, append(r.history, m)
	s.publishMessage("MESSAGE_CREATE", m)
	return m
}

func (s *Server) publishMessage(event string, m *message) {
	intent := directMessages
	if m.channel.GuildID != "" {
		intent = guildMessages
	}
	s.dispatch(event, intent, func(to *session) any {
		view := m.view(to.origin, to.intents&messageContent != 0)
		view.GuildID = m.channel.GuildID
		return view
	})
}

// view returns a message as the bot sees it. Without the privileged intent, the bot does not see the content
// of messages that do not involve it, even when they are quoted.
func (m *message) view(origin string, privileged bool) *message {
	view := *m
	if m.RepliesTo != nil {
		view.RepliesTo = m.RepliesTo.view(origin, privileged)
	}
	switch {
	case !privileged && m.channel.GuildID != "" && m.Author != botUser && !slices.Contains(m.Mentions, botUser):
		view.Content = ""
	case m.file != nil:
		view.Attachments = []attachment{m.file.toAttachment(origin)}
	}
	return &view
}

func (s *Server) withChannel(handle func(request, *chatChannel) response) func(request) response {
	return func(e request) response {
		s.mu.Lock()
		r := s.channels[e.PathValue("room")]
		s.mu.Unlock()
		if _, err := strconv.ParseUint(e.PathValue("room"), 10, 63); err != nil {
			return invalidForm
		}
		if r == nil {
			return unknownChannel
		}
		return handle(e, r)
	}
}

func (s *Server) getChannel(_ request, r *chatChannel) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	return succeed(r)
}

func (s *Server) openDirect(e request) response {
	var params struct {
		Recipient string `json:"recipient_id"`
	}
	if !e.decode(&params) {
		return invalidForm
	}
	if !isPerson(params.Recipient) {
		return fail(http.StatusBadRequest, 50033, "Invalid Recipient(s)")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return succeed(s.findOrAddChannel(params.Recipient, ""))
}

// getHistory returns the first page of messages after an id, newest first.
func (s *Server) getHistory(e request, r *chatChannel) response {
	after, badAfter := strconv.ParseUint(e.FormValue("after"), 10, 63)
	limit, badLimit := strconv.Atoi(cmp.Or(e.FormValue("limit"), "50"))
	if badAfter != nil || badLimit != nil || limit < 1 || limit > 100 {
		return invalidForm
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	page := []*message{}
	for _, m := range r.history {
		if id, _ := strconv.ParseUint(m.ID, 10, 64); id > after && len(page) < limit && s.canReadHistory(r) {
			page = append(page, m.view(origin(e.Request), !s.options.NoContentIntent))
		}
	}
	slices.Reverse(page)
	return succeed(page)
}

func (s *Server) getMessage(e request, r *chatChannel) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.messages[e.PathValue("message")]
	switch {
	case !s.canReadHistory(r):
		return fail(http.StatusForbidden, 50001, "Missing Access")
	case m == nil || m.channel != r:
		return unknownMessage
	}
	return succeed(m.view(origin(e.Request), !s.options.NoContentIntent))
}

func (s *Server) canReadHistory(r *chatChannel) bool { return !s.options.NoHistory || r.GuildID == "" }

// Delete removes a message, as a moderator would. Tests can still see that it was shown.
func (s *Server) Delete(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.messages[id].channel
	r.history = slices.DeleteFunc(r.history, func(m *message) bool { return m.ID == id })
	delete(s.messages, id)
}

func getRoles(e request) response {
	if e.PathValue("guild") != guildID {
		return fail(http.StatusNotFound, 10004, "Unknown Guild")
	}
	return succeed(json.RawMessage(`[{"id":"` + TeamRole + `","managed":false},{"id":"` + BotRole + `","managed":true,"tags":{"bot_id":"` + Bot + `"}}]`))
}
