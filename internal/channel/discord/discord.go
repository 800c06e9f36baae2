// Package discord is the adapter for a Discord bot. Events arrive over the gateway, a WebSocket. Messages and
// edits are sent over HTTP.
package discord

import (
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
)

// Settings are the config keys of a channel of kind discord.
type Settings struct {
	Token config.Secret `yaml:"token,required"`
	URL   string        `yaml:"url"`
	// MessageContent requests the privileged intent that lets a bot read messages that do not address it.
	MessageContent bool `yaml:"message_content"`
}

// Defaults returns the default settings.
func Defaults() *Settings { return &Settings{URL: "https://discord.com"} }

// Check implements config.Checker.
func (s *Settings) Check(fault func(key, problem string)) {
	if s.Token != "" && botIDFromToken(string(s.Token)) == 0 {
		fault("token", `this is not a bot token; copy it from the Bot page of Discord's developer portal: three parts with dots between them, and no "Bot " before them`)
	}
	if problem := config.CheckURL(s.URL, "https", "http"); problem != "" {
		fault("url", problem)
	} else if strings.HasSuffix(strings.TrimRight(s.URL, "/"), apiPath) {
		fault("url", "must not end in "+apiPath+", which Errand adds")
	}
}

// botIDFromToken returns the user id at the start of a bot token, or zero if the token is malformed.
func botIDFromToken(token string) snowflake {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || parts[2] == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return 0
	}
	digits, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[0], "="))
	if err != nil {
		return 0
	}
	return parseSnowflake(string(digits))
}

// A Channel is one Discord bot. It implements channel.Channel, Streamer, Fetcher, Prober and MenuSetter.
type Channel struct {
	botID   snowflake
	intents intents
	api     apiClient
	client  *http.Client
	log     *slog.Logger

	parents  idCache // from a thread to its parent channel; zero for other channels
	roleBots idCache // from a role to the bot that it belongs to; zero for other roles
	targets  idCache // from an id that a user typed to the channel to write to
}

// New returns a Channel that connects through client. It does no I/O.
func New(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	api := apiClient{channel.NewHTTPClient("Discord", client), strings.TrimRight(settings.URL, "/"), string(settings.Token)}
	c := &Channel{botID: botIDFromToken(api.token), intents: basicIntents, api: api, client: client, log: log}
	if settings.MessageContent {
		c.intents |= contentIntent
	}
	return c
}

// Account implements channel.Channel.
func (c *Channel) Account() string { return "discord:" + c.botID.String() }

// editInterval leaves room for a final frame within the reported limit of five edits in five seconds.
const editInterval = 1250 * time.Millisecond

var limits = channel.Limits{
	MaxSize: 2000,
	Size:    renderedSize,
	Rates: []channel.Rate{
		{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat},
		{Count: 40, Per: time.Second, Scope: channel.PerAccount}, // The limit is 50, and edits count too.
	},
	FrameInterval:      editInterval,
	GroupFrameInterval: editInterval,
	SilentEdits:        true,
	Buttons:            channel.ButtonsInline,
	EditsSent:          true,
	SharedMenu:         true,
	MaxFile:            10 << 20,
	KeyTTL:             2 * time.Minute, // Discord keeps a nonce for "a few minutes"
	KeyedFiles:         true,
	KeyedStreams:       true,
}

// Limits implements channel.Channel.
func (c *Channel) Limits() channel.Limits { return limits }

// contentFlags are the application flags that allow contentIntent.
const contentFlags = 1<<18 | 1<<19

const contentAdvice = "turn on Message Content Intent on the Bot page of Discord's developer portal, or remove message_content"

// Probe implements channel.Prober. It starts no session, because Discord limits the number of sessions.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	var me user
	if err := c.api.call(ctx, http.MethodGet, "/users/@me", nil, &me); err != nil {
		return "", err
	}
	switch application, err := c.application(ctx); {
	case err != nil:
		return "", err
	case application.Endpoint != "":
		return "", errors.New("clicks on buttons go to the application's Interactions Endpoint URL; clear that in Discord's developer portal")
	case c.intents&contentIntent != 0 && application.Flags&contentFlags == 0:
		return "", errors.New("the bot may not read message content; " + contentAdvice)
	}
	return "the token is accepted, for @" + me.Name, nil
}

// An application is what a bot belongs to. The id of an old one differs from its bot's.
type application struct {
	ID       snowflake `json:"id"`
	Flags    int64     `json:"flags"`
	Endpoint string    `json:"interactions_endpoint_url"`
}

func (c *Channel) application(ctx context.Context) (a application, err error) {
	err = c.api.call(ctx, http.MethodGet, "/oauth2/applications/@me", nil, &a)
	return a, err
}
