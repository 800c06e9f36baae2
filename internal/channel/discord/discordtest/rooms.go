package discordtest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// The channel types.
const (
	textRoom   = 0
	directRoom = 1
	threadRoom = 11
)

// A room is a Discord channel: a server's channel, a thread or a direct chat.
type room struct {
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

// room returns the channel for a chat and thread, and creates it if needed.
func (s *Server) room(chat, thread string) *room {
	var r *room
	switch {
	case s.directs[chat] != nil:
		return s.directs[chat]
	case isPerson(chat):
		r = &room{ID: s.newID(), Type: directRoom, chat: chat}
		s.directs[chat] = r
	case s.rooms[cmp.Or(thread, chat)] != nil:
		return s.rooms[cmp.Or(thread, chat)]
	case thread != "":
		r = &room{ID: thread, Type: threadRoom, GuildID: guildID, Parent: s.room(chat, "").ID, chat: chat, thread: thread}
	default:
		r = &room{ID: chat, Type: textRoom, GuildID: guildID, Parent: categoryID, chat: chat}
	}
	s.rooms[r.ID] = r
	return r
}

// add appends a new message to a channel, and sends its event to each session.
func (s *Server) add(r *room, m *message) *message {
	m.ID, m.RoomID, m.Time, m.room = s.newID(), r.ID, time.Now(), r
	if m.RepliesTo != nil {
		m.Type = 19
	}
	s.messages[m.ID], r.history = m, append(r.history, m)
	s.announce("MESSAGE_CREATE", m)
	return m
}

func (s *Server) announce(event string, m *message) {
	intent := directMessages
	if m.room.GuildID != "" {
		intent = guildMessages
	}
	s.dispatch(event, intent, func(to *session) any {
		view := m.view(to.origin, to.intents&messageContent != 0)
		view.GuildID = m.room.GuildID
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
	case !privileged && m.room.GuildID != "" && m.Author != botUser && !slices.Contains(m.Mentions, botUser):
		view.Content = ""
	case m.file != nil:
		view.Attachments = []attachment{m.file.describe(origin)}
	}
	return &view
}

func (s *Server) inRoom(handle func(exchange, *room) answer) func(exchange) answer {
	return func(e exchange) answer {
		s.mu.Lock()
		r := s.rooms[e.PathValue("room")]
		s.mu.Unlock()
		if _, err := strconv.ParseUint(e.PathValue("room"), 10, 63); err != nil {
			return invalidForm
		}
		if r == nil {
			return unknownRoom
		}
		return handle(e, r)
	}
}

func (s *Server) getRoom(_ exchange, r *room) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return succeed(r)
}

func (s *Server) openDirect(e exchange) answer {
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
	return succeed(s.room(params.Recipient, ""))
}

// getHistory returns the first page of messages after an id, newest first.
func (s *Server) getHistory(e exchange, r *room) answer {
	after, badAfter := strconv.ParseUint(e.FormValue("after"), 10, 63)
	limit, badLimit := strconv.Atoi(cmp.Or(e.FormValue("limit"), "50"))
	if badAfter != nil || badLimit != nil || limit < 1 || limit > 100 {
		return invalidForm
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	page := []*message{}
	for _, m := range r.history {
		if id, _ := strconv.ParseUint(m.ID, 10, 64); id > after && len(page) < limit && s.mayLookBack(r) {
			page = append(page, m.view(origin(e.Request), !s.rules.NoContent))
		}
	}
	slices.Reverse(page)
	return succeed(page)
}

func (s *Server) getMessage(e exchange, r *room) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.messages[e.PathValue("message")]
	switch {
	case !s.mayLookBack(r):
		return fail(http.StatusForbidden, 50001, "Missing Access")
	case m == nil || m.room != r:
		return unknownMessage
	}
	return succeed(m.view(origin(e.Request), !s.rules.NoContent))
}

func (s *Server) mayLookBack(r *room) bool { return !s.rules.NoHistory || r.GuildID == "" }

// Delete removes a message, as a moderator would. Tests can still see that it was shown.
func (s *Server) Delete(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.messages[id].room
	r.history = slices.DeleteFunc(r.history, func(m *message) bool { return m.ID == id })
	delete(s.messages, id)
}
