package telegram

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

// albumDelay is how long an album must get no new part before it counts as complete. It is also the time
// between polls while waiting. It must exceed half a second, because Telegram gives only one update to a poll
// that is repeated sooner.
const albumDelay = 750 * time.Millisecond

// An albumTracker waits for albums to be complete. Telegram sends one update for each file, and does not mark
// the last. The parts are not acknowledged while waiting, so each poll returns them again and a crash loses
// nothing.
type albumTracker struct {
	// firstSeen maps the offset of each album part in the last poll to the time when it first arrived.
	firstSeen map[int64]time.Time
}

// ready returns the longest prefix of a poll's events that contains only complete albums, with all their
// parts.
func (t *albumTracker) ready(events []event, polled time.Time) []event {
	seen, last := map[int64]time.Time{}, map[string]int{}
	for i, e := range events {
		if e.albumID != "" {
			seen[e.offset], last[e.albumID] = cmp.Or(t.firstSeen[e.offset], time.Now()), i
		}
	}
	t.firstSeen = seen

	n, albumsEnd := 0, 0
	for i, e := range events {
		if e.albumID != "" {
			// After a full poll more parts may be waiting on the server, so the album waits until it is first
			// in a poll.
			if polled.Sub(seen[events[last[e.albumID]].offset]) < albumDelay || len(events) >= maxBatch && n > 0 {
				break
			}
			albumsEnd = max(albumsEnd, last[e.albumID])
		}
		if i >= albumsEnd {
			n = i + 1
		}
	}
	return events[:n]
}

// mergeAlbumPart adds a part to an album. The album keeps the id of its first part.
func mergeAlbumPart(album, part *channel.Message) {
	album.Text = strings.TrimSpace(album.Text + "\n\n" + part.Text)
	album.Quote, album.QuoteAuthor = cmp.Or(album.Quote, part.Quote), cmp.Or(album.QuoteAuthor, part.QuoteAuthor)
	album.Forwarded = cmp.Or(album.Forwarded, part.Forwarded)
	album.Ambient = album.Ambient && part.Ambient
	for _, a := range part.Attachments {
		if !slices.Contains(album.Attachments, a) { // Every part repeats the quoted message's attachments.
			album.Attachments = append(album.Attachments, a)
		}
	}
}
