package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/text/i18n"
)

// Every channel allows Alice and Bob. No channel allows the outsider.
const userAlice, userBob, userOutsider = "1001", "1002", "6666"

var english = i18n.For("en")

// A chatPlatform is a fake platform, with the config keys that connect a channel to it.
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

func fakeWeComRejectingOldRequests(t *testing.T) chatPlatform {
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

// onTelegramAndWeCom runs test on Telegram and on WeCom.
func onTelegramAndWeCom(t *testing.T, test func(*testing.T, chatPlatform)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) chatPlatform{"telegram": fakeTelegram, "wecom": fakeWeCom} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func (p chatPlatform) channelEntry(keys string) string {
	return fmt.Sprintf("{%s, allow: [%s, %s], send_rate: unlimited, %s}", p.keys, userAlice, userBob, keys)
}

// channelConfig returns a channels section with one channel, named chat.
func (p chatPlatform) channelConfig(keys string) string {
	return "channels:\n  chat: " + p.channelEntry(keys) + "\n"
}

// awaitText waits for a finished bubble that contains text, and returns all bubbles of the chat.
func (p chatPlatform) awaitText(chat, text string) []channeltest.Bubble {
	p.t.Helper()
	return p.Wait(p.t, chat, func(bubbles []channeltest.Bubble) bool {
		return slices.ContainsFunc(bubbles, func(b channeltest.Bubble) bool { return isFinished(b) && strings.Contains(b.Text, text) })
	})
}

// isFinished reports whether a bubble is closed, and shows more than the first words with which it notifies.
func isFinished(b channeltest.Bubble) bool {
	return !b.Open && (len(b.Frames) > 1 || !strings.HasSuffix(b.Text, " …"))
}

// awaitDraft waits for a bubble that contains text, whether the bubble is finished or not.
func (p chatPlatform) awaitDraft(chat, text string) {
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

func fakeStarter[Fake channeltest.Platform](create func() Fake, keys func(hostPort string) string) func(*testing.T) chatPlatform {
	return func(t *testing.T) chatPlatform {
		fake := create()
		return chatPlatform{fake, t, keys(channeltest.Serve(t, fake))}
	}
}

func fakeWeComCallback(t *testing.T) chatPlatform {
	fake := wecomtest.NewCallbackServer("")
	return chatPlatform{fake, t, fake.Keys(channeltest.Serve(t, fake))}
}

// startServer starts a server. If the platform uses callbacks, it also gives the server's address to the platform.
func (p chatPlatform) startServer(f *fixture) *server {
	p.t.Helper()
	srv := f.serveHealthy()
	if caller, calls := p.Platform.(channeltest.CallbackPlatform); calls {
		caller.CallBack(srv.url+"/channels/chat", &http.Client{Transport: &http.Transport{DisableKeepAlives: true}})
	}
	return srv
}

// awaitBubble waits until a bubble in the chat matches, and returns the first match.
func (p chatPlatform) awaitBubble(chat string, matches func(channeltest.Bubble) bool) channeltest.Bubble {
	p.t.Helper()
	bubbles := p.Wait(p.t, chat, func(bubbles []channeltest.Bubble) bool { return slices.ContainsFunc(bubbles, matches) })
	return bubbles[slices.IndexFunc(bubbles, matches)]
}
