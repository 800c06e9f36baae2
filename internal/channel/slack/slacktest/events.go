package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Say implements channeltest.Platform.
func (s *Server) Say(user, text string) channeltest.Post {
	return s.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. A Quote becomes a shared message with no author. Thread is the id of
// an earlier message. An unknown id also makes a thread, but its first message is not in history.
func (s *Server) Post(p channeltest.Post) channeltest.Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Chat = cmp.Or(p.Chat, p.User)
	c := s.conversation(p.Chat)
	m := &message{thread: p.Thread, user: p.User, text: escaper.Replace(p.Text), shared: escaper.Replace(p.Quote)}
	if m.isVoice = p.Spoken != ""; p.ForwardedFrom != "" {
		m.text, m.shared, m.sharedFrom = "", m.text, channeltest.NameOf(p.ForwardedFrom)
	}
	if !c.isDirect() && !p.Ambient {
		m.text = strings.TrimSpace("<@" + BotUser + "> " + m.text)
	}
	if p.File != nil {
		m.file = s.newFile(*p.File)
	}
	p.ID = s.add(c, m).ts
	s.publishMessage(c, m)
	return p
}

// Edit implements channeltest.Editor. A second event follows, as it does when Slack adds a link's preview.
func (s *Server) Edit(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.conversation(p.Chat)
	m := c.find(p.ID)
	before := m.toJSON(false)
	if m.text = escaper.Replace(p.Text); !c.isDirect() && !p.Ambient {
		m.text = "<@" + BotUser + "> " + m.text
	}
	after := m.toJSON(false)
	after["edited"] = object{"user": m.user, "ts": s.newTS()}
	for _, previous := range []object{before, after} {
		s.publish(object{"type": "message", "subtype": "message_changed", "channel": c.id, "ts": s.newTS(), "message": after, "previous_message": previous})
	}
}

// Repeat implements channeltest.Platform.
func (s *Server) Repeat(p channeltest.Post) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.conversation(p.Chat)
	s.publishMessage(c, c.find(p.ID))
}

// publishMessage sends a message's events. A mention of the bot in a channel causes two events.
func (s *Server) publishMessage(c *conversation, m *message) {
	event := m.toJSON(false)
	event["channel"], event["event_ts"] = c.id, m.ts
	if !c.isDirect() && strings.Contains(m.text, "<@"+BotUser+">") {
		mention := maps.Clone(event)
		mention["type"] = "app_mention"
		s.publish(mention)
	}
	if m.file != nil {
		event["subtype"] = "file_share"
	}
	s.publish(event)
}

func (s *Server) publish(event object) {
	s.deliver(&delivery{kind: "events_api", payload: object{"type": "event_callback", "team_id": Team, "event_id": s.newID("Ev"), "event": event}})
}

// Click implements channeltest.Platform. Slack does not retry a click.
func (s *Server) Click(user, chat string, bubble channeltest.Bubble, label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(bubble.Buttons, func(b channel.Button) bool { return b.Label == label })
	if i < 0 {
		panic(fmt.Sprintf("slacktest: %s has no button %q", bubble, label))
	}
	c := s.conversation(chat)
	s.deliver(&delivery{kind: "interactive", payload: object{
		"type": "block_actions", "user": object{"id": user, "team_id": Team}, "team": object{"id": Team},
		"channel": object{"id": c.id}, "message": c.find(bubble.ID).toJSON(false),
		"actions": []object{{"type": "button", "value": bubble.Buttons[i].Value, "action_ts": s.newTS()}},
	}})
}

// Deliver sends an envelope of any type, such as slash_commands, with a payload in JSON.
func (s *Server) Deliver(kind, payload string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deliver(&delivery{kind: kind, payload: json.RawMessage(payload)})
}
