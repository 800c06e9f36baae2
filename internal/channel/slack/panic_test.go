package slack_test

import (
	"testing"
	"time"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack"
	"errand/internal/channel/slack/slacktest"
)

func TestPanicEndsOnlyTheConnection(t *testing.T) {
	runOffline(t, func(f *fixture) {
		settings := slack.Settings{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, URL: fakeURL}
		f.bot = slack.New(settings, f.client, channeltest.PanicLogger("malformed"))
		f.listen()
		f.Inject("not JSON")
		channeltest.WantPanicError(f, f.inbox.WaitDisconnect())
		f.inbox.WaitConnected()
		f.Say(ann, "next")
		f.wantReceived("next")
	})
}

func TestEventThatAlwaysPanicsIsSkipped(t *testing.T) {
	runOffline(t, func(f *fixture) {
		settings := slack.Settings{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, URL: fakeURL}
		f.bot = slack.New(settings, f.client, channeltest.PanicLogger("could not be read in full"))
		parent := f.postAmbient(bob, "", "parent")
		time.Sleep(time.Second)
		f.listen()
		f.Revoke("channels:history")
		f.Post(channeltest.Post{User: ann, Chat: general, Thread: parent, Text: "causes the panic"})
		f.Say(ann, "next")
		f.wantReceived("next")
	})
}
