package slack_test

import (
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack"
	"errand/internal/channel/slack/slacktest"
)

func TestPanicEndsOnlyTheConnection(t *testing.T) {
	unconnected(t, func(w *world) {
		settings := slack.Settings{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, URL: fakeURL}
		w.bot = slack.New(settings, w.client, channeltest.PanicLogger("malformed"))
		w.listen()
		w.Inject("not JSON")
		channeltest.WantPanicError(w, w.inbox.WaitDisconnect())
		w.inbox.WaitConnected()
		w.Say(ann, "next")
		w.wantHeard("next")
	})
}
