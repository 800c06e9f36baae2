// Package telegram is the adapter for the Telegram Bot API. It receives by long polling, and streams by
// editing messages.
package telegram

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/text/markdown"
)

// maxText is the length limit of one message, in UTF-16 units.
const maxText = 4096

// Settings are the config keys of a channel of kind telegram.
type Settings struct {
	Token config.Secret `yaml:"token,required"`
	URL   string        `yaml:"url"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{URL: "https://api.telegram.org"} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Token != "" && !isValidToken(string(s.Token)) {
		fault("token", "this is not a bot token; paste the whole of it from BotFather, such as 123456:ABC-def")
	}
	if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	}
}

func isValidToken(token string) bool {
	id, secret, _ := strings.Cut(token, ":")
	_, err := strconv.ParseUint(id, 10, 64)
	return err == nil && secret != "" && !strings.ContainsFunc(secret, func(r rune) bool { return !markdown.IsWordChar(r) && r != '-' })
}

// A Channel is one Telegram bot. It implements channel.Channel, Streamer, Fetcher, Prober and MenuSetter.
type Channel struct {
	botID string
	api   api
	log   *slog.Logger

	migrations migrations
}

// New returns a Channel that connects through client. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	botID, secret, _ := strings.Cut(string(settings.Token), ":")
	server, bot := strings.TrimRight(settings.URL, "/"), "/bot"+string(settings.Token)+"/"
	return &Channel{
		botID: botID, log: log,
		api: api{HTTPClient: channel.NewHTTPClient("Telegram", client), methodURL: server + bot, fileURL: server + "/file" + bot, secret: secret},
	}
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return "telegram:" + c.botID }

var limits = channel.Limits{
	MaxSize: maxText,
	Size:    size,
	Rates: []channel.Rate{
		{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat}, // This is one a second, with short bursts allowed.
		{Count: 20, Per: time.Minute, Scope: channel.PerGroup},
		{Count: 30, Per: time.Second, Scope: channel.PerAccount},
	},
	FrameInterval:      time.Second,
	GroupFrameInterval: 3 * time.Second,
	SilentEdits:        true,
	PasteLimit:         maxText,
	Buttons:            channel.ButtonsInline,
	EditsSent:          true,
	FoldsQuotes:        true,
	MaxFile:            maxUpload,
}

// Limits implements channel.Channel.
func (c *Channel) Limits() channel.Limits { return limits }

// queryTimeout applies to requests that neither send a message nor long-poll.
const queryTimeout = 15 * time.Second

// Probe implements channel.Prober. It does not poll, because that would end another process's poll.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	me, err := call[user](ctx, c.api, "getMe", struct{}{}, queryTimeout)
	if err != nil {
		return "", err
	}
	// The error is ignored, because a server without this method has no webhooks.
	if hook, _ := call[struct{ URL string }](ctx, c.api, "getWebhookInfo", struct{}{}, queryTimeout); hook.URL != "" {
		return "", errors.New("the bot has a webhook, which rules out polling; remove it with the Bot API's deleteWebhook")
	}
	return "the token is accepted, for @" + me.Username, nil
}
