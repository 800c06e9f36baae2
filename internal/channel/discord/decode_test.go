package discord

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/test/testkit/memnet"
)

func TestTrustedAddresses(t *testing.T) {
	t.Parallel()
	a := apiClient{baseURL: "https://own.test:8443"}
	for address, want := range map[string]bool{
		"wss://own.test:8443/gateway":     true,
		"wss://gateway.vendor.test":       true,
		"https://vendor.test/file":        true,
		"ws://own.test:8443":              false,
		"wss://own.test":                  false,
		"ws://gateway.vendor.test":        false,
		"wss://notvendor.test":            false,
		"wss://vendor.test.other.test":    false,
		"wss://vendor.test@other.test":    false,
		"https://other.test/.vendor.test": false,
		"":                                false,
	} {
		if got := a.isTrustedURL(address, "vendor.test"); got != want {
			t.Errorf("trusts(%q) = %t", address, got)
		}
	}
}

// FuzzEvent checks that every message that reaches the inbox has a sender and an address for the answer.
func FuzzEvent(f *testing.F) {
	f.Add(`{"id":"1","channel_id":"2","author":{"id":"3"},"content":"<@4> <:a:5>","mentions":[{"id":"4","username":"x"}]}`)
	f.Add(`{"id":"1","channel_id":"2","guild_id":"3","channel_type":11,"author":{"id":"3"},"type":19,"content":"x",` +
		`"referenced_message":{"author":{"id":"` + discordtest.Bot + `"},"content":"\\*","attachments":[{"id":"6","filename":"a.b","title":"c","url":"d"}]}}`)
	f.Add(`{"id":"1","type":3,"channel_id":"2","guild_id":"3","channel":{"type":11,"parent_id":"4"},"member":{"user":{"id":"5"}},"data":{"custom_id":"x"}}`)
	f.Fuzz(func(t *testing.T, data string) {
		c := New(Settings{Token: discordtest.Token, URL: "http://discord.test"}, memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"code":10003,"message":"Unknown Channel"}`, http.StatusNotFound)
		})), slog.New(slog.DiscardHandler))
		inbox := &collector{}
		l := &listener{Channel: c, inbox: inbox}
		events := []frame{{Type: "MESSAGE_CREATE", Seq: 1, Data: []byte(data)}, {Type: "INTERACTION_CREATE", Seq: 2, Data: []byte(data)}}
		if err := l.handleEvents(t.Context(), events, func(*interaction) {}); err != nil || l.bookmark.Session.Seq != 2 {
			t.Fatalf("the listener stuck at %d: %v", l.bookmark.Session.Seq, err)
		}
		for _, m := range inbox.messages {
			if _, err := c.resolveChannel(t.Context(), m.ReplyTo); err != nil || parseSnowflake(m.ID) == 0 || parseSnowflake(m.Sender) == 0 {
				t.Fatalf("got %+v: %v", m, err)
			}
		}
		if err := json.Unmarshal([]byte(channel.EncodeJSON(l.bookmark)), new(bookmark)); err != nil {
			t.Fatalf("the bookmark cannot be read back: %v", err)
		}
	})
}

type collector struct {
	channel.Inbox
	messages []channel.Message
}

func (c *collector) Receive(_ context.Context, messages []channel.Message) error {
	c.messages = append(c.messages, messages...)
	return nil
}

func (*collector) SetBookmark(string) error { return nil }
