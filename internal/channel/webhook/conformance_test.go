package webhook_test

import (
	"log/slog"
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/config"
)

const wrongSecret = "whsec_c29tZSBvdGhlciBicmlkZ2UncyBrZXksIG5vdCBvdXJz"

func settingsAt(url string) webhook.Settings {
	return webhook.Settings{
		Secret: webhooktest.Secret, URL: url, Stream: true, Buttons: true, MaxSize: webhooktest.MaxSize, MaxFile: webhooktest.MaxFile,
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, channeltest.Subject{
		NewPlatform: func() channeltest.Platform { return webhooktest.New() },
		NewChannel: func(url, secret string, client *http.Client) channel.Channel {
			settings := settingsAt(url)
			settings.Secret = config.Secret(secret)
			return webhook.New(settings, client, slog.New(slog.DiscardHandler))
		},
		Secret:      webhooktest.Secret,
		WrongSecret: wrongSecret,
		Names:       true, Forwards: true, Voice: true,
		CatchesUp: true,
	})
}
