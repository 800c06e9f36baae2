package channel

import (
	"context"
	"maps"
	"sync"
	"time"
)

// State is where an adapter keeps what its callbacks share with Send and Stream. In a cluster a callback may
// arrive at any node, while one node at a time sends. All nodes see the same State.
type State struct {
	// Durable values survive a restart. Each update costs a database commit.
	Durable Values
	// Volatile values may be lost in a restart. On one machine they are in memory.
	Volatile Values
}

// Values holds one bot's small values by key. A key has at most 100 bytes. A value that is missing or has
// expired is empty. The methods are safe for concurrent use.
type Values interface {
	Get(ctx context.Context, key string) (string, error)

	// Update atomically replaces a value with the result of change, and keeps it for ttl. It may call change
	// several times, and the last call counts. change must not block. After an error the outcome is unknown.
	Update(key string, ttl time.Duration, change func(old string) string) error

	// Watch returns a channel that gets a signal after each Update of the key, and sometimes without one.
	Watch(key string) (changed <-chan struct{}, stop func())
}

// MemoryValues implements Values for one process. The zero value is ready to use.
type MemoryValues struct {
	mu          sync.Mutex
	byKey       map[string]memoryValue
	watchers    map[chan struct{}]string
	lastCleanup time.Time
}

type memoryValue struct {
	value   string
	expires time.Time
}

// Get implements Values.
func (m *MemoryValues) Get(_ context.Context, key string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.get(key), nil
}

func (m *MemoryValues) get(key string) string {
	if v := m.byKey[key]; time.Now().Before(v.expires) {
		return v.value
	}
	return ""
}

// Update implements Values.
func (m *MemoryValues) Update(key string, ttl time.Duration, change func(old string) string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.byKey == nil {
		m.byKey = map[string]memoryValue{}
	} else if now.Sub(m.lastCleanup) > time.Minute {
		maps.DeleteFunc(m.byKey, func(_ string, v memoryValue) bool { return now.After(v.expires) })
		m.lastCleanup = now
	}
	m.byKey[key] = memoryValue{change(m.get(key)), now.Add(ttl)}
	for changed, watched := range m.watchers {
		if watched == key && len(changed) == 0 {
			changed <- struct{}{}
		}
	}
	return nil
}

// Watch implements Values.
func (m *MemoryValues) Watch(key string) (<-chan struct{}, func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watchers == nil {
		m.watchers = map[chan struct{}]string{}
	}
	changed := make(chan struct{}, 1)
	m.watchers[changed] = key
	return changed, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watchers, changed)
	}
}
