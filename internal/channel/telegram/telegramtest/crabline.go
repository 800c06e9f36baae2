package telegramtest

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"testing"

	"errand/internal/channel/channeltest"
)

// Crabline is crabline's fake Telegram server.
type Crabline struct {
	// URL and Token are the channel's settings.
	URL, Token string

	server *channeltest.Crabline
	sent   map[string][]channeltest.Call // by chat
}

// StartCrabline is channeltest.StartCrabline for Telegram.
func StartCrabline(t testing.TB) *Crabline {
	t.Helper()
	server := channeltest.StartCrabline(t, "Telegram")
	return &Crabline{server.BaseURL, server.BotToken, server, map[string][]channeltest.Call{}}
}

// Say sends a message to the bot in the user's direct chat. The user id is a decimal number.
func (c *Crabline) Say(t testing.TB, user, text string) {
	t.Helper()
	quoted, _ := json.Marshal(text) // Encoding a string cannot fail.
	c.server.Inbound(fmt.Sprintf(`{"chatId": %[1]q, "fromId": %[1]q, "text": %s}`, user, quoted))
}

// WaitSent waits until the server has accepted a matching message or edit for the chat, and returns all of
// them so far. An edit is a Call with a Bubble. For a document, Text is the file name.
func (c *Crabline) WaitSent(t testing.TB, chat string, matches func(channeltest.Call) bool) []channeltest.Call {
	t.Helper()
	for !slices.ContainsFunc(c.sent[chat], matches) {
		var event struct {
			Path     string
			Accepted bool
			Body     json.RawMessage
		}
		c.server.NextEvent(&event)
		if !event.Accepted || !slices.Contains([]string{"sendMessage", "editMessageText", "sendDocument"}, path.Base(event.Path)) {
			continue
		}
		var body struct {
			params
			Document string // This is the file name.
		}
		if err := json.Unmarshal(event.Body, &body); err != nil {
			t.Fatalf("crabline recorded %s: %v", event.Body, err)
		}
		call := channeltest.Call{Chat: body.ChatID.String(), Bubble: body.MessageID.String(), Text: body.Text + body.Document}
		c.sent[call.Chat] = append(c.sent[call.Chat], call)
	}
	return c.sent[chat]
}
