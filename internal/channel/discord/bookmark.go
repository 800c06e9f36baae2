package discord

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// maxTrackedChannels is how many channels are tracked for catching up.
	maxTrackedChannels = 100

	// Discord allows a new session every five seconds, and resets the token of a bot that starts more than
	// 1,000 in a day. So after a burst, starts are startRefillInterval apart: at most 730 a day.
	minStartInterval    = 5 * time.Second
	startRefillInterval = 2 * time.Minute
	startBurst          = 10
)

// A bookmark is the state that is saved for the next process. It never points past the stored messages.
type bookmark struct {
	Session session      `json:"session,omitzero"`
	Starts  startLimiter `json:"starts,omitzero"`
	// Positions holds the read position of each channel in which the bot was recently involved.
	Positions map[snowflake]readPosition `json:"watched,omitempty"`
	// CatchUpSince is the start time of a session whose missed history has not been read yet. Otherwise it is
	// zero.
	CatchUpSince time.Time `json:"behind,omitzero"`
}

// A session holds what is needed to resume a gateway session.
type session struct {
	ID      string  `json:"id"`
	URL     string  `json:"url"`
	Seq     int64   `json:"seq"`
	Intents intents `json:"intents"`
}

// A readPosition is the last message that was read in a channel.
type readPosition struct {
	GuildID       snowflake `json:"server,omitempty"`
	LastMessageID snowflake `json:"last"`
	// Delayed means that the history after LastMessageID could not be read yet. Live messages are stored
	// meanwhile, but they do not move the position.
	Delayed bool `json:"delayed,omitempty"`
}

// track starts tracking m's channel from just before m, and reports whether the channel is new. If too many
// channels are tracked, it drops the one that has been quiet the longest.
func (b *bookmark) track(m *message) bool {
	if _, known := b.Positions[m.ChannelID]; known {
		return false
	}
	if b.Positions == nil {
		b.Positions = map[snowflake]readPosition{}
	}
	if len(b.Positions) >= maxTrackedChannels {
		ids := b.channelIDs()
		delete(b.Positions, ids[len(ids)-1])
	}
	b.Positions[m.ChannelID] = readPosition{GuildID: m.GuildID, LastMessageID: m.ID - 1}
	return true
}

// markRead moves the read position of m's channel past m.
func (b *bookmark) markRead(m *message) {
	if position, known := b.Positions[m.ChannelID]; known {
		position.LastMessageID = max(position.LastMessageID, m.ID)
		b.Positions[m.ChannelID] = position
	}
}

func (b *bookmark) setDelayed(channelID snowflake, delayed bool) {
	if position, known := b.Positions[channelID]; known {
		position.Delayed = delayed
		b.Positions[channelID] = position
	}
}

// channelIDs returns the tracked channels, the most recently used first.
func (b *bookmark) channelIDs() []snowflake {
	return slices.SortedFunc(maps.Keys(b.Positions), func(p, q snowflake) int {
		return cmp.Compare(b.Positions[q].LastMessageID, b.Positions[p].LastMessageID)
	})
}

// startLimiter is a token bucket that limits how often a new session is started. It is part of the bookmark, so
// that it survives a restart.
type startLimiter struct {
	Last time.Time `json:"last"`
	// FullAt is when the bucket will be full again.
	FullAt time.Time `json:"paid"`
}

// delay returns how long the next start must wait. The result is capped, in case the clock was set back.
func (s startLimiter) delay(now time.Time) time.Duration {
	afterLast := min(minStartInterval, s.Last.Add(minStartInterval).Sub(now))
	afterBurst := min(startRefillInterval, s.FullAt.Add(-(startBurst-1)*startRefillInterval).Sub(now))
	return max(0, afterLast, afterBurst)
}

func (s *startLimiter) record(now time.Time) {
	refillTime := min(max(0, s.FullAt.Sub(now)), (startBurst-1)*startRefillInterval)
	s.Last, s.FullAt = now, now.Add(refillTime+startRefillInterval)
}
