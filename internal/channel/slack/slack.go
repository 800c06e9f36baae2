// Package slack is the adapter for a Slack app's bot. Events arrive over Socket Mode, and messages are sent
// through the Web API.
package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
)

const (
	// maxTextLength is the length of the longest message, in UTF-16 units.
	maxTextLength = 12_000
	maxFileBytes  = 100 << 20
	// keyLifetime is how far back a chat is searched for a message that may have been sent.
	keyLifetime = time.Hour
)

// scopes are the OAuth scopes that the bot token needs.
var scopes = []string{
	"channels:history", "channels:read", "chat:write", "files:read", "files:write",
	"groups:history", "groups:read", "im:history", "im:read", "im:write", "mpim:history", "mpim:read",
}

// Settings are the config keys of a channel of kind slack.
type Settings struct {
	BotToken config.Secret `yaml:"bot_token,required"`
	AppToken config.Secret `yaml:"app_token,required"`
	URL      string        `yaml:"url"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{URL: "https://slack.com"} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if token := string(s.BotToken); token != "" && !isWellFormedToken(token, "xoxb-") {
		fault("bot_token", "this is not a bot token; paste the one that begins with xoxb- from the app's OAuth & Permissions page")
	}
	if token := string(s.AppToken); token != "" && parseAppID(token) == "" {
		fault("app_token", "this is not an app-level token; paste the one that begins with xapp- from the app's Basic Information page")
	}
	if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	}
}

func isWellFormedToken(token, prefix string) bool {
	return strings.HasPrefix(token, prefix) && token != prefix && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

// parseAppID returns the APP part of a token of the form xapp-1-APP-NUMBER-SECRET, or "" for any other token.
func parseAppID(token string) string {
	if parts := strings.Split(token, "-"); isWellFormedToken(token, "xapp-") && len(parts) > 3 && strings.HasPrefix(parts[2], "A") {
		return parts[2]
	}
	return ""
}

// A Channel is one app's bot in one workspace. It implements channel.Channel, channel.Streamer,
// channel.Fetcher and channel.Prober.
type Channel struct {
	names          channel.NameCache
	appID          string
	botAPI, appAPI *apiClient
	client         *http.Client
	log            *slog.Logger

	cachedBot atomic.Pointer[botInfo]
	streams   streamCache
}

// New returns a Channel that connects through client. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	caller, base := channel.NewHTTPClient("Slack", client), strings.TrimRight(settings.URL, "/")
	return &Channel{
		appID:  parseAppID(string(settings.AppToken)),
		botAPI: &apiClient{HTTPClient: caller, baseURL: base, tokenKey: "bot_token", token: string(settings.BotToken)},
		appAPI: &apiClient{HTTPClient: caller, baseURL: base, tokenKey: "app_token", token: string(settings.AppToken)},
		client: client,
		log:    log,
	}
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return "slack:" + c.appID }

// limits sets no time limit for streams, because a message can still be edited after its stream has expired.
var limits = channel.Limits{
	MaxSize: maxTextLength,
	Size:    renderedSize,
	Rates: []channel.Rate{
		{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat}, // one a second, with a short burst
		{Count: 300, Per: time.Minute, Scope: channel.PerAccount},
	},
	FrameInterval:      2 * time.Second,
	GroupFrameInterval: 2 * time.Second,
	SilentEdits:        true,
	PasteLimit:         4000,
	ProgressDelay:      stallTimeout,
	Buttons:            channel.ButtonsInline,
	EditsSent:          true,
	MaxFile:            maxFileBytes,
	KeyTTL:             keyLifetime,
}

// Limits implements channel.Channel.
func (c *Channel) Limits() channel.Limits { return limits }

// A botInfo describes the bot user that the bot token belongs to.
type botInfo struct {
	User      string `json:"user_id"`
	Team      string `json:"team_id"`
	Name      string `json:"user"`
	Workspace string `json:"team"`

	scopes string
}

// fetchBotInfo checks the bot token, and caches its identity.
func (c *Channel) fetchBotInfo(ctx context.Context) (*botInfo, error) {
	var self botInfo
	header, err := c.botAPI.callWithHeader(ctx, "auth.test", params{}, &self)
	if err != nil {
		return nil, err
	}
	if self.User == "" {
		return nil, errors.New("auth.test: Slack's answer names no user")
	}
	self.scopes = header.Get("X-Oauth-Scopes")
	c.cachedBot.Store(&self)
	return &self, nil
}

// Probe implements channel.Prober. It does not connect, because a second connection would receive a share of
// the events.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	self, err := c.fetchBotInfo(ctx)
	if err != nil {
		return "", err
	}
	if _, err := c.socketURL(ctx); err != nil {
		return "", err
	}
	granted := strings.Split(strings.ReplaceAll(self.scopes, " ", ""), ",")
	missing := slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return slices.Contains(granted, scope) })
	if self.scopes != "" && len(missing) > 0 {
		return "", fmt.Errorf("the bot lacks %s; add that under OAuth & Permissions and install the app again", strings.Join(missing, ", "))
	}
	confirmed = fmt.Sprintf("both tokens are accepted, for %.80q in %.80q", self.Name, self.Workspace)
	if self.scopes != "" && !slices.Contains(granted, namesScope) {
		confirmed += "; people appear by their ids, since the bot lacks " + namesScope
	}
	return confirmed, nil
}
