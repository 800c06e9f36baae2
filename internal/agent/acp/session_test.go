package acp_test

import (
	"errors"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
)

func TestReplayedHistory(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]*acp.Settings{
		"resumed":                    fakeSettings(acptest.NoLoad),
		"replayed before the answer": fakeSettings(acptest.NoResume),
		"replayed after the answer":  fakeSettings(acptest.NoResume, acptest.LateReplay),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChat(t, newAgent(t, settings), "a")
			if opened := c.ask("one").Sessions(); len(opened) != 1 || !opened[0].Restorable {
				t.Errorf("opened %+v", opened)
			}
			c.ask("two")
			c.ask("three")
			c.agent.Close()

			c.agent, c.MustRestore = newAgent(t, settings), true
			if host := c.ask("new"); len(host.Events()) != 1+len(agenttest.EventsOf[agent.Stage](host)) || host.Text() != "new" || len(host.Sessions()) > 0 {
				t.Errorf("got events %q and sessions %v", host.Events(), host.Sessions())
			}
			c.expect("@@recall", "one\ntwo\nthree\nnew")
		})
	}
}

func TestLostSession(t *testing.T) {
	t.Parallel()
	for why, settings := range map[string]*acp.Settings{
		"Session not found":       fakeSettings(),
		"neither resume nor load": fakeSettings(acptest.NoResume, acptest.NoLoad),
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			c := newChat(t, newAgent(t, settings), "a")
			c.Session, c.MustRestore = "gone", true
			agenttest.WantError(t, c.fail("hello"), agent.ErrSessionLost, why)

			c.MustRestore = false
			host := c.ask("@@recall")
			if c.Session == "gone" || host.Text() != "" || len(agenttest.EventsOf[agent.Note](host)) != 1 {
				t.Errorf("session %q had events %q", c.Session, host.Events())
			}
			if got := host.Sessions()[0].Restorable; got != (why == "Session not found") {
				t.Errorf("restorable is %v", got)
			}
		})
	}
}

func TestEmptySessionIsReplaced(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.ask("one")
	c.Session = ""
	c.expect("@@recall", "")
}

func TestNothingToAttachTo(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.Attach = "handle"
	if err := c.fail("hello"); !errors.Is(err, agent.ErrTurnLost) {
		t.Errorf("got %v", err)
	}
}

func TestIsolatedTurnLeavesTheSharedProcess(t *testing.T) {
	t.Parallel()
	a := newAgent(t, fakeSettings())
	one, other := newChat(t, a, "one"), newChat(t, a, "other")
	shared := one.number("@@pid")
	one.Isolated = true
	one.expect("@@recall", "@@pid")
	own := one.number("@@pid")
	a.Release("one")
	if own == shared || acptest.Alive(own) || other.number("@@pid") != shared {
		t.Errorf("process %d was not the key's own, or was not ended; the shared one is %d", own, shared)
	}
}

func TestReleaseKeepsAnotherKeysFirstTurn(t *testing.T) {
	t.Parallel()
	a, gate := newAgent(t, fakeSettings()), acptest.NewGate(t)
	one, other := newChat(t, a, "one"), newChat(t, a, "other")
	shared := one.number("@@pid")
	turn := other.start(new(agenttest.Host), gate.Directive("busy"))
	held := gate.Wait()
	a.Release("one")
	held.Pass()
	if err := <-turn.ended; err != nil || other.number("@@pid") != shared {
		t.Errorf("the other key did not keep process %d: %v", shared, err)
	}
}

func TestEvictedSessionIsRestored(t *testing.T) {
	t.Parallel()
	settings := fakeSettings()
	settings.Process = acp.PerConversation
	a := acp.New(*settings, newSupervisor(t, t.TempDir(), 1))
	one, other := newChat(t, a, "one"), newChat(t, a, "other")
	pid := one.number("@@pid")
	other.ask("hello")
	if acptest.Alive(pid) {
		t.Error("two processes live under a cap of one")
	}
	one.expect("@@recall", "@@pid")
}
