// Package dingtalk is the adapter for a DingTalk app's robot. Events arrive in Stream mode, over a WebSocket.
// Messages and AI cards are sent over HTTP.
package dingtalk

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
	"errand/internal/config"
)

// DingTalk serves uploads from its older API, on a host of its own.
const defaultURL, defaultUploadURL = "https://api.dingtalk.com", "https://oapi.dingtalk.com"

// Settings are the config keys of a channel of kind dingtalk.
type Settings struct {
	ClientID     string        `yaml:"client_id,required"`
	ClientSecret config.Secret `yaml:"client_secret,required"`
	URL          string        `yaml:"url"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{URL: defaultURL} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	}
}

// A Channel is one app's robot. It implements channel.Channel, Streamer, Fetcher, Pinger and Prober.
type Channel struct {
	api    *apiClient
	client *http.Client
	log    *slog.Logger

	queue       *queue.Queue // outlives each connection
	cardWarning sync.Once
}

// New returns a Channel that connects through client. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	api := &apiClient{
		HTTPClient: channel.NewHTTPClient("DingTalk", client), baseURL: strings.TrimRight(settings.URL, "/"),
		clientID: strings.TrimSpace(settings.ClientID), secret: string(settings.ClientSecret),
	}
	if api.uploadURL = api.baseURL; api.baseURL == defaultURL {
		api.uploadURL = defaultUploadURL
	}
	return &Channel{api: api, client: client, log: log, queue: queue.New("DingTalk", log)}
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return "dingtalk:" + c.api.clientID }

var limits = channel.Limits{
	MaxSize: maxTextBytes,
	Size:    renderedSize,
	Rates: []channel.Rate{
		{Count: 20, Per: time.Minute, Scope: channel.PerGroup},
		{Count: 20, Per: time.Second, Scope: channel.PerAccount},
	},
	FrameInterval:      time.Second,
	GroupFrameInterval: time.Second,
	Metered:            true,
	SilentEdits:        true,
	Buttons:            channel.ButtonsSeparate,
	MaxFile:            maxFileBytes,
}

// Limits implements channel.Channel.
func (c *Channel) Limits() channel.Limits { return limits }

// Probe implements channel.Prober. It does not connect, because a second connection would receive a share of
// the messages.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	if _, _, err := c.api.logIn(ctx); err != nil {
		return "", err
	}
	if _, err := c.streamURL(ctx); err != nil {
		return "", err
	}
	return "client_id and client_secret are accepted, and Stream mode answers", nil
}
