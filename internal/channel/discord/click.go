package discord

import (
	"cmp"
	"context"
	"encoding/json"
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

// addClick adds a click to the batch. It skips an interaction that is malformed or is not a click.
func (c *Channel) addClick(ctx context.Context, b *batch, data []byte) error {
	clicked := new(click)
	if err := json.Unmarshal(data, clicked); err != nil || clicked.Type != componentInteraction || clicked.ID == 0 || clicked.ChannelID == 0 || clicked.userID() == 0 {
		c.log.Warn("skipped an interaction from Discord that is not a click on a button", "id", clicked.ID, "error", err)
		return nil
	}
	clicked.Channel.ID = clicked.ChannelID
	to, err := c.replyAddress(ctx, clicked.Channel, clicked.GuildID, clicked.userID(), clicked.Message.ID)
	b.inbound = append(b.inbound, channel.Message{ID: clicked.ID.String(), Sender: clicked.userID().String(), ReplyTo: to, Text: clicked.Data.Value})
	b.clicks = append(b.clicks, clicked)
	return err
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
