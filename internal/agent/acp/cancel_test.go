package acp_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
)

func TestCancelLeavesOtherSessionsAlone(t *testing.T) {
	t.Parallel()
	a, gate := newAgent(t, fakeSettings()), acptest.NewGate(t)
	one, other := newChat(t, a, "one"), newChat(t, a, "other")
	cancelled := one.start(new(agenttest.Host), gate.Directive("")+" @@say never")
	first := gate.Wait()
	spared := other.start(new(agenttest.Host), gate.Directive("")+" @@say done")
	second := gate.Wait()

	cancelled.stop(t)
	second.Pass()
	if err := <-spared.ended; err != nil || spared.Text() != "done" || cancelled.Text() != "" {
		t.Errorf("got %q and %q: %v", cancelled.Text(), spared.Text(), err)
	}
	if next := one.number("@@pid"); next != first.Pid || next != second.Pid {
		t.Errorf("processes %d, %d and %d are not one", first.Pid, second.Pid, next)
	}
}

func TestCancelAnswersOpenPermission(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	f := newChat(t, newAgent(t, fakeSettings()), "a").start(&agenttest.Host{OnPermit: func(ctx context.Context, _ agent.Permission) bool {
		close(asked)
		<-ctx.Done()
		return true // too late
	}}, "@@say First. @@ask edit @@say never")
	<-asked
	f.stop(t)
	if f.Text() != "First." || !slices.Contains(f.Events(), agent.Event(agent.Thought("cancelled"))) {
		t.Errorf("the events are %v", f.Events())
	}
}

func TestIgnoredCancelEndsTheProcess(t *testing.T) {
	t.Parallel()
	c, gate := newChat(t, newAgent(t, fakeSettings()), "a"), acptest.NewGate(t)
	f := c.start(new(agenttest.Host), "@@deaf "+gate.Directive(""))
	deaf := gate.Wait()
	f.stop(t)
	if acptest.Alive(deaf.Pid) {
		t.Error("the process outlived its turn")
	}
	c.expect("@@recall", "@@deaf "+gate.Directive(""))
}

func TestIgnoredCancelInSharedProcess(t *testing.T) {
	t.Parallel()
	a, gate := newAgent(t, fakeSettings()), acptest.NewGate(t)
	one, other := newChat(t, a, "one"), newChat(t, a, "other")
	abandoned := one.start(new(agenttest.Host), "@@deaf "+gate.Directive("")+" @@say stale "+gate.Directive("spoken"))
	deaf := gate.Wait()
	spared := other.start(new(agenttest.Host), gate.Directive("")+" @@say done")
	bystander := gate.Wait()
	abandoned.stop(t)

	later := one.start(new(agenttest.Host), gate.Directive("")+" @@say fresh")
	fresh := gate.Wait()
	deaf.Pass()
	gate.Wait()
	bystander.Pass()
	if err := <-spared.ended; err != nil || spared.Text() != "done" {
		t.Errorf("the other session got %q: %v", spared.Text(), err)
	}
	if acptest.Alive(deaf.Pid) {
		t.Error("the process outlived its last turn")
	}
	fresh.Pass()
	if err := <-later.ended; err != nil || later.Text() != "fresh" {
		t.Errorf("the later turn got %q: %v", later.Text(), err)
	}
}

func TestCancelWhileAgentIsNotReading(t *testing.T) {
	t.Parallel()
	a, gate := newAgent(t, fakeSettings()), acptest.NewGate(t)
	one, other := newChat(t, a, "one"), newChat(t, a, "other")
	other.ask("hello")
	pid := one.number("@@stall @@pid")
	last := one.start(new(agenttest.Host), gate.Directive(""))
	gate.Wait()

	// The prompt is much larger than a pipe's buffer. The timeout cancels the turn.
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, errStop)
	defer cancel()
	agenttest.WantError(t, other.run(ctx, new(agenttest.Host), strings.Repeat("x", 4<<20)), errStop)
	last.stop(t)
	if acptest.Alive(pid) {
		t.Error("the stuck process is still there")
	}
}

func TestCancelDuringHandshake(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, errStop)
	defer cancel()
	agenttest.WantError(t, newChat(t, newAgent(t, fakeSettings(acptest.Mute)), "a").run(ctx, new(agenttest.Host), "hello"), errStop)
}

func TestCloseCutsOffTurns(t *testing.T) {
	t.Parallel()
	c, gate := newChat(t, newAgent(t, fakeSettings()), "a"), acptest.NewGate(t)
	f := c.start(new(agenttest.Host), gate.Directive(""))
	gate.Wait()
	c.agent.Close()
	agenttest.WantError(t, <-f.ended, agent.ErrCutOff, "shutting down")
	agenttest.WantError(t, c.fail("hello"), agent.ErrNotStarted, "shutting down")
}
