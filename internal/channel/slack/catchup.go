package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"errand/internal/channel"
)

const (
	// bookmarkLag is how far the bookmark stays behind the newest message, because Slack retries an event for
	// about six minutes. It is also the smallest step by which the bookmark advances.
	bookmarkLag       = 10 * time.Minute
	catchUpRetryDelay = 30 * time.Second
)

// A catchUpState tracks the reading of messages that were written while Errand was disconnected. The listener
// reads one conversation at a time, between envelopes.
type catchUpState struct {
	// bookmark is the time up to which all messages are stored. It starts as the time of the first
	// connection. newest is the time of the latest message received.
	bookmark, newest time.Time
	// catchingUp means that some conversations have not been read. listed means that pending has been filled
	// with their ids. done holds the conversations that have been read.
	catchingUp, listed bool
	pending            []string
	done               map[string]bool
	retryAt            time.Time
}

// loadBookmark loads the time to catch up from. On the first connection, it stores the current time.
func (l *listener) loadBookmark() error {
	stored, err := l.inbox.Bookmark()
	if err != nil {
		return fmt.Errorf("read the bookmark: %w", err)
	}
	l.bookmark = parseTimestamp(stored)
	if !l.bookmark.IsZero() {
		l.catchingUp, l.done = true, map[string]bool{}
		return nil
	}
	l.bookmark = l.botAPI.Now()
	if err := l.inbox.SetBookmark(formatTimestamp(l.bookmark)); err != nil {
		return fmt.Errorf("store the bookmark: %w", err)
	}
	return nil
}

// advanceBookmark moves the bookmark forward as messages arrive. A late bookmark causes only repeats, which the
// inbox drops.
func (l *listener) advanceBookmark() {
	if next := l.newest.Add(-bookmarkLag); !l.catchingUp && next.After(l.bookmark.Add(bookmarkLag)) {
		l.bookmark = next
		if err := l.inbox.SetBookmark(formatTimestamp(next)); err != nil {
			l.log.Warn("the bookmark for Slack's history could not be stored", "error", err)
		}
	}
}

// catchUpDue returns a channel that is ready when catchUpStep has work to do.
func (s *catchUpState) catchUpDue() <-chan time.Time {
	if !s.catchingUp {
		return nil
	}
	return time.After(time.Until(s.retryAt))
}

// catchUpStep does one step of catching up: it lists the conversations, or reads one of them.
func (l *listener) catchUpStep(ctx context.Context) error {
	switch {
	case !l.listed:
		l.listConversations(ctx)
	case len(l.pending) == 0:
		l.catchingUp, l.done = false, nil
	default:
		conversation := l.pending[0]
		err := l.catchUp(ctx, conversation)
		l.pending = l.pending[1:]
		if !l.done[conversation] {
			l.pending = append(l.pending, conversation)
		}
		return err
	}
	return nil
}

// listConversations fetches the bot's conversations, and puts the direct chats first.
func (l *listener) listConversations(ctx context.Context) {
	var direct, channels []string
	for page, err := range l.pages(ctx, "users.conversations", params{"types": "im,mpim,public_channel,private_channel", "exclude_archived": "true"}) {
		if err != nil && l.scheduleRetry(ctx, err) {
			return
		}
		for _, conversation := range page.Channels {
			if isDirect(conversation.ID) {
				direct = append(direct, conversation.ID)
			} else {
				channels = append(channels, conversation.ID)
			}
		}
	}
	l.listed, l.pending = true, slices.Concat(direct, channels)
}

// scheduleRetry reports whether reading should be retried after err. If so, it sets the time of the retry.
func (l *listener) scheduleRetry(ctx context.Context, err error) bool {
	if channel.IsPermanent(err) || hasCode(err, "missing_scope") || errors.Is(err, errTooManyPages) {
		l.log.Warn("some of what was written on Slack while Errand was away may be missed", "error", err)
		return false
	}
	wait := cmp.Or(channel.RetryAfter(err), catchUpRetryDelay)
	l.retryAt = time.Now().Add(wait)
	if ctx.Err() == nil {
		l.log.Info("catching up with Slack has to wait", "error", err, "retry_in", wait)
	}
	return true
}

// catchUpBeforeEvent reads a conversation's missed messages before a live event in it, to keep them in order.
// The event does not wait if Slack is refusing history requests.
func (l *listener) catchUpBeforeEvent(ctx context.Context, conversation string) error {
	if !l.catchingUp || time.Now().Before(l.retryAt) {
		return nil
	}
	return l.catchUp(ctx, conversation)
}

// catchUp stores a conversation's missed messages and marks it as done, unless a retry was scheduled.
func (l *listener) catchUp(ctx context.Context, conversation string) error {
	if l.done[conversation] {
		return nil
	}
	missed, ok := l.missedMessages(ctx, conversation)
	if !ok {
		return nil
	}
	var messages []channel.Message
	for _, m := range missed {
		channel.GuardEvent(l.log, func() { messages = l.appendMessage(ctx, messages, m, "history") })
	}
	l.done[conversation] = true
	return channel.Store(ctx, l.inbox, messages)
}
