package discord

import (
	"context"
	"errors"
	"net/http"

	"errand/internal/channel"
)

// contentFlags are the application flags that allow contentIntent.
const contentFlags = 1<<18 | 1<<19

const contentAdvice = "turn on Message Content Intent on the Bot page of Discord's developer portal, or remove message_content"

// Probe implements channel.Prober. It starts no session, because Discord limits the number of sessions.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	var me user
	if err := c.api.call(ctx, http.MethodGet, "/users/@me", nil, &me); err != nil {
		return "", err
	}
	var application struct {
		Flags    int64  `json:"flags"`
		Endpoint string `json:"interactions_endpoint_url"`
	}
	switch err := c.api.call(ctx, http.MethodGet, "/oauth2/applications/@me", nil, &application); {
	case err != nil:
		return "", err
	case application.Endpoint != "":
		return "", errors.New("clicks on buttons go to the application's Interactions Endpoint URL; clear that in Discord's developer portal")
	case c.intents&contentIntent != 0 && application.Flags&contentFlags == 0:
		return "", errors.New("the bot may not read message content; " + contentAdvice)
	}
	return "the token is accepted, for @" + me.Name, nil
}

// Ping implements channel.Pinger. Discord rejects an empty message.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	target, err := c.resolveChannel(ctx, post.To)
	if err != nil {
		return err
	}
	return c.api.call(ctx, http.MethodPost, target.channelPath()+"/messages", outgoingMessage{Components: []component{}}, nil)
}
