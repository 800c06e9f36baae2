package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/text/i18n"
)

// Alice and Bob are allowed on every channel, and the outsider on none.
const userAlice, userBob, userOutsider = "1001", "1002", "6666"

var english = i18n.For("en")

// acpEntry is an agent that plays the directives in its prompts.
func acpEntry(keys string, options ...acptest.Option) string {
	return fmt.Sprintf("{kind: acp, command: %s, env: {GORACE: atexit_sleep_ms=0}, handshake_timeout: %s, %s}",
		inline(acptest.Command(options...)), patience, keys)
}

func modelEntry(model *openaitest.Server, keys string) string {
	return fmt.Sprintf("{kind: openai, url: %q, model: %s, key: %s, %s}", model.URL, openaitest.Model, openaitest.Key, keys)
}

// oneAgent is the part of a config that has one agent, named bot.
func oneAgent(entry string) string { return "agents:\n  bot: " + entry + "\n" }

// A chatPlatform is a fake, and the keys that lead a channel to it.
type chatPlatform struct {
	channeltest.Platform
	t    testing.TB
	keys string
}

func fakeTelegram(t *testing.T) chatPlatform {
	fake := telegramtest.New()
	return chatPlatform{fake, t, telegramKeys("http://" + channeltest.Serve(t, fake))}
}

func fakeWeCom(t *testing.T) chatPlatform { return fakeWeComWith(t, wecomtest.Options{}) }

func forgetfulWeCom(t *testing.T) chatPlatform {
	return fakeWeComWith(t, wecomtest.Options{RejectOldRequests: true})
}

func fakeWeComWith(t *testing.T, options wecomtest.Options) chatPlatform {
	fake := wecomtest.New(options)
	return chatPlatform{fake, t, weComKeys("ws://" + channeltest.Serve(t, fake))}
}

func telegramKeys(url string) string {
	return fmt.Sprintf("kind: telegram, token: %q, url: %q", telegramtest.Token, url)
}

func weComKeys(url string) string {
	return fmt.Sprintf("kind: wecom, bot_id: %s, secret: %s, url: %q", wecomtest.BotID, wecomtest.Secret, url)
}

// onEachPlatform runs test once for each kind of channel.
func onEachPlatform(t *testing.T, test func(*testing.T, chatPlatform)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) chatPlatform{"telegram": fakeTelegram, "wecom": fakeWeCom} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func (p chatPlatform) entry(keys string) string {
	return fmt.Sprintf("{%s, allow: [%s, %s], send_rate: unlimited, %s}", p.keys, userAlice, userBob, keys)
}

// channel is the part of a config that has one channel, named chat.
func (p chatPlatform) channel(keys string) string {
	return "channels:\n  chat: " + p.entry(keys) + "\n"
}

// shows waits for a finished bubble that has text in it, and returns the chat.
func (p chatPlatform) shows(chat, text string) []channeltest.Bubble {
	p.t.Helper()
	return p.Wait(p.t, chat, func(bubbles []channeltest.Bubble) bool {
		return slices.ContainsFunc(bubbles, func(b channeltest.Bubble) bool { return !b.Open && strings.Contains(b.Text, text) })
	})
}

// drafts waits for any bubble that has text in it.
func (p chatPlatform) drafts(chat, text string) {
	p.t.Helper()
	p.Wait(p.t, chat, func(bubbles []channeltest.Bubble) bool { return len(bubblesWith(bubbles, text)) > 0 })
}

// wantChat fails the test unless a chat has these bubbles and no others, all finished.
func (p chatPlatform) wantChat(chat string, texts ...string) {
	p.t.Helper()
	bubbles := p.Bubbles(chat)
	if !slices.EqualFunc(bubbles, texts, func(b channeltest.Bubble, text string) bool { return !b.Open && b.Text == text }) {
		p.t.Errorf("chat %s shows %s, want %q", chat, bubbles, texts)
	}
}

func bubblesWith(bubbles []channeltest.Bubble, text string) []channeltest.Bubble {
	return slices.DeleteFunc(slices.Clone(bubbles), func(b channeltest.Bubble) bool { return !strings.Contains(b.Text, text) })
}
