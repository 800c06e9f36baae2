package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// settleTime lets the forge finish a request whose response was lost, before a retry looks for its result.
const settleTime = 2 * time.Second

// Send implements channel.Channel. No forge has idempotency keys, so a retry first looks for the comment's marker.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	at, err := c.parseChat(post.To.Chat)
	if err != nil {
		return channel.Receipt{}, err
	}
	body := marker(post.Key) + "\n\n" + render(post.Content)
	if markdown.UTF16Len(body) > maxComment {
		return channel.Receipt{}, channel.Refuse(channel.Rejected, fmt.Errorf("a comment can have at most %d characters", maxComment))
	}
	if post.Retry {
		channel.Sleep(ctx, settleTime)
		if found, err := c.hasComment(ctx, at, post.Key); found || err != nil {
			return channel.Receipt{}, channel.AsRefusal(err)
		}
	}
	err = c.api.post(ctx, at, post.To.Reply, body)
	if post.To.Reply != "" && errors.Is(err, errNotFound) { // The thread has been deleted.
		err = c.api.post(ctx, at, "", body)
	}
	return channel.Receipt{}, err
}

func (c *Channel) hasComment(ctx context.Context, at ref, key string) (bool, error) {
	login, err := c.api.login(ctx)
	if err != nil {
		return false, err
	}
	i, err := c.api.issue(ctx, at)
	if err != nil {
		return false, err
	}
	comments, err := c.api.comments(ctx, &i)
	return slices.ContainsFunc(comments, func(found comment) bool {
		return strings.EqualFold(found.author.login, login) && strings.HasPrefix(found.body, marker(key))
	}), err
}

// Acknowledge implements channel.Acknowledger, with the reaction "eyes".
func (c *Channel) Acknowledge(ctx context.Context, m channel.Message) error {
	at, err := c.parseChat(m.ReplyTo.Chat)
	if err != nil {
		return err
	}
	return c.api.react(ctx, at, parseCommentID(m.ID))
}
