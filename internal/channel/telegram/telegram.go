// Package telegram speaks the Telegram Bot API: long polling in, and messages, their edits and files out.
package telegram

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
)

// maxText is the most that one message may hold, in UTF-16 units.
const maxText = 4096

// Settings are the keys of a channel of kind telegram.
type Settings struct {
	Token config.Secret `yaml:"token,required"`
	URL   string        `yaml:"url"`
}

// Defaults returns the settings that hold where the config says nothing.
func Defaults() *Settings { return &Settings{URL: "https://api.telegram.org"} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Token != "" && !wellFormed(string(s.Token)) {
		fault("token", "this is not a bot token; paste the whole of it from BotFather, such as 123456:ABC-def")
	}
	if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	}
}

func wellFormed(token string) bool {
	id, key, _ := strings.Cut(token, ":")
	_, err := strconv.ParseUint(id, 10, 64)
	return err == nil && key != "" && !strings.ContainsFunc(key, func(r rune) bool { return !isWord(r) && r != '-' })
}

// A Channel is one Telegram bot. It implements channel.Channel, Streamer, Fetcher and Prober.
type Channel struct {
	botID string
	api   api
	log   *slog.Logger
}

// New returns a Channel that connects through client. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	botID, key, _ := strings.Cut(string(settings.Token), ":")
	server, bot := strings.TrimRight(settings.URL, "/"), "/bot"+string(settings.Token)+"/"
	return &Channel{
		botID: botID, log: log,
		api: api{HTTPClient: channel.NewHTTPClient("Telegram", client), methods: server + bot, files: server + "/file" + bot, key: key},
	}
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return "telegram:" + c.botID }

var limits = channel.Limits{
	MaxSize: maxText,
	Size:    size,
	Rates: []channel.Rate{
		{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat}, // one a second, with a short burst
		{Count: 20, Per: time.Minute, Scope: channel.PerGroup},
		{Count: 30, Per: time.Second, Scope: channel.PerAccount},
	},
	FrameInterval:      time.Second,
	GroupFrameInterval: 3 * time.Second,
	Buttons:            channel.ButtonsInline,
	MaxFile:            maxUpload,
}

// Limits implements channel.Channel.
func (c *Channel) Limits() channel.Limits { return limits }
