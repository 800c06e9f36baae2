package wecom

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"errand/internal/channel"
)

var errNoReply = errors.New("WeCom streams only in answer to a message")

// A Channel is a bot on the long connection. It implements channel.Channel, Streamer, Fetcher and Prober.
type Channel struct {
	bot
	client *http.Client
	conn   atomic.Pointer[connection] // nil unless subscribed
	cards  cardCache
}

func newChannel(settings Settings, client *http.Client, log *slog.Logger) *Channel {
	return &Channel{bot: newBot(settings, client, log), client: client}
}

// Limits implements channel.Channel.
func (*Channel) Limits() channel.Limits {
	limits := commonLimits
	limits.Buttons, limits.MaxFile, limits.SendsOverConnection = channel.ButtonsSeparate, maxFileBytes, true
	return limits
}

// Send pushes a message to a chat that has written to the bot before.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	conn, body := c.conn.Load(), pushBody{ChatID: post.To.Chat}
	// An address that a user typed does not say what kind of chat it names, so WeCom is left to detect that.
	if post.To.Group {
		body.ChatType = chatTypeGroup
	} else if post.To.Reply != "" {
		body.ChatType = chatTypeSingle
	}
	switch {
	case post.File != nil:
		var err error
		if body.outgoingMessage, err = upload(ctx, conn, post.File); err != nil {
			return channel.Receipt{}, err
		}
	case len(post.Buttons) > 0:
		body.outgoingMessage = outgoingMessage{MsgType: "template_card", Card: newCard(post)}
		c.cards.add(body.Card)
	default:
		body.outgoingMessage = newMarkdownMessage(post.Content)
	}
	response, err := conn.roundTrip(ctx, newRequest(cmdPush, &body))
	if response.code == codeDuplicateTask && post.Retry {
		err = nil // An earlier attempt has sent this card.
	}
	return channel.Receipt{}, err
}

// Stream implements channel.Streamer. The frame's Key is the stream's id.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	if frame.To.Reply == "" {
		return channel.Receipt{}, channel.Refuse(channel.ReplyGone, errNoReply)
	}
	body := streamBody{MsgType: "stream", Stream: newStreamFrame(frame.Key, frame)}
	return channel.Receipt{}, c.conn.Load().call(ctx, request{cmdRespond, headers{frame.To.Reply}, &body})
}

// Ping implements channel.Pinger, on the connection that messages use.
func (c *Channel) Ping(ctx context.Context, _ channel.Post) error {
	return c.conn.Load().call(ctx, newRequest(cmdPing, nil))
}
