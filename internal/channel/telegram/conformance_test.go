package telegram_test

import (
	"log/slog"
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/config"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, channeltest.Subject{
		NewPlatform: func() channeltest.Platform { return telegramtest.New() },
		NewChannel: func(url, token string, client *http.Client) channel.Channel {
			return telegram.New(telegram.Settings{Token: config.Secret(token), URL: url}, client, slog.New(slog.DiscardHandler))
		},
		Secret:      telegramtest.Token,
		WrongSecret: "7001:AAF-revoked_08c6f2a49e71",
		Names:       true, Forwards: true, Voice: true,
		CatchesUp: true,
	})
}
