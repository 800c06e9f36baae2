package proc

import (
	"context"
	"fmt"
	"slices"
)

// Idle marks the process as having no work, so that it may be stopped to free a slot for another process.
func (p *Process) Idle() {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.capped && !p.ending && !slices.Contains(s.idle, p) {
		s.idle = append(s.idle, p)
		s.serveLine()
	}
}

// Busy cancels Idle. It returns false if the process is already stopping or has ended.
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
		s.taken-- // The slot was granted just as the wait ended.
	}
	s.line = without(s.line, granted)
	s.serveLine()
	return err
}

// grantSlots gives the free slots to waiting Start calls, and stops idle processes for the calls that still
// wait. The caller must hold s.mu.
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

// requestStop tells the goroutine that supervises p to stop the process. The caller must hold s.mu.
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

// release frees the slot of a process that has ended or failed to start.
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
