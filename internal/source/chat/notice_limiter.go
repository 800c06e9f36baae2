package chat

import (
	"sync"
	"time"
)

// A noticeLimiter accepts each key once per period, and only a limited number of keys. It stops senders from
// making the bot flood a chat, the log or the store.
type noticeLimiter struct {
	mu    sync.Mutex
	seen  map[string]bool
	since time.Time
}

const (
	noticePeriod = 10 * time.Minute
	// In one period, a bot sends at most maxNotices notices of each kind, and records at most maxIgnored
	// ignored messages.
	maxNotices, maxIgnored = 100, 1000
)

// allow reports whether key is new in this period, and fewer than limit keys have been accepted.
func (s *noticeLimiter) allow(key string, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.since) > noticePeriod {
		s.seen, s.since = map[string]bool{}, time.Now()
	}
	if s.seen[key] || len(s.seen) >= limit {
		return false
	}
	s.seen[key] = true
	return true
}
