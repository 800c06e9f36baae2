package proc

import (
	"context"
	"fmt"
	"slices"
)

// Idle says that the process has no work, and may be stopped to make room for another.
func (p *Process) Idle() {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.capped && !p.ending && !slices.Contains(s.idle, p) {
		s.idle = append(s.idle, p)
		s.serveLine()
	}
}

// Busy takes Idle back. It reports false if that comes too late: the process is ending or gone.
func (p *Process) Busy() bool {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = without(s.idle, p)
	return !p.ending
}

func (s *Supervisor) takeSlot(ctx context.Context) error {
	granted := make(chan struct{})
	s.mu.Lock()
	s.line = append(s.line, granted)
	s.serveLine()
	s.mu.Unlock()

	var err error
	select {
	case <-granted:
		return nil
	case <-s.closing:
		err = ErrClosed
	case <-ctx.Done():
		err = fmt.Errorf("wait for one of %d busy processes (max_processes): %w", s.limit, context.Cause(ctx))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.line, granted) {
		s.taken-- // It was granted at the last moment.
	}
	s.line = without(s.line, granted)
	s.serveLine()
	return err
}

// serveLine hands out the free slots, and evicts idle processes for those still in line.
// The caller holds s.mu.
func (s *Supervisor) serveLine() {
	for len(s.line) > 0 && s.taken < s.limit {
		s.taken++
		close(s.line[0])
		s.line = s.line[1:]
	}
	for len(s.line) > s.freeing && len(s.idle) > 0 {
		s.dismiss(s.idle[0])
	}
}

// dismiss has p's goroutine end it. The caller holds s.mu.
func (s *Supervisor) dismiss(p *Process) {
	if p.ending {
		return
	}
	p.ending = true
	close(p.dismissed)
	if p.capped {
		s.freeing++
		s.idle = without(s.idle, p)
	}
}

// forget frees the slot of a process that is gone or never started.
func (s *Supervisor) forget(p *Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dismiss(p)
	delete(s.live, p)
	if p.capped {
		s.taken--
		s.freeing--
		s.serveLine()
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
