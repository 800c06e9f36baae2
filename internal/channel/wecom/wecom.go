// Package wecom is the adapter for a WeCom AI bot, which has two modes. A Channel uses the long connection:
// one WebSocket that carries messages, replies and receipts. An Endpoint serves the URL that WeCom calls in
// callback mode.
package wecom

import (
	"log/slog"
	"net/http"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
	"errand/internal/config"
)

// The values of Settings.Mode.
const (
	ModeConnection = "connection"
	ModeCallback   = "callback"
)

const (
	connectionURL = "wss://openws.work.weixin.qq.com"
	apiURL        = "https://qyapi.weixin.qq.com"
)

// Settings are the config keys of a channel of kind wecom.
type Settings struct {
	BotID string `yaml:"bot_id,required"`
	Mode  string `yaml:"mode" oneof:"connection callback"`
	// Secret is for the long connection. Token and AESKey are for callback mode.
	Secret config.Secret `yaml:"secret"`
	Token  config.Secret `yaml:"token"`
	AESKey config.Secret `yaml:"aes_key"`
	URL    string        `yaml:"url"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{Mode: ModeConnection, URL: connectionURL} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	schemes := []string{"wss", "ws"}
	switch {
	case s.Mode == ModeCallback:
		schemes = []string{"https", "http"}
		if s.Token == "" {
			fault("token", "token is needed with mode: callback; give the Token of the bot's API settings")
		}
		if _, err := parseKey(string(s.AESKey)); err != nil {
			fault("aes_key", "aes_key must be the 43 characters of the EncodingAESKey in the bot's API settings")
		}
	case s.Secret == "" && (s.Token != "" || s.AESKey != ""):
		fault("secret", "secret is needed for the long connection; to use token and aes_key instead, add mode: callback")
	case s.Secret == "":
		fault("secret", "secret is needed; give the Secret of the bot's API settings")
	}
	if problem := config.CheckURL(s.serverURL(), schemes...); problem != "" {
		fault("url", problem)
	}
}

// serverURL returns URL, or the default for callback mode if URL was not set.
func (s *Settings) serverURL() string {
	if s.Mode == ModeCallback && s.URL == connectionURL {
		return apiURL
	}
	return s.URL
}

// New returns an *Endpoint for ModeCallback, and otherwise a *Channel. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) channel.Channel {
	if settings.Mode == ModeCallback {
		return newEndpoint(settings, client, log)
	}
	return newChannel(settings, client, log)
}

// maxContentBytes is the size of the largest message, in bytes.
const maxContentBytes = 20480

// A bot holds the state that both modes need.
type bot struct {
	settings   Settings
	httpClient channel.HTTPClient
	log        *slog.Logger
	queue      *queue.Queue // outlives each call of Listen
}

func newBot(settings Settings, client *http.Client, log *slog.Logger) bot {
	return bot{settings, channel.NewHTTPClient("WeCom", client), log, queue.New("WeCom", log)}
}

// Account implements channel.Channel.
func (b *bot) Account() string { return "wecom:" + b.settings.BotID }

var commonLimits = channel.Limits{
	MaxSize: maxContentBytes,
	Size:    renderedSize,
	Rates: []channel.Rate{
		{Count: 30, Per: time.Minute, Scope: channel.PerChat},
		{Count: 1000, Per: time.Hour, Scope: channel.PerChat},
	},
	FrameInterval:      400 * time.Millisecond,
	GroupFrameInterval: 400 * time.Millisecond,
	StreamTTL:          5 * time.Minute, // WeCom allows six minutes.
	PasteLimit:         4000,
	KeyedStreams:       true,
	StreamsNeedReply:   true,
}
