package channeltest

import (
	"time"

	"errand/internal/channel"
)

type bubbleTime struct {
	at   time.Time
	chat string
}

// Limit makes the platform refuse new bubbles that exceed the rates. By default there are no limits.
func (r *Recorder) Limit(rates ...channel.Rate) { r.update(func() { r.rates = rates }) }

// Admit applies the rate limits to a new bubble. It returns zero and counts the bubble, or returns how long
// the bot must wait. Fakes call it.
func (r *Recorder) Admit(chat string, group bool) (wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rate := range r.rates {
		if rate.Scope == channel.PerGroup && !group {
			continue
		}
		var counted []time.Time
		for _, a := range r.recentBubbles {
			if a.chat == chat || rate.Scope == channel.PerAccount {
				counted = append(counted, a.at)
			}
		}
		if len(counted) >= rate.Count {
			wait = max(wait, rate.Per-time.Since(counted[len(counted)-rate.Count]))
		}
	}
	if wait == 0 {
		r.recentBubbles = append(r.recentBubbles, bubbleTime{time.Now(), chat})
	}
	return wait
}
