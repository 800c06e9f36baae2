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
	if p.capped && !p.stopping && !slices.Contains(s.idle, p) {
		s.idle = append(s.idle, p)
		s.grantSlots()
	}
}

// Busy cancels Idle. It returns false if the process is already stopping or has ended.
func (p *Process) Busy() bool {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = without(s.idle, p)
	return !p.stopping
}

// HasFreeSlot reports whether a process could start now, without waiting and without stopping another.
func (s *Supervisor) HasFreeSlot() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limit == 0 || s.slotsUsed < s.limit
}

// StopIdle stops the processes that have no work, and waits until they have ended.
func (s *Supervisor) StopIdle() {
	s.mu.Lock()
	idle := slices.Clone(s.idle)
	for _, p := range idle {
		s.requestStop(p)
	}
	s.mu.Unlock()
	for _, p := range idle {
		<-p.done
	}
}

func (s *Supervisor) acquireSlot(ctx context.Context) error {
	granted := make(chan struct{})
	s.mu.Lock()
	s.waiters = append(s.waiters, granted)
	s.grantSlots()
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
	if !slices.Contains(s.waiters, granted) {
		s.slotsUsed-- // The slot was granted just as the wait ended.
	}
	s.waiters = without(s.waiters, granted)
	s.grantSlots()
	return err
}

// grantSlots gives the free slots to waiting Start calls, and stops idle processes for the calls that still
// wait. The caller must hold s.mu.
func (s *Supervisor) grantSlots() {
	for len(s.waiters) > 0 && s.slotsUsed < s.limit {
		s.slotsUsed++
		close(s.waiters[0])
		s.waiters = s.waiters[1:]
	}
	for len(s.waiters) > s.slotsStopping && len(s.idle) > 0 {
		s.requestStop(s.idle[0])
	}
}

// requestStop stops a process in the background. The caller must hold s.mu.
func (s *Supervisor) requestStop(p *Process) {
	if !p.stopping && !p.detached {
		s.markStopping(p)
		go p.stop()
	}
}

func (s *Supervisor) markStopping(p *Process) {
	if p.stopping {
		return
	}
	p.stopping = true
	if p.capped {
		s.slotsStopping++
		s.idle = without(s.idle, p)
	}
}

// release frees the slot of a process that has ended or failed to start.
func (s *Supervisor) release(p *Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.markStopping(p)
	if p.capped {
		s.slotsUsed--
		s.slotsStopping--
		s.grantSlots()
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
