package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	// Catching up reads at most maxPages in each tracked channel, and nothing older than maxCatchUpAge.
	pageSize = 100
	maxPages = 10
	maxAge   = 24 * time.Hour
	// historyPatience is how long failures to read history may delay newer messages.
	historyPatience = 5 * time.Minute
)

// catchUp stores the messages that were written between the last session and this one. It runs before the
// session's events are handled, to keep each chat in order. The inbox drops duplicates.
func (l *listener) catchUp(ctx context.Context) error {
	if l.mark.Behind.IsZero() {
		return nil
	}
	for _, place := range l.mark.places() {
		if err := l.catchUpIn(ctx, place); err != nil {
			return err
		}
	}
	l.mark.Behind = time.Time{}
	return l.save()
}

func (l *listener) catchUpIn(ctx context.Context, place snowflake) error {
	for range maxPages {
		messages, more, err := l.nextPage(ctx, place)
		switch {
		case err == nil:
		case isRejected(err):
			l.log.Warn("a chat's history is closed to the bot", "chat", place, "error", err)
			delete(l.mark.Watched, place)
			return nil
		case ctx.Err() == nil && time.Since(l.mark.Behind).Abs() > historyPatience:
			l.log.Error("gave up reading a chat's history, so messages may be missed", "chat", place, "error", err)
			return nil
		default:
			return fmt.Errorf("read the history of channel %s: %w", place, err)
		}

		var b batch
		for _, m := range messages {
			if err := l.addMessage(ctx, &b, m); err != nil {
				return err
			}
		}
		if err := l.store(ctx, &b); err != nil || !more {
			return err
		}
	}
	l.log.Warn("a chat has more history than is read, so messages may be missed", "chat", place, "read", maxPages*pageSize)
	return nil
}

// nextPage returns the next messages after a channel's read position, oldest first.
func (l *listener) nextPage(ctx context.Context, place snowflake) (messages []*message, more bool, err error) {
	w := l.mark.Watched[place]
	after := max(w.Last, snowflakeAt(time.Now().Add(-maxAge)))
	var page []json.RawMessage
	if err := l.read(ctx, fmt.Sprintf("%s/messages?after=%s&limit=%d", place.route(), after, pageSize), &page); err != nil {
		return nil, false, err
	}
	for _, data := range page {
		if m := l.decodeMessage(data); m != nil {
			m.Place, m.Server = place, w.Server
			messages = append(messages, m)
		}
	}
	slices.SortFunc(messages, func(a, b *message) int { return cmp.Compare(a.ID, b.ID) })
	return messages, len(page) >= pageSize, nil
}
