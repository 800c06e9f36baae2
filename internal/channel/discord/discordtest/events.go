package discordtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const (
	// quotedUser is the author of the message that a Post quotes.
	quotedUser   = "9009"
	clickTimeout = 3 * time.Second
)

// Say implements channeltest.Platform.
func (s *Server) Say(user, text string) channeltest.Post {
	return s.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. A message that is posted while the bot has no session is only in
// history. In a group, the bot sees a Quote only if it has the message content intent.
func (s *Server) Post(p channeltest.Post) channeltest.Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Chat = cmp.Or(p.Chat, p.User)
	r := s.findOrAddChannel(p.Chat, p.Thread)
	m := &message{Author: person(p.User), Content: p.Text}
	if r.GuildID != "" && !p.Ambient {
		m.Content, m.Mentions = strings.TrimSpace("<@"+Bot+"> "+p.Text), []user{botUser}
	}
	for _, role := range []string{TeamRole, BotRole} {
		if r.GuildID != "" && strings.Contains(p.Text, "<@&"+role+">") {
			m.Roles = append(m.Roles, role)
		}
	}
	if p.Quote != "" {
		m.RepliesTo = &message{ID: s.newID(), ChannelID: r.ID, Author: person(quotedUser), Content: p.Quote, channel: r}
	}
	if p.File != nil {
		m.file = s.storeFile(*p.File)
	}
	if p.Spoken != "" {
		m.Flags = 1 << 13
	}
	if p.ForwardedFrom != "" {
		m.Forwards = make([]snapshot, 1)
		m.Forwards[0].Message.Content, m.Content = p.Text, ""
	}
	p.ID = s.add(r, m).ID
	return p
}

// Edit implements channeltest.Editor.
func (s *Server) Edit(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.messages[p.ID]
	m.Content, m.Edited = p.Text, new(time.Now())
	if len(m.Mentions) > 0 {
		m.Content = "<@" + Bot + "> " + p.Text
	}
	s.publishMessage("MESSAGE_UPDATE", m)
}

// Reply posts a user's reply to one of the bot's messages. mention says whether the reply mentions the bot,
// as it does by default in Discord.
func (s *Server) Reply(from string, bubble channeltest.Bubble, text string, mention bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := &message{Author: person(from), Content: text, RepliesTo: s.messages[bubble.ID]}
	if mention {
		m.Mentions = []user{botUser}
	}
	s.add(m.RepliesTo.channel, m)
}

// Repeat implements channeltest.Platform.
func (s *Server) Repeat(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishMessage("MESSAGE_CREATE", s.messages[p.ID])
}

type interaction struct {
	ID        string       `json:"id"`
	Type      int          `json:"type"`
	AppID     string       `json:"application_id"`
	Token     string       `json:"token"`
	GuildID   string       `json:"guild_id,omitempty"`
	ChannelID string       `json:"channel_id"`
	Channel   *chatChannel `json:"channel"`
	User      *user        `json:"user,omitempty"`
	Member    *member      `json:"member,omitempty"`
	Data      struct {
		CustomID string        `json:"custom_id,omitempty"`
		Type     int           `json:"component_type,omitempty"`
		ID       string        `json:"id,omitempty"`
		Name     string        `json:"name,omitempty"`
		Options  []optionValue `json:"options,omitempty"`
	} `json:"data"`
	Message *message `json:"message,omitempty"`

	at       time.Time
	answered bool
}

type member struct {
	User user `json:"user"`
}

// Click implements channeltest.Platform. Clicks do not appear in history.
func (s *Server) Click(from, _ string, bubble channeltest.Bubble, label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(bubble.Buttons, func(b channel.Button) bool { return b.Label == label })
	if i < 0 {
		panic(fmt.Sprintf("discordtest: %s has no button %q", bubble, label))
	}
	clicked := &interaction{Type: 3, Message: s.messages[bubble.ID]}
	clicked.Data.CustomID, clicked.Data.Type = bubble.Buttons[i].Value, 2
	s.interact(from, clicked.Message.channel, clicked)
}

func (s *Server) interact(from string, in *chatChannel, i *interaction) {
	i.ID, i.GuildID, i.ChannelID, i.Channel, i.at = s.newID(), in.GuildID, in.ID, in, time.Now()
	i.AppID, i.Token = applicationID, "click-token-"+i.ID
	if i.GuildID == "" {
		i.User = new(person(from))
	} else {
		i.Member = &member{person(from)}
	}
	s.clicks[i.ID] = i
	if !s.options.HasInteractionsURL {
		s.dispatch("INTERACTION_CREATE", 0, func(*session) any { return i })
	}
}

// AcknowledgedClicks returns how many clicks and commands the bot acknowledged in time.
func (s *Server) AcknowledgedClicks() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, clicked := range s.clicks {
		if clicked.answered {
			n++
		}
	}
	return n
}

func (s *Server) answerClick(e request) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	var params struct {
		Type int
		Data struct{ Content string }
	}
	switch clicked := s.clicks[e.PathValue("id")]; {
	case clicked == nil || clicked.Token != e.PathValue("token") || time.Since(clicked.at) > clickTimeout:
		return fail(http.StatusNotFound, 10062, "Unknown interaction")
	case clicked.answered:
		return fail(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	case !e.decode(&params), clicked.Type == 3 && params.Type != 6, clicked.Type == 2 && (params.Type != 4 || params.Data.Content == ""):
		return invalidForm
	default:
		clicked.answered = true
		return response{status: http.StatusNoContent}
	}
}
