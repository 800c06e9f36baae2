//go:build unix

package e2e

import (
	"strconv"
	"syscall"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
)

func TestKeepersOfNodes(t *testing.T) {
	t.Parallel()
	database := postgres.Start(t)
	kill := func(s *server) { s.kill() }
	for name, test := range map[string]func(t *testing.T, url string){
		"a kill, alone":                func(t *testing.T, url string) { testNodeAttaches(t, url, kill, false) },
		"a kill, with another node":    func(t *testing.T, url string) { testNodeAttaches(t, url, kill, true) },
		"a SIGTERM, alone":             func(t *testing.T, url string) { testNodeAttaches(t, url, (*server).terminate, false) },
		"a SIGTERM, with another node": func(t *testing.T, url string) { testNodeAttaches(t, url, (*server).terminate, true) },
		"a freeze":                     testFrozenNodeLosesItsChildren,
	} {
		url := database.Database()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, url)
		})
	}
}

func testNodeAttaches(t *testing.T, database string, end func(*server), hasPeer bool) {
	config, gate := "lease: 10m\n"+botConfig(acpEntry("repeatable: true")), acptest.NewGate(t)
	a := startNode(t, "a", database, config)
	id := a.startTurn("talk", "@@say before, "+gate.Directive("")+" @@say after.")
	turn := gate.Wait()
	next := a.startTurn("talk", "@@say next")
	var b node
	if hasPeer {
		b = startNode(t, "b", database, config)
	}
	end(a.server)
	if hasPeer { // Node b goes on with other work, and leaves this turn alone.
		wantEqual(t, "another turn", b.awaitReply(b.startTurn("other", "@@say meanwhile")), "meanwhile")
	}

	a = a.fixture.launchNode("a", database, config)()
	a.awaitEventType(id, trace.StepAttached, "")
	turn.Pass()
	wantEqual(t, "the answer", a.awaitReply(id), "before,after.")
	a.wantAttached(id)
	wantEqual(t, "the next turn", a.awaitReply(next), "next")
	wantEqual(t, "prompts, one for each turn", a.fixture.countPrompts(), 2)
}

func testFrozenNodeLosesItsChildren(t *testing.T, database string) {
	config, gate := botConfig(acpEntry("repeatable: true")), acptest.NewGate(t)
	a := startNode(t, "a", database, "lease: 5s\n"+config)
	id := a.startTurn("", "@@pid "+gate.Directive(""))
	pid, err := strconv.Atoi(a.awaitEventType(id, trace.Text, "").Text)
	check(t, err)
	gate.Wait()
	b := startNode(t, "b", database, config)
	wantEqual(t, "the first agent lives", a.fixture.agentAlive(pid), true)

	a.signal(syscall.SIGSTOP)
	defer a.signal(syscall.SIGCONT)
	second := gate.Wait()
	wantEqual(t, "the first agent lives beside the second", a.fixture.agentAlive(pid), false)
	second.Pass()
	b.awaitReply(id)
}
