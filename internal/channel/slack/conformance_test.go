package slack_test

import (
	"log/slog"
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/config"
)

func newBot(url, botToken string, client *http.Client) *slack.Channel {
	settings := slack.Settings{BotToken: config.Secret(botToken), AppToken: slacktest.AppToken, URL: url}
	return slack.New(settings, client, slog.New(slog.DiscardHandler))
}

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, channeltest.Subject{
		NewPlatform: func() channeltest.Platform { return slacktest.New() },
		NewChannel:  func(url, token string, client *http.Client) channel.Channel { return newBot(url, token, client) },
		Secret:      slacktest.BotToken,
		WrongSecret: "xoxb-fake-revoked_08c6f2a49e71",
		Names:       true, Forwards: true, Voice: true,
		CatchesUp: true,
	})
}
