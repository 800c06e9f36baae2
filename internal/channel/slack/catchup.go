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
func (s *listener) loadBookmark() error {
	stored, err := s.inbox.Bookmark()
	if err != nil {
		return fmt.Errorf("read the bookmark: %w", err)
	}
	s.bookmark = parseTimestamp(stored)
	if !s.bookmark.IsZero() {
		s.catchingUp, s.done = true, map[string]bool{}
		return nil
	}
	s.bookmark = s.botAPI.now()
	if err := s.inbox.SetBookmark(formatTimestamp(s.bookmark)); err != nil {
		return fmt.Errorf("store the bookmark: %w", err)
	}
	return nil
}

// advanceBookmark moves the bookmark forward as messages arrive. A late bookmark causes only repeats, which the
// inbox drops.
func (s *listener) advanceBookmark() {
	if next := s.newest.Add(-bookmarkLag); !s.catchingUp && next.After(s.bookmark.Add(bookmarkLag)) {
		s.bookmark = next
		if err := s.inbox.SetBookmark(formatTimestamp(next)); err != nil {
			s.log.Warn("the bookmark for Slack's history could not be stored", "error", err)
		}
	}
}

// catchUpDue returns a channel that is ready when catchUpStep has work to do.
func (b *catchUpState) catchUpDue() <-chan time.Time {
	if !b.catchingUp {
		return nil
	}
	return time.After(time.Until(b.retryAt))
}

// catchUpStep does one step of catching up: it lists the conversations, or reads one of them.
func (s *listener) catchUpStep(ctx context.Context) error {
	switch {
	case !s.listed:
		s.listConversations(ctx)
	case len(s.pending) == 0:
		s.catchingUp, s.done = false, nil
	default:
		conversation := s.pending[0]
		err := s.catchUp(ctx, conversation)
		s.pending = s.pending[1:]
		if !s.done[conversation] {
			s.pending = append(s.pending, conversation)
		}
		return err
	}
	return nil
}

// listConversations fetches the bot's conversations, and puts the direct chats first.
func (s *listener) listConversations(ctx context.Context) {
	var direct, channels []string
	for page, err := range s.pages(ctx, "users.conversations", params{"types": "im,mpim,public_channel,private_channel", "exclude_archived": "true"}) {
		if err != nil && s.scheduleRetry(ctx, err) {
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
	s.listed, s.pending = true, slices.Concat(direct, channels)
}

// scheduleRetry reports whether reading should be retried after err. If so, it sets the time of the retry.
func (s *listener) scheduleRetry(ctx context.Context, err error) bool {
	if isPermanent(err) || hasCode(err, "missing_scope") || errors.Is(err, errTooManyPages) {
		s.log.Warn("some of what was written on Slack while Errand was away may be missed", "error", err)
		return false
	}
	wait := catchUpRetryDelay
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
		wait = cmp.Or(refusal.RetryAfter, wait)
	}
	s.retryAt = time.Now().Add(wait)
	if ctx.Err() == nil {
		s.log.Info("catching up with Slack has to wait", "error", err, "retry_in", wait)
	}
	return true
}

// catchUpBeforeEvent reads a conversation's missed messages before a live event in it, to keep them in order. The
// event does not wait if Slack is refusing history requests.
func (s *listener) catchUpBeforeEvent(ctx context.Context, conversation string) error {
	if !s.catchingUp || time.Now().Before(s.retryAt) {
		return nil
	}
	return s.catchUp(ctx, conversation)
}

// catchUp stores a conversation's missed messages and marks it as done, unless a retry was scheduled.
func (s *listener) catchUp(ctx context.Context, conversation string) error {
	if s.done[conversation] {
		return nil
	}
	missed, ok := s.missedMessages(ctx, conversation)
	if !ok {
		return nil
	}
	var messages []channel.Message
	for _, m := range missed {
		messages = s.appendMessage(ctx, messages, m, "history")
	}
	s.done[conversation] = true
	return s.store(ctx, messages)
}
