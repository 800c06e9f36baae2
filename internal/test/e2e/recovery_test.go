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

// heldModel stops halfway through its first answer, for good, and gives the others at once.
func heldModel(t *testing.T) *openaitest.Server {
	return openaitest.Start(t, openaitest.Sequence(
		openaitest.Reply{Chunks: []string{"stale"}, Gate: make(chan struct{})}, openaitest.Say("fresh")))
}

func TestRecoveryRepeatsWhatIsSafe(t *testing.T) {
	t.Parallel()
	chat, model := fakeTelegram(t), heldModel(t)
	s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
	srv := s.online()
	chat.Say(userAlice, "question")
	chat.drafts(userAlice, "stale")

	srv = s.crash(srv)
	id := srv.received(1)[0]
	srv.delivered(id)
	chat.wantChat(userAlice, "fresh")
	wantEqual(t, "the second request", inline(model.Await(1).Messages), inline(model.Await(0).Messages))
	contains(t, srv.traced(id, trace.StepRecovered), "repeatable")
}

func TestRecoveryRestoresTheSession(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	s := newSite(t, oneAgent(acpEntry("")))
	srv := s.online()
	request := gate.Directive("") + " @@recall"
	id := srv.prompt("c", request)
	gate.Wait()

	srv = s.crash(srv)
	gate.Wait().Pass()
	wantEqual(t, "what the session remembers", srv.reply(id), request)
	again := strings.TrimPrefix(srv.reply(srv.prompt("c", "@@recall")), request)
	contains(t, again, "cut off", "already done", request)
}

func TestRecoveryLeavesTheRestToAPerson(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ entry, reason, action, status string }{
		"no way to restore": {acpEntry("", acptest.NoResume, acptest.NoLoad), "not known to be repeatable", "--fail", "failed"},
		"on_interrupt stop": {acpEntry("on_interrupt: stop"), "on_interrupt is stop", "--skip", "succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat, gate := fakeWeCom(t), acptest.NewGate(t)
			s := newSite(t, oneAgent(c.entry)+chat.channel(""))
			srv := s.online()
			chat.Say(userAlice, gate.Directive(""))
			gate.Wait()
			chat.Say(userAlice, "@@say behind")
			ids := srv.received(2)

			srv = s.crash(srv)
			r := srv.settled(ids[0])
			wantEqual(t, "status", r.Status, "interrupted")
			contains(t, r.Error, c.reason)
			chat.shows(userAlice, "/retry "+r.ID)
			chat.shows(userAlice, "behind")

			srv.terminate()
			wantEqual(t, "after "+c.action, jsonOf[client.Run](s, 0, "resolve", r.ID, c.action).Status, c.status)
		})
	}
}

func TestRecoveryHeedsRepeatableFalse(t *testing.T) {
	t.Parallel()
	model := heldModel(t)
	s := newSite(t, oneAgent(modelEntry(model, "repeatable: false")))
	srv := s.online()
	id := srv.prompt("", "question")
	srv.event(id, trace.Text, "")

	srv = s.crash(srv)
	wantEqual(t, "status", srv.settled(id).Status, "interrupted")
	wantEqual(t, "requests", len(model.Requests()), 1)
}

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	const briefestDrain = 2 * time.Second
	chat, gate := fakeWeCom(t), make(chan struct{})
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Gate: gate, Rest: []string{r.Prompt()}}
	})
	s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
	srv := s.online()
	chat.Say(userAlice, "drained")
	model.Await(0)
	chat.Say(userAlice, "left")
	ids := srv.received(2)

	asked := time.Now()
	srv.signal(syscall.SIGTERM)
	srv.await(srv.stderr, "shutting down")
	close(gate)
	wantEqual(t, "exit code", srv.wait(), 0)
	if len(bubblesWith(chat.Bubbles(userAlice), "drained")) == 0 && time.Since(asked) < briefestDrain {
		t.Error("the server neither finished the turn nor waited for it")
	}

	srv = s.online()
	srv.delivered(ids...)
	chat.wantChat(userAlice, "drained", "left")
}

func TestShutdownSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	chat, gate := fakeWeCom(t), acptest.NewGate(t)
	s := newSite(t, oneAgent(acpEntry(""))+chat.channel(""))
	srv := s.online()
	chat.Say(userAlice, gate.Directive("")+" @@say finished")
	for range 4 {
		gate.Wait()
		srv.terminate()
		srv = s.online()
	}
	gate.Wait().Pass()
	srv.delivered(srv.received(1)...)
	chat.wantChat(userAlice, "finished")
}
