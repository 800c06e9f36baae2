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

// An adapterCase is a kind of channel, and where it falls short of the others, as docs/reference/delivery.md has it.
type adapterCase struct {
	name  string
	start func(*testing.T) chatPlatform
	// thread is where people write, if not at the top of their chats.
	thread string
	// losesInbound means that nothing comes again, and strays that a crash can leave a placeholder behind.
	losesInbound, strays bool
	// pulled is WeCom's callback mode: no receipts for frames, no buttons, and no files out.
	pulled bool
}

var adapterCases = []adapterCase{
	{name: "wecom", start: fakeWeCom, losesInbound: true},
	{name: "wecom callback", start: fakeWeComCaller, pulled: true},
	{name: "telegram", start: fakeTelegram, strays: true},
	{name: "feishu", start: fakeOf(func() *feishutest.Server { return feishutest.New(feishutest.Options{RetryOnConnect: true}) }, feishutest.Keys)},
	{name: "slack", start: fakeOf(slacktest.New, slacktest.Keys), strays: true},
	{name: "slack thread", start: fakeOf(slacktest.New, slacktest.Keys), strays: true, thread: "900000000.000001"},
	{name: "discord", start: fakeOf(discordtest.New, discordtest.Keys)},
	{name: "webhook", start: fakeOf(webhooktest.New, webhooktest.Keys)},
}

func fakeOf[Fake channeltest.Platform](create func() Fake, keys func(hostPort string) string) func(*testing.T) chatPlatform {
	return func(t *testing.T) chatPlatform {
		fake := create()
		return chatPlatform{fake, t, keys(channeltest.Serve(t, fake))}
	}
}

func fakeWeComCaller(t *testing.T) chatPlatform {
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

// join starts a server, and gives its address to a platform that calls the bot.
func (p chatPlatform) join(s *site) *server {
	p.t.Helper()
	srv := s.online()
	if caller, calls := p.Platform.(channeltest.CallbackPlatform); calls {
		caller.CallBack(srv.url+"/channels/chat", &http.Client{Transport: &http.Transport{DisableKeepAlives: true}})
	}
	return srv
}

// awaitBubble returns the first of a chat's bubbles that matches, once there is one.
func (p chatPlatform) awaitBubble(chat string, matches func(channeltest.Bubble) bool) channeltest.Bubble {
	p.t.Helper()
	bubbles := p.Wait(p.t, chat, func(bubbles []channeltest.Bubble) bool { return slices.ContainsFunc(bubbles, matches) })
	return bubbles[slices.IndexFunc(bubbles, matches)]
}

func TestEverydayChat(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, c adapterCase, chat chatPlatform) {
		s := newSite(t, oneAgent(acpEntry("", acptest.Images))+chat.channel("admins: ["+userAlice+"]"))
		srv, turns := chat.join(s), 0
		say := func(text string) channeltest.Post {
			return chat.Post(channeltest.Post{User: userAlice, Thread: c.thread, Text: text})
		}
		answered := func(text string) {
			t.Helper()
			turns++
			srv.delivered(srv.received(turns)...)
			chat.shows(userAlice, text)
		}

		say("@@say hello")
		answered("hello")
		chat.wantChat(userAlice, "hello")

		say(`@@ask execute command="make clean"`)
		contains(t, bubblesWith(chat.shows(userAlice, "asks for permission"), "asks for permission")[0].Text, "make clean")
		if c.pulled {
			say("/allow")
		} else {
			chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return len(b.Buttons) > 0 }), english.Allow)
		}
		chat.shows(userAlice, english.Allowed)
		answered("allow_once")

		chat.Post(channeltest.Post{User: userAlice, Thread: c.thread, File: channeltest.Picture})
		answered(fmt.Sprintf("image/png of %d bytes", len(channeltest.Picture.Data)))

		const report = "the quarter's figures"
		s.write("report.txt", report)
		say("@@say MEDIA:report.txt")
		answered("report.txt")
		if c.pulled {
			chat.shows(userAlice, "this channel cannot send files")
		} else if sent := chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.File != nil }); sent.File.Name != "report.txt" ||
			!bytes.Equal(sent.File.Data, []byte(report)) || sent.Thread != c.thread {
			t.Errorf("the chat has %+v, in thread %q", sent.File, sent.Thread)
		}
		if c.pulled {
			return // it would wait out each repeat for a first frame
		}

		// Some platforms offer handled messages again after a restart, and any may.
		stranger := chat.Say(userOutsider, "hello")
		chat.shows(userOutsider, "not on this bot's list")
		command := say("!new")
		chat.shows(userAlice, english.ConversationReset)
		say("@@say remembered")
		answered("remembered")
		pollUntil(t, "nothing is owed", srv.owesNothing)
		srv.kill()
		srv = chat.join(s)
		chat.Repeat(stranger)
		chat.Repeat(command)
		say("@@recall")
		answered("say remembered")
		wantEqual(t, "answers to the stranger", len(chat.Bubbles(userOutsider)), 1)
		wantEqual(t, "answers to the command", len(bubblesWith(chat.Bubbles(userAlice), english.ConversationReset)), 1)
	})
}

func (s *server) owesNothing() bool {
	s.t.Helper()
	due, err := s.api.FailedDeliveries(s.t.Context(), "due", "", 1)
	check(s.t, err)
	return len(due.Items) == 0
}
