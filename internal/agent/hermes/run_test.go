package hermes_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/hermes"
	"errand/internal/agent/hermes/hermestest"
)

func dangerous(commands ...string) hermestest.Reply {
	reply := hermestest.Reply{Chunks: []string{"done"}}
	for _, command := range commands {
		reply.Tools = append(reply.Tools, hermestest.Tool{Name: "terminal", Command: command})
	}
	return reply
}

func TestApprovalsBecomePermissions(t *testing.T) {
	t.Parallel()
	for _, release := range []hermestest.Release{hermestest.Recorded, hermestest.Newer} {
		server := hermestest.Start(t, hermestest.Options{Release: release, Script: always(dangerous("rm -r a", "rm -r b"))})
		host := &agenttest.Host{OnPermit: func(_ context.Context, p agent.Permission) bool {
			return p.Effect == agent.Command && p.Command == "rm -r a"
		}}
		err := host.RunTurn(t.Context(), t, newAgent(t, remote(server.URL, hermes.Auto)), agent.Turn{Prompt: "tidy"})
		tools := agenttest.EventsOf[agent.ToolEnded](host)
		if err != nil || !slices.Equal(server.Choices(), []string{"once", "deny"}) || tools[0].Failed || !tools[1].Failed {
			t.Errorf("got %v and %v, %v", server.Choices(), tools, err)
		}
	}
}

func TestALateApprovalAppliesToNoOtherCommand(t *testing.T) {
	t.Parallel()
	for _, release := range []hermestest.Release{hermestest.Recorded, hermestest.Newer} {
		server := hermestest.Start(t, hermestest.Options{Release: release, Script: always(dangerous("rm -r a", "rm -r b"))})
		second := make(chan struct{})
		host := &agenttest.Host{OnPermit: func(ctx context.Context, p agent.Permission) bool {
			if p.Command == "rm -r b" {
				close(second)
				<-ctx.Done()
				return false
			}
			server.ExpireApprovals()
			select {
			case <-second:
			case <-ctx.Done():
			}
			return true
		}}
		host.OnEvent = func(event agent.Event) {
			if _, late := event.(agent.Note); late {
				server.ExpireApprovals()
			}
		}
		err := host.RunTurn(t.Context(), t, newAgent(t, remote(server.URL, hermes.Auto)), agent.Turn{Prompt: "tidy"})
		if err != nil || slices.Contains(server.Choices(), "once") {
			t.Errorf("got %v, %v", server.Choices(), err)
		}
	}
}

// interrupt cancels a turn with a cause after its first text or request, and returns its handle.
func interrupt(t *testing.T, server *hermestest.Server, cause error) (handle string) {
	t.Helper()
	ctx, cancel := context.WithCancelCause(t.Context())
	host := &agenttest.Host{
		OnEvent: func(event agent.Event) {
			if _, spoke := event.(agent.Text); spoke {
				cancel(cause)
			}
		},
		OnPermit: func(context.Context, agent.Permission) bool {
			cancel(cause)
			return false
		},
	}
	a := newAgent(t, remote(server.URL, hermes.Auto))
	defer a.Close()
	if err := host.RunTurn(ctx, t, a, agent.Turn{Prompt: "work"}); !errors.Is(err, cause) || len(host.Handles()) != 1 {
		t.Fatalf("got %v, with handles %q", err, host.Handles())
	}
	return host.Handles()[0]
}

func TestCancelStopsTheRun(t *testing.T) {
	t.Parallel()
	server := hermestest.Start(t, hermestest.Options{Script: always(hermestest.Reply{Chunks: []string{"so"}, Gate: make(chan struct{})})})
	interrupt(t, server, context.Canceled)
	if server.Stops() != 1 {
		t.Errorf("%d runs were stopped", server.Stops())
	}
}

func TestCancelStopsARunThatIsBeingAccepted(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server := hermestest.Start(t, hermestest.Options{Script: func(hermestest.Request) hermestest.Reply {
		cancel()
		return hermestest.Reply{Gate: make(chan struct{})}
	}})
	_, err := runTurn(ctx, t, newAgent(t, remote(server.URL, hermes.Auto)), agent.Turn{Prompt: "work"})
	if !errors.Is(err, context.Canceled) || server.Stops() != 1 {
		t.Errorf("got %v, and %d stops", err, server.Stops())
	}
}

func TestARunSurvivesARestart(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	server := hermestest.Start(t, hermestest.Options{Script: always(hermestest.Reply{Chunks: []string{"all "}, Gate: gate, Rest: []string{"done"}})})
	turn := agent.Turn{Prompt: "work", Attach: interrupt(t, server, agent.ErrShuttingDown)}
	close(gate)
	a := newAgent(t, remote(server.URL, hermes.Auto))
	host, err := runTurn(t.Context(), t, a, turn)
	if err != nil || host.Text() != "all done" || server.Stops() != 0 || len(server.Requests()) != 1 || len(agenttest.EventsOf[agent.Usage](host)) != 1 {
		t.Errorf("got %v, %v after %d stops", host.Events(), err, server.Stops())
	}

	server.Forget()
	if _, err := runTurn(t.Context(), t, a, turn); !errors.Is(err, agent.ErrTurnLost) {
		t.Errorf("a forgotten run gave %v", err)
	}
	_, err = runTurn(t.Context(), t, newAgent(t, remote("http://127.0.0.1:"+sparePort(), hermes.Auto)), turn)
	expectError(t, err, agent.ErrCutOff, "reach Hermes")
}

func TestAnApprovalSurvivesARestartIfHermesNamesIt(t *testing.T) {
	t.Parallel()
	for release, want := range map[hermestest.Release]string{hermestest.Recorded: "deny", hermestest.Newer: "once"} {
		server := hermestest.Start(t, hermestest.Options{Release: release, Script: always(dangerous("rm -r a"))})
		turn := agent.Turn{Attach: interrupt(t, server, agent.ErrShuttingDown)}
		host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { return true }}
		err := host.RunTurn(t.Context(), t, newAgent(t, remote(server.URL, hermes.Auto)), turn)
		if err != nil || host.Text() != "done" || !slices.Equal(server.Choices(), []string{want}) {
			t.Errorf("got %q and %v, %v; want %s", host.Text(), server.Choices(), err, want)
		}
	}
}

func TestABrokenStreamFallsBackToPolling(t *testing.T) {
	t.Parallel()
	for said, want := range map[string]string{"the ans": "the answer", "Let me see.": "the answer"} {
		server := hermestest.Start(t, hermestest.Options{Script: always(hermestest.Reply{Chunks: []string{"the answer"}})})
		flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/events") {
				_, _ = w.Write([]byte(`data: {"event": "message.delta", "delta": "` + said + `"}` + "\n\n"))
			} else {
				server.ServeHTTP(w, r)
			}
		}))
		defer flaky.Close()
		host, err := ask(t, newAgent(t, remote(flaky.URL, hermes.Auto)))
		var answer string
		for _, event := range host.Events() {
			switch event := event.(type) {
			case agent.Text:
				answer += string(event)
			case agent.ToolStarted:
				answer = ""
			}
		}
		if err != nil || answer != want {
			t.Errorf("got %v, %v", host.Events(), err)
		}
	}
}

func TestAPanicInAnApprovalFailsTheTurn(t *testing.T) {
	t.Parallel()
	server := hermestest.Start(t, hermestest.Options{Script: always(dangerous("rm -r a"))})
	host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { panic("boom") }}
	err := host.RunTurn(t.Context(), t, newAgent(t, remote(server.URL, hermes.Auto)), agent.Turn{Prompt: "tidy"})
	expectError(t, err, nil, "panic: boom")
}
