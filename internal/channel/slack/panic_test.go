package slack_test

import (
	"testing"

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
