package telegram

import (
	"context"
	"errors"
	"time"

	"errand/internal/channel"
)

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

// Ping implements channel.Pinger. Telegram rejects a message that has no text or file.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	method := "sendMessage"
	if post.File != nil {
		method = "sendDocument"
	}
	_, err := call[present](ctx, c.api, method, sendRequest{ChatID: post.To.Chat}, queryTimeout)
	return err
}
