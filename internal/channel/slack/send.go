package slack

import (
	"context"
	"errors"
	"fmt"
	"time"

	"errand/internal/channel"
)

const (
	// keyEvent is the event_type of the metadata that holds a Post's Key.
	keyEvent = "errand_message"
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

func keyed(key string) (m metadata) {
	m.Type, m.Payload.Key = keyEvent, key
	return m
}

// Send implements channel.Channel. Slack has no idempotency key, so each text message carries its Key as
// metadata. Before a retry, Send searches the chat for that Key.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	if err := checkSize(post.Content); err != nil {
		return channel.Receipt{}, err
	}
	at, err := c.locate(ctx, post.To)
	switch {
	case err != nil:
		return channel.Receipt{}, err
	case post.File != nil:
		return channel.Receipt{}, c.upload(ctx, at, post.File)
	case post.Retry && post.Key != "":
		ts, err := c.find(ctx, at, post.Key)
		if err != nil {
			return channel.Receipt{}, unshown(fmt.Errorf("look for an earlier copy: %w", err))
		}
		if ts != "" {
			return bubble{conversation: at.conversation, ts: ts}.receipt(), nil
		}
	}
	return c.post(ctx, at, post.Content, post.Key)
}

func (c *Channel) post(ctx context.Context, at place, content channel.Content, key string) (channel.Receipt, error) {
	with := contentParams(at.conversation, content)
	with["thread_ts"], with["unfurl_links"], with["unfurl_media"] = at.thread, "false", "false"
	if key != "" {
		with["metadata"] = encode(keyed(key))
	}
	made, err := c.create(ctx, "chat.postMessage", with)
	if err != nil {
		return channel.Receipt{}, err
	}
	return made.receipt(), nil
}

// create calls a method that creates a message.
func (c *Channel) create(ctx context.Context, method string, with params) (bubble, error) {
	var made struct{ TS string }
	err := c.bot.call(ctx, method, with, &made)
	if err == nil && instant(made.TS).IsZero() {
		err = errors.New(method + ": Slack's answer names no message")
	}
	return bubble{conversation: with["channel"], ts: made.TS}, err
}

// find returns the ts of the bot's message with this key, or "" if there is certainly no such message.
func (c *Channel) find(ctx context.Context, at place, key string) (ts string, err error) {
	self := c.self.Load()
	if self == nil {
		if self, err = c.identify(ctx); err != nil {
			return "", err
		}
	}
	since := c.bot.now().Add(-keyLife - searchMargin)
	for page, err := range c.history(ctx, at, params{"oldest": stamp(since), "include_all_metadata": "true"}) {
		if err != nil {
			return "", err
		}
		for _, m := range page.Messages {
			if m.User == self.User && m.Metadata == keyed(key) {
				return m.TS, nil
			}
		}
	}
	return "", nil
}

// Ping implements channel.Pinger. Slack rejects a message that has no text.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	at, err := c.locate(ctx, post.To)
	if err != nil {
		return err
	}
	return c.bot.call(ctx, "chat.postMessage", params{"channel": at.conversation}, nil)
}
