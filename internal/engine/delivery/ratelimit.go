package delivery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	// latencyMargin makes each window longer, because the platform counts a message when it arrives.
	latencyMargin = 100 * time.Millisecond
	// openedAtTolerance is how soon after its creation a message can first be sent without storing that time.
	// The creation time is used instead, which saves a commit.
	openedAtTolerance = 10 * time.Second
)

// reserveSend counts a new message against the platform's rate limits. If a limit is reached, it delays the
// message and returns false. With startsTTL, it also records when the new key or bubble was first used.
func (m *pendingMessage) reserveSend(startsTTL bool) bool {
	now := time.Now()
	m.retryAt = m.queue.route.limiter.reserve(m.To.Address, now)
	if !m.retryAt.IsZero() {
		return false
	}
	if startsTTL && (m.Progress.Bubble > 0 || now.Sub(m.Created) > openedAtTolerance) {
		m.Progress.OpenedAt = now
	}
	return true
}

// A rateLimiter keeps a bot's new messages within its platform's rate limits, using sliding windows. A token
// bucket such as x/time/rate, set to 20 a minute with a burst of 20, would allow up to 40 in one minute.
type rateLimiter struct {
	rates []channel.Rate

	mu sync.Mutex
	// sent has the times of the recent messages in each window, oldest first.
	sent map[window][]time.Time
	// pruneAtSize is the size of the map at which unused windows are next removed.
	pruneAtSize int
}

// A window identifies one counter. chat is empty for a rate that applies to the whole account.
type window struct {
	rate channel.Rate
	chat string
}

func (w window) length() time.Duration { return w.rate.Per + latencyMargin }

func newRateLimiter(rates []channel.Rate) *rateLimiter {
	return &rateLimiter{rates: rates, sent: map[window][]time.Time{}}
}

// reserve counts a message and returns the zero time. If a limit is reached, it returns when to try again.
func (l *rateLimiter) reserve(to channel.Address, now time.Time) (retryAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.prune(now)

	var windows []window
	for _, rate := range l.rates {
		w := window{rate, to.Chat}
		if rate.Scope == channel.PerAccount {
			w.chat = ""
		} else if rate.Scope == channel.PerGroup && !to.Group {
			continue
		}
		windows = append(windows, w)
		l.sent[w] = slices.DeleteFunc(l.sent[w], func(at time.Time) bool { return now.Sub(at) >= w.length() })
		if times := l.sent[w]; len(times) >= rate.Count {
			retryAt = maxTime(retryAt, times[0].Add(w.length()))
		}
	}
	if retryAt.IsZero() {
		for _, w := range windows {
			l.sent[w] = append(l.sent[w], now)
		}
	}
	return retryAt
}

// prune removes the windows that have no recent messages, each time the map has doubled in size.
func (l *rateLimiter) prune(now time.Time) {
	if len(l.sent) < l.pruneAtSize {
		return
	}
	maps.DeleteFunc(l.sent, func(w window, times []time.Time) bool {
		return len(times) == 0 || now.Sub(times[len(times)-1]) >= w.length()
	})
	l.pruneAtSize = 2*len(l.sent) + 64
}
