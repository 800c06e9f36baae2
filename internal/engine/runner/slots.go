package runner

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// maxCommands is how many run steps may execute at once, across all runs.
const maxCommands = 256

// slots limits how many steps run at once. Each agent has its own pool, and all commands share one pool.
// Requests are served in order, and waiting needs no goroutine.
type slots struct {
	mu    sync.Mutex
	pools map[string]*pool
	// suspects admits one step at a time among the steps that may have crashed Errand. If that step causes
	// the next crash, the other suspects still have their last attempt.
	suspects pool
}

type pool struct {
	limit, busy int
	waiting     list.List
}

// A ticket is a request for one slot in each of its pools.
type ticket struct {
	granted atomic.Bool
	pools   []*pool
	// held counts the pools in which the ticket has a slot. It waits in the next pool, at element.
	held    int
	element *list.Element
	wake    func()
	// budget is held for as long as the ticket is.
	budget budgetClaim
}

func newSlots() *slots { return &slots{pools: map[string]*pool{}, suspects: pool{limit: 1}} }

// request returns a ticket for the named pool. If the ticket must wait, wake is called when it is granted.
func (s *slots) request(name string, limit int, suspect bool, wake func()) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pool(name)
	p.limit = limit
	t := &ticket{pools: []*pool{p}}
	if suspect {
		t.pools = []*pool{&s.suspects, p}
	}
	t.advance()
	t.wake = wake
	return t
}

// occupy returns a granted ticket even if the pool is full. It is for a step that is running already.
func (s *slots) occupy(name string) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &ticket{pools: []*pool{s.pool(name)}, held: 1}
	t.pools[0].busy++
	t.granted.Store(true)
	return t
}

func (s *slots) pool(name string) *pool {
	if s.pools[name] == nil {
		s.pools[name] = &pool{}
	}
	return s.pools[name]
}

// release frees a ticket's slots, and removes it from any wait list.
func (s *slots) release(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.held < len(t.pools) {
		t.pools[t.held].waiting.Remove(t.element)
	}
	for _, p := range t.pools[:t.held] {
		p.busy--
		p.grantWaiting()
	}
}

// advance queues the ticket in its next pool, or grants it if it has all of its slots.
func (t *ticket) advance() {
	if t.held < len(t.pools) {
		p := t.pools[t.held]
		t.element = p.waiting.PushBack(t)
		p.grantWaiting()
		return
	}
	t.granted.Store(true)
	if t.wake != nil {
		go t.wake()
	}
}

func (p *pool) grantWaiting() {
	for p.busy < p.limit && p.waiting.Len() > 0 {
		t := p.waiting.Remove(p.waiting.Front()).(*ticket)
		p.busy++
		t.held++
		t.advance()
	}
}
