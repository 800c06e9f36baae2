//go:build unix

package proc

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func cat() Spec { return Spec{Argv: []string{"cat"}} }

func hasEnded(p *Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

func TestCapEvictsTheLongestIdle(t *testing.T) {
	t.Parallel()
	s := openSupervisor(t, 3)
	busy, newer, older := start(t, s, cat()), start(t, s, cat()), start(t, s, cat())
	busy.Idle()
	older.Idle()
	newer.Idle()
	busy.Busy()
	start(t, s, cat())
	if older.Busy() || !newer.Busy() || !busy.Busy() {
		t.Error("the wrong process was evicted")
	}
	older.Wait()
}

func TestCapMakesStartsWait(t *testing.T) {
	t.Parallel()
	s := openSupervisor(t, 1)
	first := start(t, s, cat())

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Start(ctx, cat()); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "max_processes") {
		t.Errorf("got %v", err)
	}
	uncapped := start(t, s, Spec{Argv: []string{"cat"}, Uncapped: true})

	started := make(chan error)
	for range 2 {
		go func() {
			_, err := s.Start(t.Context(), cat())
			started <- err
		}()
	}
	first.Idle()
	if err := <-started; err != nil || first.Busy() {
		t.Errorf("the first waiter did not take the idle slot: %v", err)
	}
	s.Close()
	if err := <-started; !errors.Is(err, ErrClosed) {
		t.Errorf("the second waiter got %v", err)
	}
	if !hasEnded(first) || !hasEnded(uncapped) {
		t.Error("a process outlived Close")
	}
}
