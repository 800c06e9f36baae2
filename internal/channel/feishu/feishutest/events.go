package feishutest

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
)

const (
	// quotedUser is the author of the message that a Post quotes.
	quotedUser = "1999"
	// directPrefix followed by a user's name is the id of their direct chat.
	directPrefix = "oc_with_"
	botKey       = "@_user_1"
)

// A message was written by a person or by the bot.
type message struct {
	id, sender, kind, content string
	// chat is the name that tests use for the chat. root is set for every message in a thread, including the
	// first.
	chat, root, parent string
	mentionsBot        bool
	created            time.Time
	recalled           bool

	// merged holds the messages inside a merged forward.
	merged []*message

	key  string
	file *channeltest.File
	view view
	// card is set once CardKit has an id for the message's card. sentByID means that the message was sent
	// with that id.
	card     *storedCard
	sentByID bool
}

func (s *Server) chatID(chat string) string {
	if s.groups[chat] {
		return chat
	}
	return directPrefix + chat
}

// Say implements channeltest.Platform.
func (s *Server) Say(user, text string) channeltest.Post {
	return s.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. The app can read all messages in a group. A group's id must start
// with oc_. An unknown thread is created with a first message that mentions the bot.
func (s *Server) Post(p channeltest.Post) channeltest.Post { return s.PostReply(p, "") }

// PostReply is like Post, but replies to the message with the id parent.
func (s *Server) PostReply(p channeltest.Post, parent string) channeltest.Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Chat = cmp.Or(p.Chat, p.User)
	s.groups[p.Chat] = p.Chat != p.User
	if p.Thread != "" && s.messages[p.Thread] == nil {
		s.addMessage(channeltest.Post{ID: p.Thread, User: quotedUser, Chat: p.Chat, Text: "a topic"}).mentionsBot = true
	}
	if p.Thread != "" {
		s.messages[p.Thread].root = p.Thread
	}
	if p.Quote != "" {
		parent = s.addMessage(channeltest.Post{User: quotedUser, Chat: p.Chat, Text: p.Quote, Ambient: true}).id
	}
	m := s.addMessage(p)
	m.root, m.parent, p.ID = p.Thread, cmp.Or(parent, p.Thread), m.id
	s.publishMessage(m)
	return p
}

func (s *Server) addMessage(p channeltest.Post) *message {
	m := &message{
		id: cmp.Or(p.ID, s.newID("om_")), sender: p.User, chat: p.Chat, created: time.Now(),
		mentionsBot: s.groups[p.Chat] && !p.Ambient, file: p.File,
	}
	s.messages[m.id] = m
	var line []object
	if m.mentionsBot {
		line, p.Text = []object{{"tag": "at", "user_id": botKey, "user_name": "Errand"}}, " "+p.Text
	}
	var content object
	switch {
	case p.File == nil && m.mentionsBot:
		m.kind, content = "text", object{"text": botKey + p.Text}
	case p.File == nil:
		m.kind, content = "text", object{"text": p.Text}
	case p.Spoken != "":
		m.key = s.newID("file_v3_")
		m.kind, content = "audio", object{"file_key": m.key, "duration": 2000}
	case strings.HasPrefix(p.File.MediaType, "image/"):
		m.key = s.newID("img_v3_")
		m.kind, content = "image", object{"image_key": m.key}
	default:
		m.key = s.newID("file_v3_")
		m.kind, content = "file", object{"file_key": m.key, "file_name": p.File.Name}
	}
	if p.File != nil && p.Text != "" { // only rich text has both
		content["tag"] = map[string]string{"image": "img", "file": "media"}[m.kind]
		line = append(line, object{"tag": "text", "text": p.Text, "style": []string{}})
		m.kind, content = "post", object{"title": "", "content": [][]object{line, {content}}}
	}
	m.content = encode(content)
	return m
}

// MergeForward has user forward posts to the bot as one merged message, and returns that message's id.
func (s *Server) MergeForward(user string, posts ...channeltest.Post) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.addMessage(channeltest.Post{User: user, Chat: user})
	m.kind, m.content = "merge_forward", "Merged and Forwarded Message"
	for _, p := range posts {
		m.merged = append(m.merged, s.addMessage(p))
	}
	s.publishMessage(m)
	return m.id
}

// Repeat implements channeltest.Platform.
func (s *Server) Repeat(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishMessage(s.messages[p.ID])
}

// Recall deletes a message from the platform. Tests can still see that it was shown.
func (s *Server) Recall(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages[id].recalled = true
}

// messageFields returns the message fields that events and API responses have in common.
func (s *Server) messageFields(m *message) object {
	fields := object{"message_id": m.id, "chat_id": s.chatID(m.chat), "create_time": strconv.FormatInt(m.created.UnixMilli(), 10)}
	if m.parent != "" {
		fields["root_id"], fields["parent_id"] = cmp.Or(m.root, m.parent), m.parent
	}
	if m.root != "" {
		fields["thread_id"] = "omt_" + m.root
	}
	return fields
}

func userIDs(openID string) object {
	return object{"open_id": openID, "union_id": "on_" + openID, "user_id": "u" + openID}
}

func (s *Server) envelope(kind string, event object) string {
	return encode(object{"schema": "2.0", "header": object{"event_id": s.newID("ev"), "event_type": kind, "app_id": AppID}, "event": event})
}

func (s *Server) publishMessage(m *message) {
	fields := s.messageFields(m)
	fields["message_type"], fields["content"], fields["chat_type"] = m.kind, m.content, "p2p"
	if s.groups[m.chat] {
		fields["chat_type"] = "group"
	}
	if m.mentionsBot {
		fields["mentions"] = []object{{"key": botKey, "id": userIDs(BotID), "name": "Errand"}}
	}
	sender := object{"sender_id": userIDs(m.sender), "sender_type": "user"}
	s.publish(s.envelope("im.message.receive_v1", object{"sender": sender, "message": fields}), retryDelays)
}

// Click implements channeltest.Platform. A click is never repeated.
func (s *Server) Click(user, chat string, bubble channeltest.Bubble, label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.messages[bubble.ID].view.values[label]
	if !ok {
		panic("the bubble has no button " + label)
	}
	s.publish(s.envelope("card.action.trigger", object{
		"operator": userIDs(user), "token": s.newID("c-"), "host": "im_message",
		"action":  object{"tag": "button", "value": value},
		"context": object{"open_message_id": bubble.ID, "open_chat_id": s.chatID(chat)},
	}), nil)
}
