package discord

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"errand/internal/channel"
)

const (
	componentInteraction = 3
	// responseDeferredUpdate is the response type that acknowledges a click and changes nothing.
	responseDeferredUpdate = 6
	// clickAckTimeout is how long Discord waits for the acknowledgement.
	clickAckTimeout = 3 * time.Second
)

type click struct {
	ID        snowflake   `json:"id"`
	Type      int         `json:"type"`
	Token     string      `json:"token"`
	GuildID   snowflake   `json:"guild_id"`
	ChannelID snowflake   `json:"channel_id"`
	Channel   channelInfo `json:"channel"`
	User      user        `json:"user"` // in a direct chat
	Member    struct {
		User user `json:"user"`
	} `json:"member"` // on a server
	Data struct {
		Value string `json:"custom_id"`
	} `json:"data"`
	Message struct {
		ID snowflake `json:"id"`
	} `json:"message"`
}

func (k *click) userID() snowflake { return cmp.Or(k.Member.User.ID, k.User.ID) }

func (c *Channel) convertClick(ctx context.Context, k *click) (channel.Message, error) {
	k.Channel.ID = k.ChannelID
	to, err := c.replyAddress(ctx, k.Channel, k.GuildID, k.userID(), k.Message.ID)
	return channel.Message{ID: k.ID.String(), Sender: k.userID().String(), ReplyTo: to, Text: k.Data.Value}, err
}

// acknowledgeClick responds to a click in the background, so that Discord does not show it as failed. The click is
// stored even if the response fails.
func (c *Channel) acknowledgeClick(ctx context.Context, conn *connection, k *click) {
	conn.Go(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clickAckTimeout)
		defer cancel()
		route := "/interactions/" + k.ID.String() + "/" + url.PathEscape(k.Token) + "/callback"
		response := struct {
			Type int `json:"type"`
		}{responseDeferredUpdate}
		if err := c.api.call(ctx, http.MethodPost, route, response, nil); err != nil {
			c.log.Info("a click is stored, but Discord may show it as failed", "error", err)
		}
		return nil
	})
}
