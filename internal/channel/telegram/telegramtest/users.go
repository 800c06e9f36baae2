package telegramtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// Group implements channeltest.Platform.
func (*Server) Group() string { return "-2002" }

// Say implements channeltest.Platform.
func (s *Server) Say(user, text string) channeltest.Post {
	return s.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. A Thread is a forum topic.
func (s *Server) Post(p channeltest.Post) channeltest.Post { return s.PostInAlbum("", p) }

// PostInAlbum sends p to the bot as a part of the album with that id.
func (s *Server) PostInAlbum(album string, p channeltest.Post) channeltest.Post {
	p.Chat = cmp.Or(p.Chat, p.User)
	s.mu.Lock()
	if s.chats[p.Chat] == nil {
		s.chats[p.Chat] = &chat{group: p.Chat != p.User, sent: map[string]string{}}
	}
	p.ID = s.chats[p.Chat].newID()
	s.mu.Unlock()
	s.enqueue(update{Message: s.encode(album, p, false)})
	return p
}

// Repeat implements channeltest.Platform.
func (s *Server) Repeat(p channeltest.Post) { s.enqueue(update{Message: s.encode("", p, false)}) }

// Edit implements channeltest.Editor.
func (s *Server) Edit(p channeltest.Post) { s.enqueue(update{Edited: s.encode("", p, true)}) }

// Upgrade turns a group into a supergroup with a new id.
func (s *Server) Upgrade(group, supergroup string) {
	s.mu.Lock()
	s.chats[group].supergroup, s.chats[supergroup] = supergroup, &chat{group: true, sent: map[string]string{}}
	s.mu.Unlock()
	s.Inject(fmt.Sprintf(`{"message_id":9000,"from":{"id":1},"chat":{"id":%s,"type":"group"},"migrate_to_chat_id":%s}`, group, supergroup))
}

func (s *Server) encode(album string, p channeltest.Post, edited bool) json.RawMessage {
	group := p.Chat != p.User
	m := newMessage(p.ID, p.Chat, group)
	m.From.ID, m.ThreadID, m.InTopic, m.Album = json.Number(p.User), json.Number(p.Thread), p.Thread != "", album
	m.From.Name = channeltest.NameOf(p.User)
	if edited {
		m.EditDate = m.Date
	}
	if p.ForwardedFrom != "" {
		m.Origin = &origin{"user", userOrChat{ID: json.Number(p.ForwardedFrom), Name: channeltest.NameOf(p.ForwardedFrom)}}
	}
	switch {
	case p.Quote != "":
		m.RepliedTo = &message{ID: "900000", Date: m.Date, Chat: m.Chat, From: userOrChat{ID: "900001"}, Text: p.Quote}
	case m.InTopic:
		m.RepliedTo = &message{ID: m.ThreadID, Date: m.Date, Chat: m.Chat, From: bot, OpensTopic: &struct{}{}}
	}
	if text, entities := formatText(p.Text, group && !p.Ambient); p.File == nil {
		m.Text, m.Entities = text, entities
	} else {
		m.Caption, m.CaptionEntities = text, entities
		s.attach(&m, p.File)
	}
	if p.Spoken != "" {
		m.Voice, m.Document = m.Document, nil
		m.Voice.Name = ""
	}
	data, err := json.Marshal(m)
	if err != nil {
		panic("telegramtest: users, chats and threads must be numbers: " + err.Error())
	}
	return data
}

var command = regexp.MustCompile(`^(/\w+(?:@\w+)?)(?:\s|$)`)

// formatText returns the text and entities as a Telegram app sends them. With named set, the bot's name
// follows the command, or precedes the text if there is no command.
func formatText(text string, named bool) (string, []entity) {
	name := ""
	if named {
		name = "@" + Username
	}
	switch match := command.FindStringSubmatch(text); {
	case match != nil:
		return match[1] + name + text[len(match[1]):], []entity{{Type: "bot_command", Length: len(match[1] + name)}}
	case !named:
		return text, nil
	case text != "":
		text = " " + text
	}
	return name + text, []entity{{Type: "mention", Length: len(name)}}
}

func (c *chat) newID() string {
	c.lastID++
	return strconv.Itoa(c.lastID)
}

func newMessage(id, chat string, group bool) message {
	m := message{ID: json.Number(id), Date: time.Now().Unix(), Chat: userOrChat{ID: json.Number(chat), Type: "private"}}
	if group {
		m.Chat.Type = "supergroup"
	}
	return m
}

// Click implements channeltest.Platform.
func (s *Server) Click(user, chat string, bubble channeltest.Bubble, label string) {
	i := slices.IndexFunc(bubble.Buttons, func(b channel.Button) bool { return b.Label == label })
	if i < 0 {
		panic("telegramtest: the bubble has no button " + strconv.Quote(label))
	}
	s.mu.Lock()
	id, m := strconv.Itoa(4_000_000+len(s.clicks)), newMessage(bubble.ID, chat, s.chats[chat].group)
	s.clicks[id] = false
	s.mu.Unlock()
	m.From, m.Text, m.ThreadID, m.InTopic = bot, bubble.Text, json.Number(bubble.Thread), bubble.Thread != ""
	s.enqueue(update{Click: &click{ID: id, From: userOrChat{ID: json.Number(user)}, Message: m, Value: bubble.Buttons[i].Value, at: time.Now()}})
}

// Unanswered returns the number of clicks that the bot has not answered.
func (s *Server) Unanswered() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, answered := range s.clicks {
		if !answered {
			n++
		}
	}
	return n
}

func (s *Server) answerClick(id string) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered, known := s.clicks[id]; answered || !known {
		return badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	s.clicks[id] = true
	return succeed(true)
}
