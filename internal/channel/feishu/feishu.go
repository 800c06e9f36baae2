// Package feishu is the adapter for Feishu and Lark. Events arrive over the long connection, a WebSocket.
// Messages and streaming cards are sent over HTTP.
package feishu

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
	"errand/internal/config"
	"errand/internal/text/markdown"
)

// Settings are the config keys of a channel of kind feishu.
type Settings struct {
	AppID     string        `yaml:"app_id,required"`
	AppSecret config.Secret `yaml:"app_secret,required"`
	URL       string        `yaml:"url"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{URL: "https://open.feishu.cn"} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.AppID != "" && (!strings.HasPrefix(s.AppID, "cli_") || !isValidID(s.AppID)) {
		fault("app_id", "this is not an App ID; copy it from the app's Credentials page, such as cli_a1b2c3d4e5f60718")
	}
	if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	}
}

// A Channel is one app's bot. It implements channel.Channel, Streamer, Fetcher and Prober.
type Channel struct {
	api    *apiClient
	client *http.Client
	log    *slog.Logger

	queue          *queue.Queue // outlives each connection
	cardKitWarning sync.Once
	names          channel.NameCache
}

// New returns a Channel that connects through client. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	api := &apiClient{
		httpClient: channel.NewHTTPClient("Feishu", client),
		baseURL:    strings.TrimRight(settings.URL, "/"),
		appID:      settings.AppID,
		secret:     string(settings.AppSecret),
	}
	return &Channel{api: api, client: client, log: log, queue: queue.New("Feishu", log)}
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return "feishu:" + c.api.appID }

var limits = channel.Limits{
	MaxSize: maxTextBytes,
	Size:    renderedSize,
	Rates: []channel.Rate{
		{Count: 5, Per: time.Second, Scope: channel.PerChat},
		{Count: 50, Per: time.Second, Scope: channel.PerAccount},
		{Count: 1000, Per: time.Minute, Scope: channel.PerAccount},
	},
	FrameInterval:      500 * time.Millisecond,
	GroupFrameInterval: 500 * time.Millisecond,
	Metered:            true,
	SilentEdits:        true,
	Buttons:            channel.ButtonsInline,
	EditsSent:          true,
	MaxFile:            maxFileBytes,
	KeyTTL:             55 * time.Minute, // Feishu remembers a uuid for one hour.
	KeyedFiles:         true,
	// A card can stream for ten minutes, but its whole content can be replaced for 14 days.
	StreamTTL:    13 * 24 * time.Hour,
	KeyedStreams: true,
}

// Limits implements channel.Channel.
func (c *Channel) Limits() channel.Limits { return limits }

// A botInfo holds the bot's name and id.
type botInfo struct {
	Name   string `json:"app_name"`
	OpenID string `json:"open_id"`
}

func (c *Channel) fetchBotInfo(ctx context.Context) (botInfo, error) {
	var response struct{ Bot botInfo }
	err := c.api.call(ctx, http.MethodGet, "/bot/v3/info", nil, &response)
	if err == nil && response.Bot.OpenID == "" {
		err = errors.New("the app has none; add the Bot feature and publish a version")
	}
	if err != nil {
		return botInfo{}, fmt.Errorf("look up the bot: %w", err)
	}
	return response.Bot, nil
}

// Probe implements channel.Prober. It does not connect, because a second connection would receive a share of
// the events. It creates a test card, but does not send it.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	bot, err := c.fetchBotInfo(ctx)
	if err != nil {
		return "", err
	}
	confirmed = fmt.Sprintf("app_id and app_secret are accepted, for %.64q", bot.Name)
	if _, err := c.createCard(ctx, renderedMessage{text: "Errand"}); err != nil {
		confirmed += "; answers will grow by edits, since CardKit failed: " + err.Error()
	}
	return confirmed, nil
}

// isChatID reports whether id belongs to a chat and not to a person.
func isChatID(id string) bool { return strings.HasPrefix(id, "oc_") }

// maxIDLength is the length of the longest accepted id or key, in bytes.
const maxIDLength = 256

// isValidID reports whether s looks like one of Feishu's ids or keys, and so is safe in a URL path.
func isValidID(s string) bool {
	return s != "" && len(s) <= maxIDLength && !strings.ContainsFunc(s, func(r rune) bool { return !markdown.IsWordChar(r) && r != '-' })
}
