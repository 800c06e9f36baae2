package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// maxDowntime is the age of the oldest missed message that is read.
	maxDowntime = 24 * time.Hour
	// threadAge is how far back history is searched for the first messages of threads, after the first page.
	// maxThreads is how many threads are read in each conversation.
	threadAge  = 7 * 24 * time.Hour
	maxThreads = 40
)

// missed returns a conversation's messages since the bookmark, oldest first, including replies in the bot's
// threads. It returns false if a retry was scheduled.
func (s *session) missed(ctx context.Context, conversation string) (missed []*message, ok bool) {
	since := slices.MaxFunc([]time.Time{s.bookmark, s.bot.now().Add(-maxDowntime)}, time.Time.Compare)
	recent, err := s.recent(ctx, conversation, since)
	if err != nil && s.postpone(ctx, fmt.Errorf("read %s: %w", conversation, err)) {
		return nil, false
	}
	var replies []*message
	for _, parent := range s.activeThreads(recent, since) {
		if parent.thread() != "" && parent.byPerson(s.me.User) && parent.addresses(s.me.User) {
			remember(s.joined, messageID{conversation, parent.TS}, true) // This saves a request in quoteParent.
		}
		for page, err := range s.history(ctx, place{conversation: conversation, thread: parent.TS}, params{"oldest": stamp(since), "inclusive": "true"}) {
			if err != nil && s.postpone(ctx, fmt.Errorf("read a thread in %s: %w", conversation, err)) {
				return nil, false
			}
			for _, m := range page.Messages {
				m.Channel, m.ParentUser = conversation, parent.User
				replies = append(replies, &m)
			}
		}
	}
	missed = slices.DeleteFunc(append(replies, recent...), func(m *message) bool { return instant(m.TS).Before(since) })
	slices.SortStableFunc(missed, func(a, b *message) int { return instant(a.TS).Compare(instant(b.TS)) })
	// Remove duplicates. A thread's first message is in both lists, and so is a reply that was also sent to
	// the channel.
	return slices.CompactFunc(missed, func(a, b *message) bool { return a.TS == b.TS }), true
}

// recent returns a conversation's top-level messages back to since, and further back to maxThreadAge if the
// page limit allows. The older messages are needed because history shows a new reply only as a field of the
// thread's first message.
func (s *session) recent(ctx context.Context, conversation string, since time.Time) (messages []*message, _ error) {
	reached := s.bot.now()
	for page, err := range s.history(ctx, place{conversation: conversation}, params{}) {
		if err != nil && (!errors.Is(err, errTooMany) || !reached.Before(since)) {
			return messages, err
		}
		for _, m := range page.Messages {
			m.Channel, reached = conversation, instant(m.TS)
			messages = append(messages, &m)
		}
		if s.bot.now().Sub(reached) > threadAge {
			break
		}
	}
	return messages, nil
}

// activeThreads returns the first messages of the threads that have a new reply and may involve the bot.
func (s *session) activeThreads(messages []*message, since time.Time) (parents []*message) {
	self := s.me.User
	for _, m := range messages {
		news := m.ReplyCount > 0 && (m.LatestReply == "" || !instant(m.LatestReply).Before(since))
		if news && (m.User == self || m.addresses(self) || slices.Contains(m.Repliers, self) || m.ReplierCount > len(m.Repliers)) {
			parents = append(parents, m)
		}
	}
	if len(parents) <= maxThreads {
		return parents
	}
	s.log.Warn("only the latest threads of a chat on Slack are caught up with", "chat", parents[0].Channel, "threads", len(parents), "read", maxThreads)
	slices.SortFunc(parents, func(a, b *message) int { return instant(b.LatestReply).Compare(instant(a.LatestReply)) })
	return parents[:maxThreads]
}
