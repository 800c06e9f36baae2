//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// startStallingModel returns a model that never finishes its first answer, and gives later answers at once.
func startStallingModel(t *testing.T) *openaitest.Server {
	return openaitest.Start(t, openaitest.Sequence(
		openaitest.Reply{Chunks: []string{"stale"}, Gate: make(chan struct{})}, openaitest.Say("fresh")))
}

func TestRecoveryRepeatsWhatIsSafe(t *testing.T) {
	t.Parallel()
	chat, model := fakeTelegram(t), startStallingModel(t)
	f := newFixture(t, noHandover+botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	chat.Say(userAlice, "question")
	chat.awaitDraft(userAlice, "stale")

	srv = f.killAndRestart(srv)
	id := srv.awaitRuns(1)[0]
	srv.awaitDelivered(id)
	chat.wantChat(userAlice, "fresh")
	wantEqual(t, "the second request", toJSON(model.Await(1).Messages), toJSON(model.Await(0).Messages))
	wantContains(t, srv.traceText(id, trace.StepRecovered), "repeatable")
}

func TestRecoveryRestoresTheSession(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	f := newFixture(t, noHandover+botConfig(acpEntry("")))
	srv := f.serveHealthy()
	request := gate.Directive("") + " @@recall"
	id := srv.startTurn("c", request)
	gate.Wait()

	srv = f.killAndRestart(srv)
	gate.Wait().Pass()
	wantEqual(t, "what the session remembers", srv.awaitReply(id), request)
	again := strings.TrimPrefix(srv.awaitReply(srv.startTurn("c", "@@recall")), request)
	wantContains(t, again, "cut off", "already done", request)
}

func TestRecoveryInterruptsUnsafeTurns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ entry, reason, action, status string }{
		"no way to restore": {acpEntry("", acptest.NoResume, acptest.NoLoad), "not known to be repeatable", "--fail", "failed"},
		"on_interrupt stop": {acpEntry("on_interrupt: stop"), "on_interrupt is stop", "--skip", "succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat, gate := fakeWeCom(t), acptest.NewGate(t)
			f := newFixture(t, noHandover+botConfig(c.entry)+chat.channelConfig(""))
			srv := f.serveHealthy()
			chat.Say(userAlice, gate.Directive(""))
			gate.Wait()
			chat.Say(userAlice, "@@say behind")
			ids := srv.awaitRuns(2)

			srv = f.killAndRestart(srv)
			r := srv.awaitSettled(ids[0])
			wantEqual(t, "status", r.Status, "interrupted")
			wantContains(t, r.Error, c.reason)
			chat.awaitText(userAlice, "/retry "+r.ID)
			chat.awaitText(userAlice, "behind")

			srv.terminate()
			wantEqual(t, "after "+c.action, runJSON[client.Run](f, 0, "resolve", r.ID, c.action).Status, c.status)
		})
	}
}

func TestRecoveryRespectsRepeatableFalse(t *testing.T) {
	t.Parallel()
	model := startStallingModel(t)
	f := newFixture(t, noHandover+botConfig(modelEntry(model, "repeatable: false")))
	srv := f.serveHealthy()
	id := srv.startTurn("", "question")
	srv.awaitEventType(id, trace.Text, "")

	srv = f.killAndRestart(srv)
	wantEqual(t, "status", srv.awaitSettled(id).Status, "interrupted")
	wantEqual(t, "requests", len(model.Requests()), 1)
}

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	const minDrain = 2 * time.Second
	chat, gate := fakeWeCom(t), make(chan struct{})
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Gate: gate, Rest: []string{r.Prompt()}}
	})
	f := newFixture(t, noHandover+botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	chat.Say(userAlice, "drained")
	model.Await(0)
	chat.Say(userAlice, "left")
	ids := srv.awaitRuns(2)

	asked := time.Now()
	srv.signal(syscall.SIGTERM)
	srv.awaitOutput(srv.stderr, "shutting down")
	close(gate)
	wantEqual(t, "exit code", srv.wait(), 0)
	if len(bubblesWith(chat.Bubbles(userAlice), "drained")) == 0 && time.Since(asked) < minDrain {
		t.Error("the server neither finished the turn nor waited for it")
	}

	srv = f.serveHealthy()
	srv.awaitDelivered(ids...)
	chat.wantChat(userAlice, "drained", "left")
}

func TestShutdownDoesNotCountAsAnAttempt(t *testing.T) {
	t.Parallel()
	chat, gate := fakeWeCom(t), acptest.NewGate(t)
	f := newFixture(t, noHandover+botConfig(acpEntry(""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	chat.Say(userAlice, gate.Directive("")+" @@say finished")
	for range 4 {
		gate.Wait()
		srv.terminate()
		srv = f.serveHealthy()
	}
	gate.Wait().Pass()
	srv.awaitDelivered(srv.awaitRuns(1)...)
	chat.wantChat(userAlice, "finished")
}
