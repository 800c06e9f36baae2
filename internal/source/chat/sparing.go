package chat

import (
	"sync"
	"time"
)

// sparing lets each name through once in a period, and only so many names, so that nobody can make
// the bot flood a chat or its log.
type sparing struct {
	mu    sync.Mutex
	seen  map[string]bool
	since time.Time
}

const (
	sparingPeriod = 10 * time.Minute
	// In one period a bot speaks unasked to so many, and notes so many messages that it has ignored.
	mostTold, mostNoted = 100, 1000
)

// first reports whether name is new in this period, and one of the first most.
func (s *sparing) first(name string, most int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.since) > sparingPeriod {
		s.seen, s.since = map[string]bool{}, time.Now()
	}
	if s.seen[name] || len(s.seen) >= most {
		return false
	}
	s.seen[name] = true
	return true
}
