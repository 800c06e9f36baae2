package feishu

import (
	"context"
	"net/http"

	"errand/internal/channel"
)

// An outgoingMessage is the body of a request that sends a message or a reply.
type outgoingMessage struct {
	Receiver string `json:"receive_id,omitempty"`
	Kind     string `json:"msg_type"`
	Content  string `json:"content"`
	InThread bool   `json:"reply_in_thread,omitempty"`
	UUID     string `json:"uuid,omitempty"`
}

// A sentMessage is Feishu's response to a new message.
type sentMessage struct {
	ID      string `json:"message_id"`
	Created string `json:"create_time"` // in Unix milliseconds
}

// Send implements channel.Channel. Text is sent as rich text, or as a card if it has buttons.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	var out outgoingMessage
	rendered, err := render(post)
	switch {
	case post.File != nil:
		out, err = c.upload(ctx, post.File)
	case len(post.Buttons) > 0:
		out = rendered.inlineCard()
	default:
		out = rendered.richText()
	}
	if err == nil {
		_, err = c.sendMessage(ctx, post, out)
	}
	return channel.Receipt{}, err
}

// sendMessage sends out with the post's Key as its uuid. In a group or a thread, it replies to the message
// that it answers, or else to the thread's first message. If those were recalled, it sends to the chat.
func (c *Channel) sendMessage(ctx context.Context, post channel.Post, out outgoingMessage) (sentMessage, error) {
	var response struct{ Data sentMessage }
	to := post.To
	out.UUID, out.InThread = post.Key, to.Thread != ""
	for _, parent := range []string{to.Reply, to.Thread} {
		if !isValidID(parent) || !to.Group && !out.InThread {
			continue
		}
		if err := c.api.call(ctx, http.MethodPost, "/im/v1/messages/"+parent+"/reply", out, &response); !channel.IsRefusal(err, channel.BubbleGone) {
			return response.Data, err
		}
	}
	kind := "open_id"
	if isChatID(to.Chat) {
		kind = "chat_id"
	}
	out.Receiver, out.InThread = to.Chat, false
	err := c.api.call(ctx, http.MethodPost, "/im/v1/messages?receive_id_type="+kind, out, &response)
	return response.Data, err
}

// Ping implements channel.Pinger. Feishu rejects a message that has no content.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	_, err := c.sendMessage(ctx, channel.Post{To: post.To}, outgoingMessage{Kind: "post"})
	return err
}
