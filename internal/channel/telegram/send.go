package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

const (
	sendTimeout = 30 * time.Second
	// buttonsPerRow is the most buttons that a phone can show side by side without cutting their labels.
	buttonsPerRow = 2
)

// A sendRequest has the parameters of sendMessage or editMessageText.
type sendRequest struct {
	ChatID    string       `json:"chat_id"`
	MessageID json.Number  `json:"message_id,omitempty"`
	ThreadID  json.Number  `json:"message_thread_id,omitempty"`
	Text      string       `json:"text"`
	Entities  []entity     `json:"entities,omitempty"`
	Reply     *replyParams `json:"reply_parameters,omitempty"`
	Markup    struct {
		Rows [][]button `json:"inline_keyboard"`
	} `json:"reply_markup,omitzero"`
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

type replyParams struct {
	MessageID json.Number `json:"message_id"`
	Optional  bool        `json:"allow_sending_without_reply"`
}

type button struct {
	Label string `json:"text"`
	Value string `json:"callback_data"`
}

func newSendRequest(chat string, content channel.Content) *sendRequest {
	out := &sendRequest{ChatID: chat}
	out.Text, out.Entities = render(content)
	out.Preview.Disabled = true
	var buttons []button
	for _, b := range content.Buttons {
		buttons = append(buttons, button(b))
	}
	out.Markup.Rows = slices.Collect(slices.Chunk(buttons, buttonsPerRow))
	return out
}

// replyParamsFor returns the parameters that make a group message quote the message that it answers. It
// returns nil for a direct chat, or if there is nothing to quote.
func replyParamsFor(to channel.Address) *replyParams {
	if !to.Group || to.Reply == "" {
		return nil
	}
	return &replyParams{MessageID: json.Number(to.Reply), Optional: true}
}

type sendResult struct {
	ID json.Number `json:"message_id"`
}

func toReceipt(message sendResult, err error) (channel.Receipt, error) {
	if err == nil && message.ID == "" {
		err = errors.New("the answer from Telegram names no message")
	}
	return channel.Receipt{Ref: message.ID.String()}, err
}

// Send implements channel.Channel.
func (c *Channel) Send(ctx context.Context, post channel.Post) (receipt channel.Receipt, err error) {
	err = c.migrations.send(post.To.Chat, func(chat string) (err error) {
		moved := post
		moved.To.Chat = chat
		if receipt, err = c.send(ctx, moved); err == nil && chat != post.To.Chat {
			receipt.Ref += "@" + chat
		}
		return err
	})
	return receipt, err
}

func (c *Channel) send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	if post.File != nil {
		return toReceipt(c.sendFile(ctx, post.To, post.File))
	}
	out := newSendRequest(post.To.Chat, post.Content)
	out.ThreadID, out.Reply = json.Number(post.To.Thread), replyParamsFor(post.To)
	return toReceipt(call[sendResult](ctx, c.api, "sendMessage", out, sendTimeout))
}

// Stream implements channel.Streamer. The first frame sends a new message, and later frames edit it.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	if frame.Ref == "" {
		return c.Send(ctx, frame.Post)
	}
	// The Ref names the chat if that has a new id. An older bubble stays in the group, where its id is valid.
	id, chat, _ := strings.Cut(frame.Ref, "@")
	chat = cmp.Or(chat, frame.To.Chat)
	if frame.Discard {
		if _, err := call[present](ctx, c.api, "deleteMessage", deleteRequest{chat, json.Number(id)}, sendTimeout); !channel.CannotDelete(err) {
			return channel.Receipt{}, err
		}
	}
	out := newSendRequest(chat, frame.Content)
	out.MessageID = json.Number(id)
	_, err := call[present](ctx, c.api, "editMessageText", out, sendTimeout)
	if err != nil && !errorMentions(err, "message is not modified") {
		return channel.Receipt{}, err
	}
	return channel.Receipt{Ref: frame.Ref}, nil
}

type deleteRequest struct {
	ChatID    string      `json:"chat_id"`
	MessageID json.Number `json:"message_id"`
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
