package discord_test

import (
	"log/slog"
	"net/http"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/config"
)

const wrongToken = "OTAwMDAwMDAwMDAwMDAwMDAx.G7fake.revoked_08c6f2a49e71"

func subject(messageContent bool) channeltest.Subject {
	return channeltest.Subject{
		NewPlatform: func() channeltest.Platform {
			platform := discordtest.New()
			platform.SetOptions(discordtest.Options{NoContentIntent: !messageContent})
			return platform
		},
		NewChannel: func(url, token string, client *http.Client) channel.Channel {
			settings := discord.Settings{Token: config.Secret(token), URL: url, MessageContent: messageContent}
			return discord.New(settings, client, slog.New(slog.DiscardHandler))
		},
		Secret:      discordtest.Token,
		WrongSecret: wrongToken,
		Names:       true, Forwards: true, Voice: true,
		CatchesUp: true,
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	s := subject(false)
	s.Skip = map[string]string{"inbound quote": "on a server, Discord shows what others wrote only with the message content intent"}
	s.Skip["full size fits"] = "it is slow, and TestConformanceWithMessageContent measures the same text"
	channeltest.Run(t, s)
}

func TestConformanceWithMessageContent(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, subject(true))
}
