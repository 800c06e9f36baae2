package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"errand/internal/channel"
)

const (
	// Catching up reads at most maxPages in each tracked channel, and nothing older than maxCatchUpAge.
	pageSize      = 100
	maxPages      = 10
	maxCatchUpAge = 24 * time.Hour
	// historyRetryTimeout is how long failures to read history may delay newer messages. After that,
	// the newer messages go first, and the history is tried again every historyRetryInterval.
	historyRetryTimeout  = 5 * time.Minute
	historyRetryInterval = time.Minute
)

// catchUp stores the messages that were written between the last session and this one. It runs before the
// session's events are handled, to keep each chat in order. Later calls read only the delayed channels. The
// inbox drops duplicates.
func (l *listener) catchUp(ctx context.Context) error {
	isDue := !l.bookmark.CatchUpSince.IsZero()
	for _, channelID := range l.bookmark.channelIDs() {
		if !isDue && !l.bookmark.Positions[channelID].Delayed {
			continue
		}
		if err := l.catchUpChannel(ctx, channelID); err != nil {
			return err
		}
	}
	l.bookmark.CatchUpSince = time.Time{}
	return l.saveBookmark()
}

func (l *listener) catchUpChannel(ctx context.Context, channelID snowflake) error {
	for range maxPages {
		messages, more, err := l.nextPage(ctx, channelID)
		switch {
		case err == nil:
		case channel.IsRefusal(err, channel.Rejected):
			l.log.Warn("a chat's history is closed to the bot", "chat", channelID, "error", err)
			delete(l.bookmark.Positions, channelID)
			return nil
		case ctx.Err() == nil && time.Since(l.bookmark.CatchUpSince).Abs() > historyRetryTimeout:
			l.log.Warn("a chat's history cannot be read yet, so its missed messages are delayed", "chat", channelID, "error", err)
			l.bookmark.setDelayed(channelID, true)
			return nil
		default:
			return fmt.Errorf("read the history of channel %s: %w", channelID, err)
		}

		b := batch{isHistory: true}
		for _, m := range messages {
			channel.GuardEvent(l.log, func() { err = l.addMessage(ctx, &b, m) })
			if err != nil {
				return err
			}
		}
		if err := l.store(ctx, &b); err != nil {
			return err
		}
		if !more {
			l.bookmark.setDelayed(channelID, false)
			return nil
		}
	}
	l.bookmark.setDelayed(channelID, false)
	l.log.Warn("a chat has more history than is read, so messages may be missed", "chat", channelID, "read", maxPages*pageSize)
	return nil
}

// nextPage returns the next messages after a channel's read position, oldest first.
func (l *listener) nextPage(ctx context.Context, channelID snowflake) (messages []*message, more bool, err error) {
	position := l.bookmark.Positions[channelID]
	after := max(position.LastMessageID, snowflakeAt(time.Now().Add(-maxCatchUpAge)))
	var page []json.RawMessage
	if err := l.getWithRetry(ctx, fmt.Sprintf("%s/messages?after=%s&limit=%d", channelID.channelPath(), after, pageSize), &page); err != nil {
		return nil, false, err
	}
	for _, data := range page {
		if m := l.decodeMessage(data); m != nil {
			m.ChannelID, m.GuildID = channelID, position.GuildID
			messages = append(messages, m)
		}
	}
	slices.SortFunc(messages, func(a, b *message) int { return cmp.Compare(a.ID, b.ID) })
	return messages, len(page) >= pageSize, nil
}
