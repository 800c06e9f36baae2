package runner

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// maxCommands is how many of flows' commands may run at once, across all runs.
const maxCommands = 256

// slots bound the work under way, for each agent, in order of asking. Waiting takes no goroutine.
type slots struct {
	mu    sync.Mutex
	pools map[string]*pool
	// lonely tickets wait for all work to end, and nothing overtakes them.
	lonely list.List
	busy   int
	alone  bool
	held   bool
}

type pool struct {
	limit, busy int
	waiting     list.List
}

// A ticket is a place in line, and then a slot.
type ticket struct {
	granted atomic.Bool
	pool    *pool
	line    *list.List
	place   *list.Element
	wake    func()
}

func newSlots() *slots { return &slots{pools: map[string]*pool{}} }

// request returns a ticket. If that is not granted at once, wake is called when it is.
func (s *slots) request(name string, limit int, alone bool, wake func()) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pools[name]
	if p == nil {
		p = &pool{}
		s.pools[name] = p
	}
	p.limit = limit
	t := &ticket{pool: p, line: &p.waiting}
	if alone {
		t.line = &s.lonely
	}
	t.place = t.line.PushBack(t)
	s.serve()
	t.wake = wake
	return t
}

// release gives back a ticket, granted or not.
func (s *slots) release(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.granted.Load() {
		t.pool.busy--
		s.busy--
		s.alone = false
	} else {
		t.line.Remove(t.place)
	}
	s.serve()
}

// hold grants nothing until resume.
func (s *slots) hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
}

func (s *slots) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = false
	s.serve()
}

func (s *slots) serve() {
	switch {
	case s.held || s.alone:
	case s.lonely.Len() > 0:
		if s.alone = s.busy == 0; s.alone {
			s.grantFirst(&s.lonely)
		}
	default:
		for _, p := range s.pools {
			for p.busy < p.limit && p.waiting.Len() > 0 {
				s.grantFirst(&p.waiting)
			}
		}
	}
}

func (s *slots) grantFirst(line *list.List) {
	t := line.Remove(line.Front()).(*ticket)
	t.pool.busy++
	s.busy++
	t.granted.Store(true)
	if t.wake != nil {
		go t.wake()
	}
}
