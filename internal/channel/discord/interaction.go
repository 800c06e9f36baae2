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
	commandInteraction   = 2
	componentInteraction = 3
	// responseMessage answers with a message. responseDeferredUpdate acknowledges a click and changes nothing.
	responseMessage        = 4
	responseDeferredUpdate = 6
	// ephemeralFlag shows a message only to the person who has used the command.
	ephemeralFlag = 1 << 6
	// ackTimeout is how long Discord waits for the acknowledgement.
	ackTimeout = 3 * time.Second
)

// An interaction is a click on a button, or a command from the menu.
type interaction struct {
	ID        snowflake   `json:"id"`
	Type      int         `json:"type"`
	AppID     snowflake   `json:"application_id"`
	Token     string      `json:"token"`
	GuildID   snowflake   `json:"guild_id"`
	ChannelID snowflake   `json:"channel_id"`
	Channel   channelInfo `json:"channel"`
	User      user        `json:"user"` // in a direct chat
	Member    struct {
		User user `json:"user"`
	} `json:"member"` // on a server
	Data struct {
		Value     string    `json:"custom_id"`
		CommandID snowflake `json:"id"`
		Command   string    `json:"name"`
		Options   []struct {
			Value string `json:"value"`
		} `json:"options"`
	} `json:"data"`
	Message struct {
		ID snowflake `json:"id"`
	} `json:"message"`
}

func (i *interaction) user() user { return cmp.Or(i.Member.User, i.User) }

// text returns the message that the interaction stands for, or "" if Errand does not know its kind.
func (i *interaction) text() string {
	switch {
	case i.Type == componentInteraction:
		return i.Data.Value
	case i.Type != commandInteraction || i.Data.Command == "":
		return ""
	case len(i.Data.Options) > 0:
		return "/" + i.Data.Command + " " + i.Data.Options[0].Value
	}
	return "/" + i.Data.Command
}

// addInteraction adds a click or a command to the batch. It skips an interaction that is malformed, of another kind,
// or a command of another program.
func (c *Channel) addInteraction(ctx context.Context, b *batch, data []byte) error {
	i := new(interaction)
	if err := json.Unmarshal(data, i); err != nil || i.text() == "" || i.ID == 0 || i.ChannelID == 0 || i.user().ID == 0 {
		c.log.Warn("skipped an interaction from Discord that is not a click on a button or a command", "id", i.ID, "error", err)
		return nil
	}
	if i.Type == commandInteraction {
		if isOwn, err := c.isOwnCommand(ctx, i.AppID, i.Data.CommandID); !isOwn {
			return err
		}
	}
	i.Channel.ID = i.ChannelID
	sender := i.user()
	to, err := c.replyAddress(ctx, i.Channel, i.GuildID, sender.ID, i.Message.ID)
	m := channel.Message{ID: i.ID.String(), Sender: sender.ID.String(), ReplyTo: to, Text: i.text()}
	if i.Type == commandInteraction {
		m.SenderName = cmp.Or(sender.DisplayName, sender.Name)
	}
	b.inbound, b.interactions = append(b.inbound, m), append(b.interactions, i)
	return err
}

type interactionResponse struct {
	Type int `json:"type"`
	Data struct {
		Content string `json:"content"`
		Flags   int    `json:"flags"`
	} `json:"data,omitzero"`
}

// acknowledge responds to an interaction in the background, so that Discord does not show it as failed. It is stored
// even if the response fails. A command must get a message, so its sender is shown its name. Errand's own answer
// is an ordinary message, because a response cannot be retried after a restart.
func (c *Channel) acknowledge(ctx context.Context, conn *connection, i *interaction) {
	conn.Go(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ackTimeout)
		defer cancel()
		response := interactionResponse{Type: responseDeferredUpdate}
		if i.Type == commandInteraction {
			response.Type, response.Data.Content, response.Data.Flags = responseMessage, escape("/"+i.Data.Command), ephemeralFlag
		}
		route := "/interactions/" + i.ID.String() + "/" + url.PathEscape(i.Token) + "/callback"
		if err := c.api.call(ctx, http.MethodPost, route, response, nil); err != nil {
			c.log.Info("a click or a command is stored, but Discord may show it as failed", "error", err)
		}
		return nil
	})
}
