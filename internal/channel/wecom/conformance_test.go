package wecom_test

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/config"
)

const wrongSecret = "revoked-73b0d5e18c2f9a46"

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, channeltest.Subject{
		NewPlatform: func() channeltest.Platform { return wecomtest.New(wecomtest.Options{}) },
		NewChannel: func(url, secret string, client *http.Client) channel.Channel {
			settings := wecom.Settings{BotID: wecomtest.BotID, Secret: config.Secret(secret), URL: strings.Replace(url, "http", "ws", 1)}
			return wecom.New(settings, client, slog.New(slog.DiscardHandler))
		},
		Secret:      wecomtest.Secret,
		WrongSecret: wrongSecret,
		Voice:       true,
	})
}

func TestCallbackConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, channeltest.Subject{
		NewPlatform: func() channeltest.Platform {
			return &primedPlatform{CallbackServer: wecomtest.NewCallbackServer("http://platform.test")}
		},
		NewChannel: func(url, secret string, client *http.Client) channel.Channel {
			settings := callbackSettings(url)
			settings.Token = config.Secret(secret)
			return suiteEndpoint{wecom.New(settings, client, slog.New(slog.DiscardHandler)).(*wecom.Endpoint)}
		},
		Secret:      wecomtest.Token,
		WrongSecret: wrongSecret,
		Voice:       true,
		Skip: map[string]string{
			"a key gives one bubble": "a pulled draft has no receipt to withhold; see TestRestartBeforeTheFirstResponse",
			"bad credentials":        "a response URL takes no credential; see TestOnlySignedCallbacksAreAccepted",
			"through a proxy":        "the fake must know its own origin; see TestCallbackModeThroughAProxy",
		},
	})
}

// A primedPlatform is a fake whose user has already written once, which the suite does not see. The suite sends
// several messages for each one that it receives, and in callback mode that needs spare response URLs.
type primedPlatform struct {
	*wecomtest.CallbackServer
	primed bool
}

const primerText = "an earlier message"

func (p *primedPlatform) CallBack(url string, client *http.Client) {
	p.CallbackServer.CallBack(url, client)
	if !p.primed {
		p.primed = true
		p.Say(user, primerText)
		time.Sleep(5 * time.Second)
	}
}

// A suiteEndpoint hides the earlier message from the suite. It also gives WeCom time to poll for each frame,
// because the suite checks the chat as soon as Stream returns.
type suiteEndpoint struct{ *wecom.Endpoint }

func (s suiteEndpoint) Listen(ctx context.Context, inbox channel.Inbox) error {
	return s.Endpoint.Listen(ctx, withoutPrimer{inbox})
}

func (s suiteEndpoint) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	defer time.Sleep(2 * wecomtest.PollInterval)
	return s.Endpoint.Stream(ctx, frame)
}

type withoutPrimer struct{ channel.Inbox }

func (i withoutPrimer) Receive(ctx context.Context, messages []channel.Message) error {
	return i.Inbox.Receive(ctx, slices.DeleteFunc(slices.Clone(messages), func(m channel.Message) bool { return m.Text == primerText }))
}
