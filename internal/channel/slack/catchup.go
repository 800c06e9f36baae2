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
	bookmarkLag = 10 * time.Minute
	retryAfter  = 30 * time.Second
)

// A backlog tracks the reading of messages that were written while Errand was disconnected. The listener
// reads one conversation at a time, between envelopes.
type backlog struct {
	// bookmark is the time up to which all messages are stored. It starts as the time of the first
	// connection. newest is the time of the latest message received.
	bookmark, newest time.Time
	// catchingUp means that some conversations have not been read. listed means that pending has been filled
	// with their ids. done holds the conversations that have been read.
	behind, listed bool
	unread         []string
	read           map[string]bool
	notBefore      time.Time
}

// openBookmark loads the time to catch up from. On the first connection, it stores the current time.
func (s *session) openBookmark() error {
	stored, err := s.inbox.Bookmark()
	if err != nil {
		return fmt.Errorf("read the bookmark: %w", err)
	}
	s.bookmark = instant(stored)
	if !s.bookmark.IsZero() {
		s.behind, s.read = true, map[string]bool{}
		return nil
	}
	s.bookmark = s.bot.now()
	if err := s.inbox.SetBookmark(stamp(s.bookmark)); err != nil {
		return fmt.Errorf("store the bookmark: %w", err)
	}
	return nil
}

// moveBookmark moves the bookmark forward as messages arrive. A late bookmark causes only repeats, which the
// inbox drops.
func (s *session) moveBookmark() {
	if next := s.newest.Add(-bookmarkLag); !s.behind && next.After(s.bookmark.Add(bookmarkLag)) {
		s.bookmark = next
		if err := s.inbox.SetBookmark(stamp(next)); err != nil {
			s.log.Warn("the bookmark for Slack's history could not be stored", "error", err)
		}
	}
}

// due returns a channel that is ready when catchUpStep has work to do.
func (b *backlog) due() <-chan time.Time {
	if !b.behind {
		return nil
	}
	return time.After(time.Until(b.notBefore))
}

// sweep does one step of catching up: it lists the conversations, or reads one of them.
func (s *session) sweep(ctx context.Context) error {
	switch {
	case !s.listed:
		s.list(ctx)
	case len(s.unread) == 0:
		s.behind, s.read = false, nil
	default:
		conversation := s.unread[0]
		err := s.catchUp(ctx, conversation)
		s.unread = s.unread[1:]
		if !s.read[conversation] {
			s.unread = append(s.unread, conversation)
		}
		return err
	}
	return nil
}

// list fetches the bot's conversations, and puts the direct chats first.
func (s *session) list(ctx context.Context) {
	var direct, channels []string
	for page, err := range s.pages(ctx, "users.conversations", params{"types": "im,mpim,public_channel,private_channel", "exclude_archived": "true"}) {
		if err != nil && s.postpone(ctx, err) {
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
	s.listed, s.unread = true, slices.Concat(direct, channels)
}

// postpone reports whether reading should be retried after err. If so, it sets the time of the retry.
func (s *session) postpone(ctx context.Context, err error) bool {
	if permanent(err) || answered(err, "missing_scope") || errors.Is(err, errTooMany) {
		s.log.Warn("some of what was written on Slack while Errand was away may be missed", "error", err)
		return false
	}
	wait := retryAfter
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
		wait = cmp.Or(refusal.RetryAfter, wait)
	}
	s.notBefore = time.Now().Add(wait)
	if ctx.Err() == nil {
		s.log.Info("catching up with Slack has to wait", "error", err, "retry_in", wait)
	}
	return true
}

// catchUpFirst reads a conversation's missed messages before a live event in it, to keep them in order. The
// event does not wait if Slack is refusing history requests.
func (s *session) catchUpFirst(ctx context.Context, conversation string) error {
	if !s.behind || time.Now().Before(s.notBefore) {
		return nil
	}
	return s.catchUp(ctx, conversation)
}

// catchUp stores a conversation's missed messages and marks it as done, unless a retry was scheduled.
func (s *session) catchUp(ctx context.Context, conversation string) error {
	if s.read[conversation] {
		return nil
	}
	missed, ok := s.missed(ctx, conversation)
	if !ok {
		return nil
	}
	var messages []channel.Message
	for _, m := range missed {
		messages = s.collect(ctx, messages, m, "history")
	}
	s.read[conversation] = true
	return s.store(ctx, messages)
}
