package slack

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// At most maxPages of pageSize items are read from a list.
const (
	pageSize = 200
	maxPages = 5
)

var errTooManyPages = fmt.Errorf("there are more than the %d that are read", pageSize*maxPages)

// parseTimestamp parses a ts such as 1700000000.000100. It returns the zero time for invalid input.
func parseTimestamp(ts string) time.Time {
	whole, fraction, _ := strings.Cut(ts, ".")
	micros, err := strconv.ParseUint(whole+fraction, 10, 60)
	if err != nil || len(fraction) != 6 {
		return time.Time{}
	}
	return time.UnixMicro(int64(micros))
}

func formatTimestamp(t time.Time) string {
	return fmt.Sprintf("%d.%06d", t.Unix(), t.Nanosecond()/1000)
}

// A page is one page of a list of messages or conversations.
type page struct {
	Messages []message
	Channels []struct{ ID string }
	Next     struct {
		Cursor string `json:"next_cursor"`
	} `json:"response_metadata"`
}

// pages yields the pages of a list. It ends with errTooManyPages if there are more than maxPages.
func (c *Channel) pages(ctx context.Context, method string, args params) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		args["limit"] = strconv.Itoa(pageSize)
		for range maxPages {
			var p page
			err := c.botAPI.call(ctx, method, args, &p)
			args["cursor"] = p.Next.Cursor
			if !yield(p, err) || err != nil || p.Next.Cursor == "" {
				return
			}
		}
		yield(page{}, fmt.Errorf("%s: %w", method, errTooManyPages))
	}
}

// history yields a thread's messages, oldest first. Without a thread, it yields the conversation's top-level
// messages, newest first.
func (c *Channel) history(ctx context.Context, at destination, args params) iter.Seq2[page, error] {
	args["channel"], args["ts"] = at.conversation, at.thread
	if at.thread != "" {
		return c.pages(ctx, "conversations.replies", args)
	}
	return c.pages(ctx, "conversations.history", args)
}

const (
	// maxCatchUpAge is the age of the oldest missed message that is read.
	maxCatchUpAge = 24 * time.Hour
	// maxThreadAge is how far back history is searched for the first messages of threads, after the first page.
	// maxThreads is how many threads are read in each conversation.
	maxThreadAge = 7 * 24 * time.Hour
	maxThreads   = 40
)

// missedMessages returns a conversation's messages since the bookmark, oldest first, including replies in the
// bot's threads. It returns false if a retry was scheduled.
func (l *listener) missedMessages(ctx context.Context, conversation string) (missed []*message, ok bool) {
	since := slices.MaxFunc([]time.Time{l.bookmark, l.botAPI.Now().Add(-maxCatchUpAge)}, time.Time.Compare)
	recent, err := l.recentMessages(ctx, conversation, since)
	if err != nil && l.scheduleRetry(ctx, fmt.Errorf("read %s: %w", conversation, err)) {
		return nil, false
	}
	var replies []*message
	for _, parent := range l.activeThreads(recent, since) {
		if parent.replyThread() != "" && parent.isFromPerson(l.bot.User) && parent.isAddressedTo(l.bot.User) {
			addToCache(l.joinedThreads, messageID{conversation, parent.TS}, true) // This saves a request in quoteParent.
		}
		for page, err := range l.history(ctx, destination{conversation: conversation, thread: parent.TS}, params{"oldest": formatTimestamp(since), "inclusive": "true"}) {
			if err != nil && l.scheduleRetry(ctx, fmt.Errorf("read a thread in %s: %w", conversation, err)) {
				return nil, false
			}
			for _, m := range page.Messages {
				m.Channel, m.ParentUser = conversation, parent.User
				replies = append(replies, &m)
			}
		}
	}
	missed = slices.DeleteFunc(append(replies, recent...), func(m *message) bool { return parseTimestamp(m.TS).Before(since) })
	slices.SortStableFunc(missed, func(a, b *message) int { return parseTimestamp(a.TS).Compare(parseTimestamp(b.TS)) })
	// Remove duplicates. A thread's first message is in both lists, and so is a reply that was also sent to
	// the channel.
	return slices.CompactFunc(missed, func(a, b *message) bool { return a.TS == b.TS }), true
}

// recentMessages returns a conversation's top-level messages back to since, and further back to maxThreadAge
// if the page limit allows. The older messages are needed because history shows a new reply only as a field
// of the thread's first message.
func (l *listener) recentMessages(ctx context.Context, conversation string, since time.Time) (messages []*message, _ error) {
	reached := l.botAPI.Now()
	for page, err := range l.history(ctx, destination{conversation: conversation}, params{}) {
		if err != nil && (!errors.Is(err, errTooManyPages) || !reached.Before(since)) {
			return messages, err
		}
		for _, m := range page.Messages {
			m.Channel, reached = conversation, parseTimestamp(m.TS)
			messages = append(messages, &m)
		}
		if l.botAPI.Now().Sub(reached) > maxThreadAge {
			break
		}
	}
	return messages, nil
}

// activeThreads returns the first messages of the threads that have a new reply and may involve the bot.
func (l *listener) activeThreads(messages []*message, since time.Time) (parents []*message) {
	self := l.bot.User
	for _, m := range messages {
		hasNewReply := m.ReplyCount > 0 && (m.LatestReply == "" || !parseTimestamp(m.LatestReply).Before(since))
		if hasNewReply && (m.User == self || m.isAddressedTo(self) || slices.Contains(m.Repliers, self) || m.ReplierCount > len(m.Repliers)) {
			parents = append(parents, m)
		}
	}
	if len(parents) <= maxThreads {
		return parents
	}
	l.log.Warn("only the latest threads of a chat on Slack are caught up with", "chat", parents[0].Channel, "threads", len(parents), "read", maxThreads)
	slices.SortFunc(parents, func(a, b *message) int { return parseTimestamp(b.LatestReply).Compare(parseTimestamp(a.LatestReply)) })
	return parents[:maxThreads]
}
