package channeltest

import (
	"time"

	"errand/internal/channel"
)

type admission struct {
	at   time.Time
	chat string
}

// Limit has the platform refuse new bubbles beyond rates. At first there are none.
func (b *Recorder) Limit(rates ...channel.Rate) { b.change(func() { b.rates = rates }) }

// Admit is how a fake counts a new bubble. It returns how long the bot must wait first, and counts
// the bubble only if that is zero.
func (b *Recorder) Admit(chat string, group bool) (wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, rate := range b.rates {
		if rate.Scope == channel.PerGroup && !group {
			continue
		}
		var counted []time.Time
		for _, a := range b.admitted {
			if a.chat == chat || rate.Scope == channel.PerAccount {
				counted = append(counted, a.at)
			}
		}
		if len(counted) >= rate.Count {
			wait = max(wait, rate.Per-time.Since(counted[len(counted)-rate.Count]))
		}
	}
	if wait == 0 {
		b.admitted = append(b.admitted, admission{time.Now(), chat})
	}
	return wait
}
