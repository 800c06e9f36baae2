package forge_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/forge"
	"errand/internal/channel/forge/forgetest"
	"errand/internal/config"
)

// A kind is an adapter with its fake.
type kind struct {
	newFake    func() *forgetest.Forge
	newChannel func(forge.Settings, *http.Client, *slog.Logger) channel.Channel
	pullSign   string
}

var kinds = map[string]kind{
	"github": {func() *forgetest.Forge { return forgetest.NewGitHub().Forge }, func(s forge.Settings, client *http.Client, log *slog.Logger) channel.Channel {
		return forge.NewGitHub(forge.GitHubSettings{Settings: s}, client, log)
	}, "#"},
	"gitlab": {func() *forgetest.Forge { return forgetest.NewGitLab().Forge }, forge.NewGitLab, "!"},
	"gitea":  {func() *forgetest.Forge { return forgetest.NewGitea().Forge }, forge.NewGitea, "#"},
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, k := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			channeltest.Run(t, channeltest.Subject{
				NewPlatform: func() channeltest.Platform { return k.newFake() },
				NewChannel: func(url, token string, client *http.Client) channel.Channel {
					s := forge.Settings{URL: url, Token: config.Secret(token), Repos: []string{forgetest.Repo}, Poll: 20 * time.Second}
					if strings.HasPrefix(url, "https:") { // This test runs on the real clock.
						s.Poll = 10 * time.Millisecond
					}
					return directChats{k.newChannel(s, client, slog.New(slog.DiscardHandler))}
				},
				Secret: forgetest.Token, WrongSecret: "forge-token-revoked-77aa01", CatchesUp: true,
				Skip: map[string]string{"inbound files": "a comment has only links to its files"},
			})
		})
	}
}

// directChats gives the suite the direct chats that a forge lacks. It calls each issue by its number, and an
// issue whose number is its writer's id is not a group.
type directChats struct{ channel.Channel }

func (d directChats) Listen(ctx context.Context, inbox channel.Inbox) error {
	return d.Channel.Listen(ctx, directInbox{inbox})
}

func (d directChats) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	post.To.Chat = forgetest.Repo + "#" + post.To.Chat
	return d.Channel.Send(ctx, post)
}

type directInbox struct{ channel.Inbox }

func (d directInbox) Receive(ctx context.Context, messages []channel.Message) error {
	for i := range messages {
		to := &messages[i].ReplyTo
		to.Chat = strings.TrimPrefix(to.Chat, forgetest.Repo+"#")
		to.Group = to.Group && to.Chat != messages[i].Sender
	}
	return d.Inbox.Receive(ctx, messages)
}
