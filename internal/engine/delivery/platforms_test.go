package delivery_test

import (
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/channel/feishu"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/channel/slack"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/channel/telegram"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/channel/webhook"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/channel/wecom"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/engine/delivery"
)

type (
	bubble  = channeltest.Bubble
	call    = channeltest.Call
	verdict = channeltest.Fault
)

var quiet = slog.New(slog.DiscardHandler)

// A platform is a fake, its adapter, and the route's settings.
type platform struct {
	name    string
	fake    func() channeltest.Platform
	adapter func(*http.Client) channel.Channel
	rates   []channel.Rate
	route   delivery.Route
	// thread is where people write, if not at the top of their chats.
	thread string
}

const fakeURL = "http://platform.test"

var (
	onWeCom     = weComWith("wecom", wecomtest.Options{})
	onForgetful = weComWith("forgetful-wecom", wecomtest.Options{RejectOldRequests: true})
	onSilent    = weComWith("silent-wecom", wecomtest.Options{SilentExpiry: true})
	onCallbacks = platformOf("wecom-callback", wecomtest.Rates, func() *wecomtest.CallbackServer { return wecomtest.NewCallbackServer(fakeURL) }, wecom.New,
		wecom.Settings{Mode: wecom.ModeCallback, BotID: wecomtest.BotID, Token: wecomtest.Token, AESKey: wecomtest.AESKey, URL: fakeURL})
	onTelegram = platformOf("telegram", telegramtest.Rates, telegramtest.New, telegram.New, telegram.Settings{Token: telegramtest.Token, URL: fakeURL})
	onFeishu   = feishuWith("feishu", feishutest.Options{})
	onSlack    = platformOf("slack", slacktest.Rates, slacktest.New, slack.New,
		slack.Settings{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, URL: fakeURL})
	onSlackThread = onSlack.inThread("900000000.000001") // where its streams are native
	onDiscord     = platformOf("discord", discordtest.Rates, discordtest.New, discord.New, discord.Settings{Token: discordtest.Token, URL: fakeURL})
	onWebhook     = webhookWith("webhook", true)
	onBareWebhook = webhookWith("webhook-no-drafts", false)

	onBoth = []platform{onWeCom, onTelegram}
	// onKeyed are those on which a new message can be repeated with no second copy, for a time.
	onKeyed = []platform{onFeishu, onSlack, onDiscord, onWebhook, onBareWebhook}
)

func platformOf[Fake channeltest.Platform, Adapter channel.Channel, Settings any](
	name string, rates []channel.Rate, fake func() Fake, adapter func(Settings, *http.Client, *slog.Logger) Adapter, settings Settings,
) platform {
	return platform{
		name: name, rates: rates, route: delivery.Route{Placeholder: placeholder},
		fake:    func() channeltest.Platform { return fake() },
		adapter: func(client *http.Client) channel.Channel { return adapter(settings, client, quiet) },
	}
}

func weComWith(name string, options wecomtest.Options) platform {
	return platformOf(name, wecomtest.Rates, func() *wecomtest.Server { return wecomtest.New(options) }, wecom.New,
		wecom.Settings{BotID: wecomtest.BotID, Secret: wecomtest.Secret, URL: "ws://platform.test"})
}

func feishuWith(name string, options feishutest.Options) platform {
	return platformOf(name, feishutest.Rates, func() *feishutest.Server { return feishutest.New(options) }, feishu.New,
		feishu.Settings{AppID: feishutest.AppID, AppSecret: feishutest.AppSecret, URL: fakeURL})
}

func webhookWith(name string, extras bool) platform {
	settings := webhook.Settings{Secret: webhooktest.Secret, URL: fakeURL, MaxSize: webhooktest.MaxSize}
	if extras {
		settings.Stream, settings.Buttons, settings.MaxFile = true, true, webhooktest.MaxFile
	}
	return platformOf(name, webhooktest.Rates, webhooktest.New, webhook.New, settings)
}

func (p platform) inThread(thread string) platform {
	p.name, p.thread = p.name+"-thread", thread
	return p
}

func (p platform) bare() platform {
	p.name, p.route.Placeholder = p.name+"-no-placeholder", ""
	return p
}

func (p platform) holding() platform {
	p.name, p.route.HoldUnconfirmed = p.name+"-hold", true
	return p
}

func (p platform) unpaced() platform {
	p.name, p.route.NoRateLimit = p.name+"-unpaced", true
	return p
}

// play runs a test in a world of its own, on a fake clock.
func (p platform) play(t *testing.T, test func(*world)) {
	t.Run(p.name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) { test(newWorld(t, p)) })
	})
}

func playEach(t *testing.T, platforms []platform, test func(*world)) {
	for _, p := range platforms {
		p.play(t, test)
	}
}
