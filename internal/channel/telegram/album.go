package telegram

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

// albumGap is how long an album must have gone without a new part. It is also the time between polls
// meanwhile, and Telegram gives only one update to a poll that is repeated within half a second.
const albumGap = 750 * time.Millisecond

// A gatherer waits for albums, which come as an update for each file with nothing to mark the last.
// The parts stay unconfirmed meanwhile, so each poll has them again and a crash loses none.
type gatherer struct {
	// seen has the time at which each part in the last poll first came, by its offset.
	seen map[int64]time.Time
}

// whole returns the longest start of a poll's events that has only finished albums, and all of each.
func (g *gatherer) whole(events []event, polled time.Time) []event {
	seen, last := map[int64]time.Time{}, map[string]int{}
	for i, e := range events {
		if e.album != "" {
			seen[e.offset], last[e.album] = cmp.Or(g.seen[e.offset], time.Now()), i
		}
	}
	g.seen = seen

	n, reach := 0, 0
	for i, e := range events {
		if e.album != "" {
			// A full poll hides what follows it, so there an album waits until it is at the front.
			if polled.Sub(seen[events[last[e.album]].offset]) < albumGap || len(events) >= maxBatch && n > 0 {
				break
			}
			reach = max(reach, last[e.album])
		}
		if i >= reach {
			n = i + 1
		}
	}
	return events[:n]
}

// merge adds a part to an album, which keeps the id of its first.
func merge(album, part *channel.Message) {
	album.Text = strings.TrimSpace(album.Text + "\n\n" + part.Text)
	album.Quote = cmp.Or(album.Quote, part.Quote)
	album.Forwarded = cmp.Or(album.Forwarded, part.Forwarded)
	album.Ambient = album.Ambient && part.Ambient
	for _, a := range part.Attachments {
		if !slices.Contains(album.Attachments, a) { // each part has those of a quoted message
			album.Attachments = append(album.Attachments, a)
		}
	}
}
