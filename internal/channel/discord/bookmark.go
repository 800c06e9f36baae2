package discord

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// maxWatched is how many channels are tracked for catching up.
	maxWatched = 100

	// Discord allows a new session every five seconds, and resets the token of a bot that starts more than
	// 1,000 in a day. So after a burst, starts are startRefillInterval apart: at most 730 a day.
	startGap   = 5 * time.Second
	startCost  = 2 * time.Minute
	startBurst = 10
)

// A bookmark is the state that is saved for the next process. It never points past the stored messages.
type bookmark struct {
	Session session `json:"session,omitzero"`
	Starts  starts  `json:"starts,omitzero"`
	// Watched holds the read position of each channel in which the bot was recently involved.
	Watched map[snowflake]watch `json:"watched,omitempty"`
	// Behind is the start time of a session whose missed history has not been read yet. Otherwise it is zero.
	Behind time.Time `json:"behind,omitzero"`
}

// A session holds what is needed to resume a gateway session.
type session struct {
	ID      string  `json:"id"`
	URL     string  `json:"url"`
	Seq     int64   `json:"seq"`
	Intents intents `json:"intents"`
}

// A watch is the last message that was read in a channel.
type watch struct {
	Server snowflake `json:"server,omitempty"`
	Last   snowflake `json:"last"`
}

// watch starts tracking m's channel from just before m, and reports whether the channel is new. If too many
// channels are tracked, it drops the one that has been quiet the longest.
func (b *bookmark) watch(m *message) bool {
	if _, known := b.Watched[m.Place]; known {
		return false
	}
	if b.Watched == nil {
		b.Watched = map[snowflake]watch{}
	}
	if len(b.Watched) >= maxWatched {
		places := b.places()
		delete(b.Watched, places[len(places)-1])
	}
	b.Watched[m.Place] = watch{m.Server, m.ID - 1}
	return true
}

// pass moves the read position of m's channel past m.
func (b *bookmark) pass(m *message) {
	if w, known := b.Watched[m.Place]; known {
		b.Watched[m.Place] = watch{w.Server, max(w.Last, m.ID)}
	}
}

// places returns the tracked channels, the most recently used first.
func (b *bookmark) places() []snowflake {
	return slices.SortedFunc(maps.Keys(b.Watched), func(p, q snowflake) int {
		return cmp.Compare(b.Watched[q].Last, b.Watched[p].Last)
	})
}

// starts is a token bucket that limits how often a new session is started. It is part of the bookmark, so
// that it survives a restart.
type starts struct {
	Last time.Time `json:"last"`
	// Paid is when the bucket will be full again.
	Paid time.Time `json:"paid"`
}

// wait returns how long the next start must wait. The result is capped, in case the clock was set back.
func (s starts) wait(now time.Time) time.Duration {
	afterLast := min(startGap, s.Last.Add(startGap).Sub(now))
	afterBurst := min(startCost, s.Paid.Add(-(startBurst-1)*startCost).Sub(now))
	return max(0, afterLast, afterBurst)
}

func (s *starts) count(now time.Time) {
	owed := min(max(0, s.Paid.Sub(now)), (startBurst-1)*startCost)
	s.Last, s.Paid = now, now.Add(owed+startCost)
}
