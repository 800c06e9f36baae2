package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/postgres"
)

func TestQueuesOfNodes(t *testing.T) {
	t.Parallel()
	server := postgres.Start(t)
	for name, test := range map[string]func(t *testing.T, server *postgres.Server, database string){
		"a waiting run holds nothing":    testWaitingRunHoldsNothing,
		"a run waits for an absent node": testRunWaitsForAnAbsentNode,
		"a run waits for its config":     testRunWaitsForItsConfig,
		"turns spread over the nodes":    testTurnsSpreadOverNodes,
		"a released database opens":      testReleasedDatabaseOpens,
	} {
		url := server.Database()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server, url)
		})
	}
}

func testWaitingRunHoldsNothing(t *testing.T, server *postgres.Server, database string) {
	const count = 40
	a := startNode(t, "a", database, "")
	timed := a.startDraft("steps: [{id: gate, approve: Soon, timeout: 2s}]")
	before := a.metric("go_goroutines")
	var ids []string
	for range count {
		ids = append(ids, a.startDraft("steps: [{id: gate, approve: Go on}]"))
	}
	question := a.awaitQuestion(ids[0], 1)
	wantContains(t, a.awaitSettled(timed).Error, "nobody answered")
	pollUntil(t, "all runs wait, with no workflow and no goroutine", func() bool {
		return server.SQL(database, `SELECT (SELECT count(*) FROM errand.runs WHERE status = 'waiting'), count(*)
			FROM errand_dbos.workflow_status WHERE status <> 'SUCCESS'`) == fmt.Sprint(count, "|0") && a.metric("go_goroutines") < before+count/2
	})

	b := startNode(t, "b", database, "")
	a.terminate()
	b.answer(question, "allow")
	wantEqual(t, "the answered run", b.awaitSettled(ids[0]).Status, "succeeded")
}

func testRunWaitsForAnAbsentNode(t *testing.T, _ *postgres.Server, database string) {
	const note = "waiting for a node that has the agent bot"
	a := startNode(t, "a", database, botConfig(acpEntry("nodes: [b]")))
	cancel := func(id string) {
		_, err := a.api.Cancel(t.Context(), id, client.CancelRequest{})
		check(t, err)
		wantEqual(t, "status", a.awaitSettled(id).Status, "cancelled")
	}
	turn := a.startTurn("talk", "@@say one")
	wantContains(t, a.awaitEventType(turn, trace.Note, "").Text, note)
	cancel(a.startTurn("talk", "@@say two"))
	last := a.startTurn("talk", "@@say three")
	cancel(turn)
	wantEqual(t, "notes", strings.Count(a.traceText(turn, trace.Note), note), 1)
	wantContains(t, a.awaitEventType(last, trace.Note, "").Text, note)

	// A flow that was started from a conversation does not hold up its turns.
	a.fixture.write("flows/build.yaml", "steps: [{id: work, agent: bot, prompt: go}]")
	a.fixture.run(0, "--config", "a.yaml", "flow", "publish", "flows/build.yaml")
	started, err := a.api.PostMessage(t.Context(), "other", client.Message{Text: "/run build"})
	check(t, err)
	wantContains(t, a.awaitEventType(started.Run.ID, trace.Note, "").Text, note)
	wantEqual(t, "the turn", a.awaitReply(a.startRun(client.RunRequest{Agent: "echo", Conversation: "other", Prompt: "hi"})), "hi")
}

func testRunWaitsForItsConfig(t *testing.T, _ *postgres.Server, database string) {
	config := botConfig("{kind: echo}")
	a := startNode(t, "a", database, config)
	id := a.startDraft("steps: [{id: gate, approve: Go on}, {id: work, agent: bot, prompt: back}]")
	question := a.awaitQuestion(id, 1)
	a.terminate()
	a = a.fixture.launchNode("a", database, "")()
	a.answer(question, "allow")
	wantContains(t, a.awaitEventType(id, trace.Note, "").Text, "has no agent bot")
	a.fixture.write("a.yaml", nodeConfig("a", database)+config)
	wantEqual(t, "the output", a.awaitReply(id), "back")
}

func testTurnsSpreadOverNodes(t *testing.T, _ *postgres.Server, database string) {
	chat, gate := fakeWeCom(t), acptest.NewGate(t)
	config := botConfig(acpEntry("max_turns: 2")) + chat.channelConfig("")
	a, b := startNode(t, "a", database, config), startNode(t, "b", database, config)
	awaitNodes(a, b)
	for i := range 4 {
		a.startTurn(fmt.Sprint("talk", i), gate.Directive(""))
	}
	turns := []acptest.Arrival{gate.Wait(), gate.Wait(), gate.Wait(), gate.Wait()}
	a.wantLoad(2, 0)
	b.wantLoad(2, 0)

	// No node has room for this chat.
	chat.Say(userAlice, "@@say first")
	chat.Say(userAlice, "@@say second")
	chat.awaitDraft(userAlice, english.Queued)
	turns[0].Pass()
	a.awaitDelivered(a.awaitRuns(6)[4:]...)
	chat.wantChat(userAlice, "first", "second")
}

// Each folder in testdata/released-postgres has a config and a dump from one release. These files never change.
func testReleasedDatabaseOpens(t *testing.T, server *postgres.Server, database string) {
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join("testdata/released-postgres/1", name))
		check(t, err)
		return string(content)
	}
	config := read("errand.yaml")
	newMachine := func(name string) *fixture {
		f := newFixture(t, "")
		f.write("agent/upgraded", name)
		return f
	}
	server.SQL(database, read("dump.sql")+`UPDATE errand.nodes SET expires = now() + interval '1 hour'`)
	f := newMachine("a")
	f.write("a.yaml", nodeConfig("a", database)+config)
	_, stderr := f.run(1, "serve", "--config", "a.yaml")
	wantContains(t, stderr, "cannot upgrade the database", "stop all nodes")
	wantAbsent(t, stderr, "SQLSTATE")

	server.SQL(database, `UPDATE errand.nodes SET expires = now()`)
	a := f.launchNode("a", database, config)()
	b := newMachine("b").launchNode("b", database, config)()
	ids := strings.Fields(server.SQL(database, `SELECT id FROM errand.runs WHERE arrival BETWEEN 5 AND 8 ORDER BY arrival`))
	inFlight, queued, waiting, unrepeatable := ids[0], ids[1], ids[2], ids[3]
	wantEqual(t, "the turn that was in flight", b.awaitReply(inFlight), "in flight")
	wantEqual(t, "the queued turn", b.awaitReply(queued), "queued")
	wantEqual(t, "their order", b.awaitSettled(queued).Started.Before(b.awaitSettled(inFlight).Ended), false)
	b.answer(b.awaitQuestion(waiting, 1), "allow")
	wantEqual(t, "the flow that was waiting", b.awaitReply(waiting), "approved")
	wantEqual(t, "the command that was in flight", b.awaitSettled(unrepeatable).Status, "interrupted")

	for _, conversation := range []string{"one", "two", "three", "four"} {
		wantEqual(t, "the home of "+conversation, b.awaitReply(b.startTurn(conversation, "cat upgraded")), "a")
	}
	tick, err := a.api.RunSchedule(t.Context(), "stored")
	check(t, err)
	wantEqual(t, "the schedule's run", a.awaitReply(tick.ID), "scheduled")
}
