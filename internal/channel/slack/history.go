package slack

import (
	"context"
	"fmt"
	"iter"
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
