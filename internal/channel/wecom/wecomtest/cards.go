package wecomtest

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const (
	// cardPrefix followed by a card's task_id is the ID of the card's message.
	cardPrefix   = "card/"
	clickTimeout = 5 * time.Second
)

var taskID = regexp.MustCompile(`^[\w@-]{1,128}$`)

type card struct {
	Type      string `json:"card_type"`
	MainTitle struct {
		Title string `json:"title"`
	} `json:"main_title"`
	Subtitle string `json:"sub_title_text"`
	Buttons  []struct {
		Text string `json:"text"`
		Key  string `json:"key"`
	} `json:"button_list"`
	TaskID string `json:"task_id"`
}

// display validates the card and returns what it shows. Texts are cut at the lengths that WeCom advises.
func (c card) display() (channeltest.Frame, result) {
	cut := func(s string, n int) string { return string([]rune(s)[:min(n, len([]rune(s)))]) }
	frame := channeltest.Frame{Text: strings.Trim(cut(c.MainTitle.Title, 26)+"\n"+cut(c.Subtitle, 112), "\n")}
	keys := map[string]bool{"": true}
	for _, b := range c.Buttons {
		if b.Text == "" || keys[b.Key] || len(b.Key) > 1024 {
			return frame, badParameter
		}
		keys[b.Key], frame.Buttons = true, append(frame.Buttons, channel.Button{Label: b.Text, Value: b.Key})
	}
	switch {
	case c.Type != "button_interaction" || frame.Text == "" || len(c.Buttons) == 0 || len(c.Buttons) > 6:
		return frame, badParameter
	case !taskID.MatchString(c.TaskID):
		return frame, duplicateTask
	}
	return frame, success
}

type pendingClick struct {
	chat, task string
	at         time.Time
}

// clickEvent returns the event for a click on the button with this label. It panics if there is no such button.
func (s *baseServer) clickEvent(user, chat string, bubble channeltest.Bubble, label string) body {
	i := slices.IndexFunc(bubble.Buttons, func(b channel.Button) bool { return b.Label == label })
	if i < 0 {
		panic("wecomtest: the bubble " + bubble.String() + " has no button " + label)
	}
	b := newBody(s.newID("click"), user, chat)
	b.MsgType, b.Event.Type = "event", "template_card_event"
	b.Event.Click = click{"button_interaction", bubble.Buttons[i].Value, strings.TrimPrefix(bubble.ID, cardPrefix)}
	return b
}

// Click implements channeltest.Platform. A click is lost if no bot is subscribed. The bot's response adds a
// frame to the card's message, and is not reported as a Call.
func (s *Server) Click(user, chat string, bubble channeltest.Bubble, label string) {
	event, reqID := s.clickEvent(user, chat, bubble, label), s.newID("event")
	s.mu.Lock()
	c := s.subscriber
	s.clicks[reqID] = pendingClick{chat, event.Event.Click.TaskID, time.Now()}
	s.mu.Unlock()
	if c != nil && !s.Muted() {
		c.write(serverFrame{"aibot_event_callback", headers{reqID}, event})
	}
}

func (s *Server) updateCard(req request) result {
	s.mu.Lock()
	origin, found := s.clicks[req.Headers.ReqID]
	delete(s.clicks, req.Headers.ReqID)
	s.mu.Unlock()
	frame, res := req.Body.Card.display()
	switch {
	case !found:
		return requestUnknown
	case time.Since(origin.at) > clickTimeout:
		return requestExpired
	case origin.task != req.Body.Card.TaskID:
		return badParameter
	case res == success:
		s.Show(origin.chat, channeltest.Bubble{ID: cardPrefix + origin.task}, frame)
	}
	return res
}
