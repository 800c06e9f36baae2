package channel

import (
	"context"
	"sync"
	"time"
)

const (
	// nameTimeout leaves time to store a message before the platform expects an acknowledgement.
	nameTimeout  = 1500 * time.Millisecond
	nameLifetime = 24 * time.Hour
	maxNames     = 4096
)

// A NameCache remembers people's names, for a platform whose messages have only ids. The zero value is ready to
// use, and it is safe for concurrent use.
type NameCache struct {
	mu    sync.Mutex
	names map[string]string
	since time.Time
}

// Get returns a person's name, or "" if lookup fails. A refusal, such as for a missing permission, is remembered
// too, so that it does not cost a request for each message.
func (c *NameCache) Get(ctx context.Context, id string, lookup func(context.Context) (string, error)) string {
	c.mu.Lock()
	if len(c.names) >= maxNames || time.Since(c.since) > nameLifetime {
		c.names, c.since = map[string]string{}, time.Now()
	}
	name, known := c.names[id]
	c.mu.Unlock()
	if known {
		return name
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	name, err := lookup(ctx)
	if err == nil || IsRefusal(err) && RetryAfter(err) == 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.names[id] = name
	}
	return name
}
