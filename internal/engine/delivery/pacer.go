package delivery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"errand/internal/channel"
)

// A pacer keeps a bot's new messages within its platform's rates.
type pacer struct {
	rates []channel.Rate

	mu sync.Mutex
	// recent has the times of each window's messages, oldest first.
	recent  map[window][]time.Time
	sweepAt int
}

type window struct {
	rate channel.Rate
	chat string
}

// take counts a message and returns the zero time, or else returns when to ask again.
func (p *pacer) take(to channel.Address, now time.Time) (retry time.Time) {
	if len(p.rates) == 0 {
		return retry
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep(now)

	var windows []window
	for _, rate := range p.rates {
		w := window{rate, to.Chat}
		if rate.Scope == channel.PerAccount {
			w.chat = ""
		} else if rate.Scope == channel.PerGroup && !to.Group {
			continue
		}
		times := slices.DeleteFunc(p.recent[w], func(at time.Time) bool { return now.Sub(at) >= w.span() })
		if p.recent[w], windows = times, append(windows, w); len(times) >= rate.Count {
			retry = latest(retry, times[0].Add(w.span()))
		}
	}
	if retry.IsZero() {
		for _, w := range windows {
			p.recent[w] = append(p.recent[w], now)
		}
	}
	return retry
}

// span is a little longer than the rate's, since the platform counts from arrival.
func (w window) span() time.Duration { return w.rate.Per + 100*time.Millisecond }

// sweep forgets the quiet chats, each time that their number has doubled.
func (p *pacer) sweep(now time.Time) {
	if p.recent == nil {
		p.recent = map[window][]time.Time{}
	}
	if len(p.recent) < p.sweepAt {
		return
	}
	maps.DeleteFunc(p.recent, func(w window, times []time.Time) bool {
		return len(times) == 0 || now.Sub(times[len(times)-1]) >= w.span()
	})
	p.sweepAt = 2*len(p.recent) + 64
}
