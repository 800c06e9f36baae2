package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/channel/wecom/wecomtest"
)

// An adapterCase is a kind of channel, with its documented limitations.
type adapterCase struct {
	name  string
	start func(*testing.T) chatPlatform
	// thread is the thread in which users write. Empty means the top level of the chat.
	thread string
	// losesInbound means that the platform never redelivers a message. leavesPlaceholders means that a crash
	// can leave a placeholder in the chat.
	losesInbound, leavesPlaceholders bool
	// callbackMode is set for WeCom's callback mode, which does not confirm frames, and cannot send buttons or
	// files.
	callbackMode bool
}

var adapterCases = []adapterCase{
	{name: "wecom", start: fakeWeCom, losesInbound: true},
	{name: "wecom callback", start: fakeWeComCallback, callbackMode: true},
	{name: "telegram", start: fakeTelegram, leavesPlaceholders: true},
	{name: "feishu", start: fakeStarter(func() *feishutest.Server { return feishutest.New(feishutest.Options{RetryOnConnect: true}) }, feishutest.Keys)},
	{name: "slack", start: fakeStarter(slacktest.New, slacktest.Keys), leavesPlaceholders: true},
	{name: "slack thread", start: fakeStarter(slacktest.New, slacktest.Keys), leavesPlaceholders: true, thread: "900000000.000001"},
	{name: "discord", start: fakeStarter(discordtest.New, discordtest.Keys)},
	{name: "webhook", start: fakeStarter(webhooktest.New, webhooktest.Keys)},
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

// onEveryAdapter runs test once for each of adapterCases.
func onEveryAdapter(t *testing.T, test func(*testing.T, adapterCase, chatPlatform)) {
	t.Parallel()
	for _, c := range adapterCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c, c.start(t))
		})
	}
}

// startServer starts a server. If the platform uses callbacks, it also gives the server's address to the platform.
func (p chatPlatform) startServer(s *fixture) *server {
	p.t.Helper()
	srv := s.serveHealthy()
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

func TestBasicChatOnEveryAdapter(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, c adapterCase, chat chatPlatform) {
		s := newFixture(t, botConfig(acpEntry("", acptest.Images))+chat.channelConfig("admins: ["+userAlice+"]"))
		srv, turns := chat.startServer(s), 0
		say := func(text string) channeltest.Post {
			return chat.Post(channeltest.Post{User: userAlice, Thread: c.thread, Text: text})
		}
		answered := func(text string) {
			t.Helper()
			turns++
			srv.awaitDelivered(srv.awaitRuns(turns)...)
			chat.awaitText(userAlice, text)
		}

		say("@@say hello")
		answered("hello")
		chat.wantChat(userAlice, "hello")

		say(`@@ask execute command="make clean"`)
		wantContains(t, bubblesWith(chat.awaitText(userAlice, "asks for permission"), "asks for permission")[0].Text, "make clean")
		if c.callbackMode {
			say("/allow")
		} else {
			chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return len(b.Buttons) > 0 }), english.Allow)
		}
		chat.awaitText(userAlice, english.Allowed)
		answered("allow_once")

		chat.Post(channeltest.Post{User: userAlice, Thread: c.thread, File: channeltest.Picture})
		answered(fmt.Sprintf("image/png of %d bytes", len(channeltest.Picture.Data)))

		const report = "the quarter's figures"
		s.write("report.txt", report)
		say("@@say MEDIA:report.txt")
		answered("report.txt")
		if c.callbackMode {
			chat.awaitText(userAlice, "this channel cannot send files")
		} else if sent := chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.File != nil }); sent.File.Name != "report.txt" ||
			!bytes.Equal(sent.File.Data, []byte(report)) || sent.Thread != c.thread {
			t.Errorf("the chat has %+v, in thread %q", sent.File, sent.Thread)
		}
		if c.callbackMode {
			return // it would wait out each repeat for a first frame
		}

		// A platform may redeliver messages that were handled before a restart.
		stranger := chat.Say(userOutsider, "hello")
		chat.awaitText(userOutsider, "not on this bot's list")
		command := say("!new")
		chat.awaitText(userAlice, english.ConversationReset)
		say("@@say remembered")
		answered("remembered")
		pollUntil(t, "nothing is owed", srv.noDeliveryDue)
		srv.kill()
		srv = chat.startServer(s)
		chat.Repeat(stranger)
		chat.Repeat(command)
		say("@@recall")
		answered("say remembered")
		wantEqual(t, "answers to the stranger", len(chat.Bubbles(userOutsider)), 1)
		wantEqual(t, "answers to the command", len(bubblesWith(chat.Bubbles(userAlice), english.ConversationReset)), 1)
	})
}

func (s *server) noDeliveryDue() bool {
	s.t.Helper()
	due, err := s.api.FailedDeliveries(s.t.Context(), "due", "", 1)
	check(s.t, err)
	return len(due.Items) == 0
}
