package hermes_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/hermes"
	"errand/internal/agent/hermes/hermestest"
)

// onWork is a script that gives this reply to the prompt "work", and repeats any other prompt.
func onWork(reply hermestest.Reply) hermestest.Script {
	return func(request hermestest.Request) hermestest.Reply {
		if request.Prompt == "work" {
			return reply
		}
		return hermestest.Echo(request)
	}
}

// A steeredTurn runs in the background, so that the test can steer it.
type steeredTurn struct {
	t     *testing.T
	agent *hermes.Agent
	host  agenttest.Host
	// These are closed at the first text, tool call and request for permission.
	spoke, usedTool, asked chan struct{}
	cancel                 context.CancelFunc
	// wait returns the result of the turn.
	wait func() error
}

func startTurn(t *testing.T, settings *hermes.Settings, turn agent.Turn) *steeredTurn {
	s := &steeredTurn{t: t, agent: newAgent(t, settings), spoke: make(chan struct{}), usedTool: make(chan struct{}), asked: make(chan struct{})}
	spoke, usedTool := sync.OnceFunc(func() { close(s.spoke) }), sync.OnceFunc(func() { close(s.usedTool) })
	s.host.OnEvent = func(event agent.Event) {
		switch event.(type) {
		case agent.Text:
			spoke()
		case agent.ToolStarted:
			usedTool()
		}
	}
	s.host.OnPermit = func(ctx context.Context, _ agent.Permission) bool {
		close(s.asked)
		<-ctx.Done()
		return false
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- s.host.RunTurn(ctx, t, s.agent, turn) }()
	s.cancel, s.wait = cancel, sync.OnceValue(func() error { return <-result })
	t.Cleanup(func() { _ = s.wait() })
	return s
}

// startWork starts a turn with the prompt "work", and waits for its first text.
func startWork(t *testing.T, url string) *steeredTurn {
	s := startTurn(t, remote(url, hermes.Auto), agent.Turn{Prompt: "work"})
	<-s.spoke
	return s
}

func (s *steeredTurn) steer(text string, want error) {
	s.t.Helper()
	if err := s.agent.Steer(s.t.Context(), "", text); !errors.Is(err, want) {
		s.t.Fatalf("Steer gave %v, want %v", err, want)
	}
}

func (s *steeredTurn) expectAnswer(want string) {
	s.t.Helper()
	if err := s.wait(); err != nil || s.host.Text() != want {
		s.t.Fatalf("got %q, %v; want %q", s.host.Text(), err, want)
	}
}

// expectPrompts checks what the model was shown in the last run, with that run's prompt at the end.
func expectPrompts(t *testing.T, server *hermestest.Server, runs int, want ...string) {
	t.Helper()
	requests := server.Requests()
	last := requests[len(requests)-1]
	if got := slices.Concat(last.Earlier, []string{last.Prompt}); len(requests) != runs || !slices.Equal(got, want) {
		t.Errorf("run %d got %q; want %q in run %d", len(requests), got, want, runs)
	}
}

// proxy returns the URL of a proxy for the server. The handler reports whether it has answered the request.
func proxy(t *testing.T, server *hermestest.Server, handler func(http.ResponseWriter, *http.Request) bool) string {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handler(w, r) {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestAMessageGoesIntoTheRun(t *testing.T) {
	t.Parallel()
	tool := make(chan struct{})
	reply := hermestest.Reply{Narration: "so ", Tools: []hermestest.Tool{{Name: "search"}}, ToolGate: tool, Chunks: []string{"done"}}
	server := hermestest.Start(t, hermestest.Options{Script: onWork(reply)})
	turn := startWork(t, server.URL)
	turn.steer("left", nil)
	close(tool)
	turn.expectAnswer("so done")
	expectPrompts(t, server, 1, "work")
	if read := server.SteeringRead(); !slices.Equal(read, []string{"left"}) || server.Stops() != 0 {
		t.Errorf("the model read %q, and %d runs were stopped", read, server.Stops())
	}
}

func TestOnlyUnreadMessagesGetAnotherRun(t *testing.T) {
	t.Parallel()
	tool, gate := make(chan struct{}), make(chan struct{})
	reply := hermestest.Reply{Tools: []hermestest.Tool{{Name: "search"}}, ToolGate: tool, Chunks: []string{"done "}, Gate: gate}
	server := hermestest.Start(t, hermestest.Options{Script: onWork(reply)})
	history := []agent.Exchange{{Prompt: "hello", Answer: "hi"}}
	turn := startTurn(t, remote(server.URL, hermes.Auto), agent.Turn{Prompt: "work", History: history, Instructions: "be brief"})
	server.Await(0)
	turn.steer("one", nil)
	close(tool)
	<-turn.spoke
	turn.steer("two", nil)
	turn.steer(" three\n", nil)
	close(gate)
	turn.expectAnswer("done two\nthree")
	expectPrompts(t, server, 2, "hello", "work\n\none", "two\nthree")
	if first, second := server.Await(0), server.Await(1); second.Session != first.Session || second.Instructions != "be brief" {
		t.Errorf("the second run is %+v", second)
	}
	if len(turn.host.Handles()) != 2 || len(agenttest.EventsOf[agent.Usage](&turn.host)) != 2 {
		t.Errorf("got handles %q and usage %+v", turn.host.Handles(), turn.host.Usage())
	}
}

func TestAMessageThatHermesDropsGetsAnotherRun(t *testing.T) {
	t.Parallel()
	for returned, want := range map[string]string{"": "late", "early": "early\nlate", "not late": "not late\nlate"} {
		gate, end := make(chan struct{}), make(chan struct{})
		server := hermestest.Start(t, hermestest.Options{Script: onWork(hermestest.Reply{Chunks: []string{"done "}, Gate: gate, EndGate: end})})
		turn := startWork(t, server.URL)
		if returned != "" {
			turn.steer(returned, nil)
		}
		close(gate)
		server.AwaitAnswer()
		turn.steer("late", nil)
		close(end)
		turn.expectAnswer("done " + want)
		expectPrompts(t, server, 2, "work", want)
	}
}

func TestALateMessageThatHermesReturnsIsSentOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		returned string
		late     []string
		want     string
	}{
		{"a\nb", []string{"a", "b"}, "a\nb"},
		{"a\nb", []string{"b", "c"}, "a\nb\nc"},
	} {
		if got := hermes.UnreadText(c.returned, c.late); got != c.want {
			t.Errorf("%q and %q gave %q", c.returned, c.late, got)
		}
	}
}

func TestAnAttachedRunTakesNoMessage(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	server := hermestest.Start(t, hermestest.Options{Script: onWork(hermestest.Reply{Chunks: []string{"done "}, Gate: gate})})
	handle := interrupt(t, server, agent.ErrShuttingDown)
	turn := startTurn(t, remote(server.URL, hermes.Auto), agent.Turn{Prompt: "work", Attach: handle})
	turn.steer("left", agent.ErrCannotSteer)
	close(gate)
	turn.expectAnswer("done ")
	expectPrompts(t, server, 1, "work")
}

func TestTurnsThatTakeNoMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		api, text  string
		noSteering bool
	}{
		"responses":     {hermes.Responses, "left", false},
		"chat":          {hermes.Chat, "left", false},
		"no capability": {hermes.Runs, "left", true},
		"a long text":   {hermes.Runs, strings.Repeat("x", 65_537), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := make(chan struct{})
			server := hermestest.Start(t, hermestest.Options{NoSteering: c.noSteering, Script: always(hermestest.Reply{Chunks: []string{"done"}, Gate: gate})})
			url := proxy(t, server, func(_ http.ResponseWriter, r *http.Request) bool {
				if strings.HasSuffix(r.URL.Path, "/steer") {
					t.Error("the text was sent")
				}
				return false
			})
			turn := startTurn(t, remote(url, c.api), agent.Turn{Prompt: "work"})
			server.Await(0)
			turn.steer(c.text, agent.ErrCannotSteer)
			close(gate)
			turn.expectAnswer("done")
		})
	}
}

func TestHermesRefusesAMessage(t *testing.T) {
	t.Parallel()
	waiting := hermestest.Start(t, hermestest.Options{Script: always(dangerous("rm -r a"))})
	turn := startTurn(t, remote(waiting.URL, hermes.Auto), agent.Turn{Prompt: "work"})
	<-turn.asked
	turn.steer("left", agent.ErrCannotSteer)
	turn.cancel()
	if err := turn.wait(); !errors.Is(err, context.Canceled) || waiting.Stops() != 1 {
		t.Errorf("got %v, and %d stops", err, waiting.Stops())
	}

	forgetful := hermestest.Start(t, hermestest.Options{Script: always(hermestest.Reply{Chunks: []string{"so"}, Gate: make(chan struct{})})})
	turn = startWork(t, forgetful.URL)
	forgetful.Forget()
	turn.steer("left", agent.ErrCannotSteer)
}

func TestAMessageWithNoReplyIsLeftToTheCaller(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	server := hermestest.Start(t, hermestest.Options{Script: onWork(hermestest.Reply{Chunks: []string{"done"}, Gate: gate})})
	turn := startWork(t, proxy(t, server, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/steer") {
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		return false
	}))
	turn.steer("left", agent.ErrCannotSteer)
	close(gate)
	turn.expectAnswer("done")
	expectPrompts(t, server, 1, "work")
}

func TestARefusedFollowUpDoesNotRepeatTheTurn(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	server := hermestest.Start(t, hermestest.Options{Script: onWork(hermestest.Reply{Chunks: []string{"done"}, Gate: gate})})
	var runs atomic.Int32
	turn := startWork(t, proxy(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.URL.Path == "/v1/runs" && runs.Add(1) == 2
		if refused {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	}))
	turn.steer("left", nil)
	close(gate)
	expectError(t, turn.wait(), agent.ErrCutOff, "did not read")
	expectPrompts(t, server, 1, "work")
}

// A breakingStream breaks off at the event that confirms a message, either before or after that is sent.
type breakingStream struct {
	http.ResponseWriter
	confirms bool
	broken   chan struct{}
}

func (w breakingStream) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w breakingStream) Write(data []byte) (int, error) {
	if !strings.Contains(string(data), "run.steered") {
		return w.ResponseWriter.Write(data)
	}
	if w.confirms {
		_, _ = w.ResponseWriter.Write(data)
		_ = http.NewResponseController(w).Flush()
	}
	close(w.broken)
	panic(http.ErrAbortHandler)
}

func startWorkWithBreakingStream(t *testing.T, server *hermestest.Server, confirms bool) (turn *steeredTurn, broken chan struct{}) {
	broken = make(chan struct{})
	return startWork(t, proxy(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		server.ServeHTTP(breakingStream{w, confirms, broken}, r)
		return true
	})), broken
}

func TestADroppedMessageGetsAnotherRunAfterTheStreamBreaks(t *testing.T) {
	t.Parallel()
	for _, confirms := range []bool{true, false} {
		end := make(chan struct{})
		server := hermestest.Start(t, hermestest.Options{Script: onWork(hermestest.Reply{Chunks: []string{"done "}, EndGate: end})})
		turn, broken := startWorkWithBreakingStream(t, server, confirms)
		server.AwaitAnswer()
		turn.steer("late", nil)
		<-broken
		close(end)
		turn.expectAnswer("done late")
		expectPrompts(t, server, 2, "work", "late")
	}
}

func TestAMessageDuringAToolIsNotRepeatedAfterTheStreamBreaks(t *testing.T) {
	t.Parallel()
	tool := make(chan struct{})
	reply := hermestest.Reply{Narration: "so ", Tools: []hermestest.Tool{{Name: "search"}}, ToolGate: tool, Chunks: []string{"done"}}
	server := hermestest.Start(t, hermestest.Options{Script: onWork(reply)})
	turn, broken := startWorkWithBreakingStream(t, server, true)
	<-turn.usedTool
	turn.steer("left", nil)
	<-broken
	close(tool)
	turn.expectAnswer("so done")
	expectPrompts(t, server, 1, "work")
}
