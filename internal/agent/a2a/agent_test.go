package a2a_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"errand/internal/agent"
	"errand/internal/agent/a2a"
	"errand/internal/agent/agenttest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	agenttest.Run(t, agenttest.Harness{New: func(t *testing.T) agent.Agent {
		return newAgent(t, serve(t, newScripted(), sdk.TransportProtocolJSONRPC, true))
	}})
}

// forEachTransport runs a test with both bindings, with and without streaming.
func forEachTransport(t *testing.T, test func(*testing.T, *a2a.Agent, executor)) {
	for _, binding := range []sdk.TransportProtocol{sdk.TransportProtocolJSONRPC, sdk.TransportProtocolHTTPJSON} {
		for _, streams := range []bool{true, false} {
			t.Run(fmt.Sprint(binding, " streams=", streams), func(t *testing.T) {
				t.Parallel()
				e := executor{make(chan struct{}), make(chan sdk.TaskID, 1)}
				test(t, newAgent(t, serve(t, a2asrv.NewHandler(e), binding, streams)), e)
			})
		}
	}
}

// wantAnswer runs a turn, and checks the text that it has not taken back.
func wantAnswer(t *testing.T, a agent.Agent, host *agenttest.Host, turn agent.Turn, want string) {
	t.Helper()
	err, got := host.RunTurn(t.Context(), t, a, turn), ""
	for _, event := range host.Events() {
		switch event := event.(type) {
		case agent.Text:
			got += string(event)
		case agent.TextRetracted:
			got = ""
		}
	}
	if err != nil || got != want {
		t.Errorf("%s: got %q, %v, want %q", turn.Prompt, got, err, want)
	}
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, a *a2a.Agent, _ executor) {
		wantAnswer(t, a, new(agenttest.Host), agent.Turn{Prompt: "message"}, "at once")
		wantAnswer(t, a, new(agenttest.Host), agent.Turn{Prompt: "revise"}, "final\n\n{\"n\":1}")
		agenttest.WantError(t, new(agenttest.Host).RunTurn(t.Context(), t, a, agent.Turn{Prompt: "that"}), nil, "rejected", "not THAT")

		host, file := new(agenttest.Host), agent.File{Name: "in.csv", MediaType: "text/csv", Path: filepath.Join(t.TempDir(), "stored")}
		if err := os.WriteFile(file.Path, []byte("a,b"), 0o600); err != nil {
			t.Fatal(err)
		}
		wantAnswer(t, a, host, agent.Turn{Prompt: "files", Files: []agent.File{file}}, "in.csv text/csv a,b\n\n[out.txt: one two]")
	})
}

func TestInputRequiredIsAQuestion(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, a *a2a.Agent, e executor) {
		host := &agenttest.Host{OnAsk: func(context.Context, agent.Question) agent.Answer { return agent.Answer{Text: "Oslo"} }}
		wantAnswer(t, a, host, agent.Turn{Prompt: "ask"}, "To Oslo, then.")
		if asked := host.Questions(); len(asked) != 1 || asked[0].Text != "Where to?" {
			t.Errorf("the questions are %+v", asked)
		}

		host = new(agenttest.Host)
		agenttest.WantError(t, host.RunTurn(t.Context(), t, a, agent.Turn{Prompt: "ask"}), nil, "no answer", "Where to?")
		if id := <-e.cancelled; string(id) != host.Handles()[0] {
			t.Errorf("task %s was cancelled, not %v", id, host.Handles())
		}
	})
}

// stopWaiting starts a task that waits, ends its turn with a cause, and returns the task's id.
func stopWaiting(t *testing.T, a agent.Agent, cause error) string {
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	host := &agenttest.Host{OnEvent: func(agent.Event) { stop(cause) }}
	if err := host.RunTurn(ctx, t, a, agent.Turn{Prompt: "wait"}); !errors.Is(err, cause) {
		t.Fatalf("got %v, want %v", err, cause)
	}
	return host.Handles()[0]
}

func TestATaskOutlivesAShutdownButNotACancel(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, a *a2a.Agent, e executor) {
		if id := stopWaiting(t, a, errors.New("stop")); string(<-e.cancelled) != id {
			t.Errorf("task %s was not cancelled", id)
		}
		id := stopWaiting(t, a, agent.ErrShuttingDown)
		host := &agenttest.Host{OnEvent: func(event agent.Event) {
			if event == agent.Text("first ") {
				close(e.release)
			}
		}}
		wantAnswer(t, a, host, agent.Turn{Prompt: "not sent", Attach: id}, "first second")
		wantAnswer(t, a, new(agenttest.Host), agent.Turn{Prompt: "not sent", Attach: id}, "first second")
		agenttest.WantError(t, new(agenttest.Host).RunTurn(t.Context(), t, a, agent.Turn{Attach: "gone"}), agent.ErrTurnLost)
		agenttest.WantError(t, new(agenttest.Host).RunTurn(t.Context(), t, a, agent.Turn{Prompt: "message", MustRestore: true}), agent.ErrSessionLost)
	})
}

func TestCardsThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	for card, want := range map[string]string{
		`<html>`: "not a JSON card",
		`{"protocolVersion": "0.3.0", "url": "/"}`: "speaks 0.3",
		`{"supportedInterfaces": [{"url": "https://other.invalid/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]}`: `set this agent's endpoint to "https://other.invalid/rpc"`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, card) }))
		t.Cleanup(server.Close)
		err := new(agenttest.Host).RunTurn(t.Context(), t, newAgent(t, a2a.Settings{URL: server.URL}), agent.Turn{Prompt: "hi"})
		agenttest.WantError(t, err, agent.ErrNotStarted, want)
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	settings := serve(t, newScripted(), sdk.TransportProtocolJSONRPC, true)
	if got := fmt.Sprint(newAgent(t, settings).Check(t.Context(), agent.CheckOptions{})); got != `[{card true it is called "Fake"} {reachable true the agent answers}]` {
		t.Errorf("got %s", got)
	}
	settings.Key = "wrong"
	if got := newAgent(t, settings).Check(t.Context(), agent.CheckOptions{})[0]; got.OK || !strings.HasSuffix(got.Detail, "HTTP 401 who are you?; check this agent's key") {
		t.Errorf("got %+v", got)
	}
}
