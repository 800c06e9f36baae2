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

func (clicked *click) userID() snowflake { return cmp.Or(clicked.Member.User.ID, clicked.User.ID) }

func (c *Channel) convertClick(ctx context.Context, clicked *click) (channel.Message, error) {
	clicked.Channel.ID = clicked.ChannelID
	to, err := c.replyAddress(ctx, clicked.Channel, clicked.GuildID, clicked.userID(), clicked.Message.ID)
	return channel.Message{ID: clicked.ID.String(), Sender: clicked.userID().String(), ReplyTo: to, Text: clicked.Data.Value}, err
}

// acknowledgeClick responds to a click in the background, so that Discord does not show it as failed. The
// click is stored even if the response fails.
func (c *Channel) acknowledgeClick(ctx context.Context, conn *connection, clicked *click) {
	conn.Go(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clickAckTimeout)
		defer cancel()
		route := "/interactions/" + clicked.ID.String() + "/" + url.PathEscape(clicked.Token) + "/callback"
		response := struct {
			Type int `json:"type"`
		}{responseDeferredUpdate}
		if err := c.api.call(ctx, http.MethodPost, route, response, nil); err != nil {
			c.log.Info("a click is stored, but Discord may show it as failed", "error", err)
		}
		return nil
	})
}
