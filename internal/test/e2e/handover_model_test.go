//go:build unix

package e2e

import (
	"net/http"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/core/trace"
)

func TestAModelsAnswerGoesOnDuringARestart(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		chat, gates := fakeTelegram(t), map[string]chan struct{}{"early": make(chan struct{}), "late": make(chan struct{})}
		model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
			return openaitest.Reply{Chunks: []string{"It ends "}, Gate: gates[r.Prompt()], Rest: []string{r.Prompt()}}
		})
		f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
		srv := f.serveHealthy()
		chat.Say(userAlice, "early")
		chat.awaitDraft(userAlice, "It ends")
		chat.Say(userBob, "late")
		chat.awaitDraft(userBob, "It ends")
		ids := srv.awaitRuns(2)

		end(srv)
		close(gates["early"])
		srv = f.serveHealthy()
		srv.awaitDelivered(ids[0])
		end(srv)
		srv = f.serveHealthy()
		close(gates["late"])
		srv.awaitDelivered(ids...)

		chat.wantChat(userAlice, "It ends early")
		chat.wantChat(userBob, "It ends late")
		wantEqual(t, "the trace", srv.traceText(ids[1], trace.Text), "It ends late")
		srv.wantAttached(ids[1])
		wantEqual(t, "requests", len(model.Requests()), 2)
	})
}

func TestAModelsRetriesAreNotRepeatedAfterARestart(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	model := openaitest.Start(t, openaitest.Sequence(
		openaitest.Reply{Status: http.StatusTooManyRequests, RetryAfter: "0"},
		openaitest.Reply{Chunks: []string{"at "}, Gate: gate, Rest: []string{"last"}},
	))
	f := newFixture(t, botConfig(modelEntry(model, "")))
	srv := f.serveHealthy()
	id := srv.startTurn("", "question")
	srv.awaitEventType(id, trace.Text, "")
	srv = f.killAndRestart(srv)
	close(gate)
	wantEqual(t, "the answer", srv.awaitReply(id), "at last")
	wantEqual(t, "requests", len(model.Requests()), 2)
}

func TestAModelIsAskedAgainIfItsRequestHasEnded(t *testing.T) {
	t.Parallel()
	model := startStallingModel(t)
	f := newFixture(t, botConfig(modelEntry(model, "")))
	srv := f.serveHealthy()
	id := srv.startTurn("", "question")
	srv.awaitEventType(id, trace.Text, "")
	srv.kill()
	f.run(0, "stop")
	wantEqual(t, "the answer", f.serveHealthy().awaitReply(id), "fresh")
}
