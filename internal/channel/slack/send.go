package slack

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"errand/internal/channel"
)

const (
	// keyEventType is the event_type of the metadata that holds a Post's Key.
	keyEventType = "errand_message"
	// searchMargin extends the search for an earlier copy beyond keyLifetime.
	searchMargin = 5 * time.Minute
)

// metadata is the part of a message that only apps see.
type metadata struct {
	Type    string `json:"event_type"`
	Payload struct {
		Key string `json:"key"`
	} `json:"event_payload"`
}

func newKeyMetadata(key string) (m metadata) {
	m.Type, m.Payload.Key = keyEventType, key
	return m
}

// Send implements channel.Channel. Slack has no idempotency key, so each text message carries its Key as
// metadata. Before a retry, Send searches the chat for that Key.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	if err := checkSize(post.Content); err != nil {
		return channel.Receipt{}, err
	}
	at, err := c.resolve(ctx, post.To)
	switch {
	case err != nil:
		return channel.Receipt{}, err
	case post.File != nil:
		return channel.Receipt{}, c.upload(ctx, at, post.File)
	case post.Retry && post.Key != "":
		ts, err := c.findByKey(ctx, at, post.Key)
		if err != nil {
			return channel.Receipt{}, channel.AsRefusal(fmt.Errorf("look for an earlier copy: %w", err))
		}
		if ts != "" {
			return messageRef{conversation: at.conversation, ts: ts}.receipt(), nil
		}
	}
	return c.postMessage(ctx, at, post.Content, post.Key)
}

func (c *Channel) postMessage(ctx context.Context, at destination, content channel.Content, key string) (channel.Receipt, error) {
	args := contentParams(at.conversation, content)
	args["thread_ts"], args["unfurl_links"], args["unfurl_media"] = at.thread, "false", "false"
	if key != "" {
		args["metadata"] = channel.EncodeJSON(newKeyMetadata(key))
	}
	created, err := c.createMessage(ctx, "chat.postMessage", args)
	if err != nil {
		return channel.Receipt{}, err
	}
	return created.receipt(), nil
}

// createMessage calls a method that creates a message.
func (c *Channel) createMessage(ctx context.Context, method string, args params) (messageRef, error) {
	var created struct{ TS string }
	err := c.botAPI.call(ctx, method, args, &created)
	if err == nil && parseTimestamp(created.TS).IsZero() {
		err = errors.New(method + ": Slack's answer names no message")
	}
	return messageRef{conversation: args["channel"], ts: created.TS}, err
}

// findByKey returns the ts of the bot's message with this key, or "" if there is certainly no such message.
func (c *Channel) findByKey(ctx context.Context, at destination, key string) (ts string, err error) {
	self := c.cachedBot.Load()
	if self == nil {
		if self, err = c.fetchBotInfo(ctx); err != nil {
			return "", err
		}
	}
	since := c.botAPI.Now().Add(-keyLifetime - searchMargin)
	for page, err := range c.history(ctx, at, params{"oldest": formatTimestamp(since), "include_all_metadata": "true"}) {
		if err != nil {
			return "", err
		}
		for _, m := range page.Messages {
			if m.User == self.User && m.Metadata == newKeyMetadata(key) {
				return m.TS, nil
			}
		}
	}
	return "", nil
}

// Ping implements channel.Pinger. Slack rejects a message that has no text.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	at, err := c.resolve(ctx, post.To)
	if err != nil {
		return err
	}
	return c.botAPI.call(ctx, "chat.postMessage", params{"channel": at.conversation}, nil)
}

// A destination is an address in Slack's terms.
type destination struct {
	// conversation is the id of a channel or a direct chat. thread is the ts of a thread's first message.
	conversation, thread string
	// user and team identify the person who is being answered. They may be empty.
	user, team string
}

func isConversation(id string) bool { return id != "" && strings.ContainsAny(id[:1], "CGD") }

func isDirect(conversation string) bool { return strings.HasPrefix(conversation, "D") }

func (d destination) address() channel.Address {
	to := channel.Address{Chat: d.conversation, Thread: d.thread, Group: true, Reply: d.conversation + "/" + d.user + "/" + d.team}
	if isDirect(d.conversation) {
		to.Chat, to.Group = d.user, false
	}
	return to
}

// resolve converts an address to a destination. If the address is only a person's id, it asks Slack for the
// direct chat. Every error is a Refusal.
func (c *Channel) resolve(ctx context.Context, to channel.Address) (destination, error) {
	if reply := strings.Split(to.Reply, "/"); len(reply) == 3 {
		return destination{conversation: reply[0], thread: to.Thread, user: reply[1], team: reply[2]}, nil
	}
	if isConversation(to.Chat) {
		return destination{conversation: to.Chat, thread: to.Thread}, nil
	}
	if strings.Contains(to.Chat, ",") { // Slack would open a group chat with all of them.
		return destination{}, channel.Refuse(channel.Rejected, errors.New("an address on Slack is the id of one person or channel"))
	}
	var opened struct{ Channel struct{ ID string } }
	err := c.botAPI.call(ctx, "conversations.open", params{"users": to.Chat}, &opened)
	if err == nil && opened.Channel.ID == "" {
		err = errors.New("conversations.open: Slack's answer names no chat")
	}
	return destination{conversation: opened.Channel.ID, thread: to.Thread}, channel.AsRefusal(err)
}
