package discord

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"errand/internal/channel"
)

const (
	maxNonceLength = 25
	suppressEmbeds = 1 << 2 // Without this flag, Discord fetches every link that an agent writes.

	rowComponent    = 1
	buttonComponent = 2
	greyButton      = 2
)

// An outgoingMessage is the body of a request that sends or edits a message.
type outgoingMessage struct {
	Content string `json:"content"`
	Flags   int    `json:"flags"`
	// Mentions is always sent empty, to allow no mentions. An edit without this field would allow all
	// mentions.
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Components []component `json:"components"`

	Nonce        string `json:"nonce,omitempty"`
	EnforceNonce bool   `json:"enforce_nonce,omitempty"`
	Quoted       struct {
		ID       snowflake `json:"message_id"`
		Required bool      `json:"fail_if_not_exists"`
	} `json:"message_reference,omitzero"`
}

type component struct {
	Type       int         `json:"type"`
	Style      int         `json:"style,omitempty"`
	Label      string      `json:"label,omitempty"`
	CustomID   string      `json:"custom_id,omitempty"`
	Components []component `json:"components,omitempty"`
}

// A sentMessage is Discord's response to a new message.
type sentMessage struct {
	ID         snowflake  `json:"id"`
	Content    string     `json:"content"`
	Components []struct{} `json:"components"`
}

func newOutgoingMessage(content channel.Content) outgoingMessage {
	out := outgoingMessage{Content: render(content), Flags: suppressEmbeds, Components: []component{}}
	if len(content.Buttons) > 0 {
		row := component{Type: rowComponent}
		for _, b := range content.Buttons {
			row.Components = append(row.Components, component{Type: buttonComponent, Style: greyButton, Label: b.Label, CustomID: b.Value})
		}
		out.Components = append(out.Components, row)
	}
	return out
}

// Send implements channel.Channel. In a group, the new message quotes the message that it answers.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	target, err := c.resolveChannel(ctx, post.To)
	if err == nil {
		_, err = c.createMessage(ctx, target, post, newOutgoingMessage(post.Content))
	}
	return channel.Receipt{}, err
}

// Stream implements channel.Streamer. The first frame creates a message, and later frames edit it.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	target, err := c.resolveChannel(ctx, frame.To)
	if err != nil {
		return channel.Receipt{}, err
	}
	out, id := newOutgoingMessage(frame.Content), parseSnowflake(frame.Ref)
	switch {
	case frame.Ref == "":
		id, err = c.startStream(ctx, target, frame, out)
	case frame.Discard:
		if err = c.api.call(ctx, http.MethodDelete, target.channelPath()+"/messages/"+id.String(), nil, nil); channel.CannotDelete(err) {
			err = c.editMessage(ctx, target, id, out)
		}
	default:
		err = c.editMessage(ctx, target, id, out)
	}
	if err != nil {
		return channel.Receipt{}, err
	}
	return channel.Receipt{Ref: id.String()}, nil
}

// startStream shows a first frame. If Discord knows the nonce, it returns the message from the earlier attempt,
// whose text may be out of date.
func (c *Channel) startStream(ctx context.Context, target snowflake, frame channel.Frame, out outgoingMessage) (snowflake, error) {
	began := time.Now()
	first, err := c.createMessage(ctx, target, frame.Post, out)
	stale := first.Content != strings.TrimSpace(out.Content) || len(first.Components) != len(out.Components)
	if err != nil || !frame.Retry || !stale {
		return first.ID, err
	}
	mayBeNew := first.ID >= snowflakeAt(c.api.httpClient.Now().Add(-time.Since(began)-channel.ClockTolerance))
	err = c.editMessage(ctx, target, first.ID, out)
	if mayBeNew { // A refused edit means that nothing was shown only if the message is from an earlier attempt.
		err = channel.AsUnknownOutcome(err)
	}
	return first.ID, err
}

func (c *Channel) editMessage(ctx context.Context, target, id snowflake, out outgoingMessage) error {
	if err := c.api.call(ctx, http.MethodPatch, target.channelPath()+"/messages/"+id.String(), out, new(sentMessage)); err != nil {
		return fmt.Errorf("edit a message: %w", err)
	}
	return nil
}

func (c *Channel) createMessage(ctx context.Context, target snowflake, post channel.Post, out outgoingMessage) (created sentMessage, err error) {
	if post.Key != "" {
		out.Nonce, out.EnforceNonce = nonce(post.Key), true
	}
	if post.To.Group {
		out.Quoted.ID = parseSnowflake(post.To.Reply)
	}
	attempt := func() error {
		request := channel.Request{JSON: out}
		if post.File != nil {
			request = channel.Request{Form: map[string]string{"payload_json": channel.EncodeJSON(out)}, File: post.File, FileField: "files[0]"}
		}
		return c.api.do(ctx, target.channelPath()+"/messages", request, &created)
	}
	if err = attempt(); asAPIError(err).Code == codeReplyForbidden { // Quoting needs a separate permission.
		out.Quoted.ID = 0
		err = attempt()
	}
	if err == nil && created.ID == 0 {
		err = errors.New("the answer names no message")
	}
	if err != nil {
		return created, fmt.Errorf("send a message: %w", err)
	}
	return created, nil
}

// nonce returns a hash of key. Keys are longer than Discord allows, and truncating them could make two keys
// equal.
func nonce(key string) string {
	digest := sha256.Sum256([]byte(key))
	return base64.RawURLEncoding.EncodeToString(digest[:])[:maxNonceLength]
}

// Ping implements channel.Pinger. Discord rejects an empty message.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	target, err := c.resolveChannel(ctx, post.To)
	if err != nil {
		return err
	}
	return c.api.call(ctx, http.MethodPost, target.channelPath()+"/messages", outgoingMessage{Components: []component{}}, nil)
}
