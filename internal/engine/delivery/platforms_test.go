package delivery_test

import (
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/dingtalk"
	"errand/internal/channel/dingtalk/dingtalktest"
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
	bubble = channeltest.Bubble
	call   = channeltest.Call
	fault  = channeltest.Fault
)

var discardLog = slog.New(slog.DiscardHandler)

// A platform is a test case: a fake, its adapter and the route's settings.
type platform struct {
	name    string
	fake    func() channeltest.Platform
	adapter func(*http.Client) channel.Channel
	rates   []channel.Rate
	route   delivery.Route
	// thread is the thread that users write in, or empty for the main chat.
	thread string
}

const fakeURL = "http://platform.test"

var (
	onWeCom                 = weComWith("wecom", wecomtest.Options{})
	onWeComThatDropsStreams = weComWith("forgetful-wecom", wecomtest.Options{RejectOldRequests: true})
	onWeComWithSilentExpiry = weComWith("silent-wecom", wecomtest.Options{SilentExpiry: true})
	onWeComCallbacks        = newPlatform("wecom-callback", wecomtest.Rates, func() *wecomtest.CallbackServer { return wecomtest.NewCallbackServer(fakeURL) }, wecom.New,
		wecom.Settings{Mode: wecom.ModeCallback, BotID: wecomtest.BotID, Token: wecomtest.Token, AESKey: wecomtest.AESKey, URL: fakeURL})
	onTelegram = newPlatform("telegram", telegramtest.Rates, telegramtest.New, telegram.New, telegram.Settings{Token: telegramtest.Token, URL: fakeURL})
	onFeishu   = feishuWith("feishu", feishutest.Options{})
	onSlack    = newPlatform("slack", slacktest.Rates, slacktest.New, slack.New,
		slack.Settings{BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, URL: fakeURL})
	onSlackThread = onSlack.inThread("900000000.000001") // Slack has native streams only in threads.
	onDiscord     = newPlatform("discord", discordtest.Rates, discordtest.New, discord.New, discord.Settings{Token: discordtest.Token, URL: fakeURL})
	onDingTalk    = newPlatform("dingtalk", dingtalktest.Rates, dingtalktest.New, dingtalk.New,
		dingtalk.Settings{ClientID: dingtalktest.ClientID, ClientSecret: dingtalktest.ClientSecret, URL: fakeURL})
	onWebhook         = webhookWith("webhook", true)
	onTextOnlyWebhook = webhookWith("webhook-no-drafts", false)

	weComAndTelegram = []platform{onWeCom, onTelegram}
	// keyedPlatforms remove duplicates of a new message by its key, for a limited time.
	keyedPlatforms = []platform{onFeishu, onSlack, onDiscord, onWebhook, onTextOnlyWebhook}
)

func newPlatform[Fake channeltest.Platform, Adapter channel.Channel, Settings any](
	name string, rates []channel.Rate, fake func() Fake, adapter func(Settings, *http.Client, *slog.Logger) Adapter, settings Settings,
) platform {
	return platform{
		name: name, rates: rates, route: delivery.Route{Placeholder: placeholder},
		fake:    func() channeltest.Platform { return fake() },
		adapter: func(client *http.Client) channel.Channel { return adapter(settings, client, discardLog) },
	}
}

func weComWith(name string, options wecomtest.Options) platform {
	return newPlatform(name, wecomtest.Rates, func() *wecomtest.Server { return wecomtest.New(options) }, wecom.New,
		wecom.Settings{BotID: wecomtest.BotID, Secret: wecomtest.Secret, URL: "ws://platform.test"})
}

func feishuWith(name string, options feishutest.Options) platform {
	return newPlatform(name, feishutest.Rates, func() *feishutest.Server { return feishutest.New(options) }, feishu.New,
		feishu.Settings{AppID: feishutest.AppID, AppSecret: feishutest.AppSecret, URL: fakeURL})
}

func webhookWith(name string, extras bool) platform {
	settings := webhook.Settings{Secret: webhooktest.Secret, URL: fakeURL, MaxSize: webhooktest.MaxSize}
	if extras {
		settings.Stream, settings.Buttons, settings.MaxFile = true, true, webhooktest.MaxFile
	}
	return newPlatform(name, webhooktest.Rates, webhooktest.New, webhook.New, settings)
}

func (p platform) inThread(thread string) platform {
	p.name, p.thread = p.name+"-thread", thread
	return p
}

func (p platform) withoutPlaceholder() platform {
	p.name, p.route.Placeholder = p.name+"-no-placeholder", ""
	return p
}

func (p platform) withHold() platform {
	p.name, p.route.HoldUnconfirmed = p.name+"-hold", true
	return p
}

func (p platform) withoutRateLimit() platform {
	p.name, p.route.NoRateLimit = p.name+"-unpaced", true
	return p
}

// run runs a test with its own fixture, on a fake clock.
func (p platform) run(t *testing.T, test func(*fixture)) {
	t.Run(p.name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) { test(newFixture(t, p)) })
	})
}

func runOnEach(t *testing.T, platforms []platform, test func(*fixture)) {
	for _, p := range platforms {
		p.run(t, test)
	}
}
