package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/dingtalk/dingtalktest"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/channel/webhook/webhooktest"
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
	{name: "dingtalk", start: fakeStarter(dingtalktest.New, dingtalktest.Keys), losesInbound: true, leavesPlaceholders: true},
	{name: "webhook", start: fakeStarter(webhooktest.New, webhooktest.Keys)},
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

func TestBasicChatOnEveryAdapter(t *testing.T) {
	onEveryAdapter(t, func(t *testing.T, c adapterCase, chat chatPlatform) {
		f := newFixture(t, botConfig(acpEntry("", acptest.Images))+chat.channelConfig("admins: ["+userAlice+"]"))
		srv, turns := chat.startServer(f), 0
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
		chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { // A platform that can edit the question says it there.
			return b.Text == english.Allowed || strings.Contains(b.Text, "allowed it")
		})
		answered("allow_once")

		chat.Post(channeltest.Post{User: userAlice, Thread: c.thread, File: channeltest.Picture})
		answered(fmt.Sprintf("image/png of %d bytes", len(channeltest.Picture.Data)))

		const report = "the quarter's figures"
		f.write("agent/report.txt", report)
		say("@@say MEDIA:report.txt")
		answered("report.txt")
		if c.callbackMode {
			chat.awaitText(userAlice, "this channel cannot send files")
		} else if sent := chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.File != nil }); sent.File.Name != "report.txt" ||
			!bytes.Equal(sent.File.Data, []byte(report)) || sent.Thread != c.thread {
			t.Errorf("the chat has %+v, in thread %q", sent.File, sent.Thread)
		}
		if c.callbackMode {
			return // In callback mode, each redelivery would wait until it times out.
		}

		// A platform may redeliver messages that were handled before a restart.
		stranger := chat.Say(userOutsider, "hello")
		chat.awaitText(userOutsider, "not on this bot's list")
		command := say("!new")
		chat.awaitText(userAlice, english.ConversationReset)
		say("@@say remembered")
		answered("remembered")
		pollUntil(t, "no delivery is pending", srv.noDeliveryDue)
		srv.kill()
		srv = chat.startServer(f)
		chat.Repeat(stranger)
		chat.Repeat(command)
		say("@@recall")
		answered("say remembered")
		wantEqual(t, "answers to the stranger", len(chat.Bubbles(userOutsider)), 1)
		wantEqual(t, "answers to the command", len(bubblesWith(chat.Bubbles(userAlice), english.ConversationReset)), 1)
	})
}
