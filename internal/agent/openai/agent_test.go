package openai_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/test/testkit/memnet"
)

// memoryURL is the URL for memnet clients, which ignore the address.
const memoryURL = "http://model.test/v1"

func settings(url string) openai.Settings {
	s := openai.Defaults()
	s.URL, s.Model, s.Key = url, openaitest.Model, openaitest.Key
	return *s
}

func settingsFor(api, url string) openai.Settings {
	s := settings(url)
	s.API = api
	return s
}

func inEachDialect(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range []string{openai.Chat, openai.Responses} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

func onLoopback(t testing.TB, s openai.Settings) *openai.Agent {
	a := openai.New(s, &http.Client{Transport: &http.Transport{}})
	t.Cleanup(a.Close)
	return a
}

func inMemory(t *testing.T, handler http.Handler) *openai.Agent {
	return openai.New(settings(memoryURL), memnet.Serve(t, handler))
}

func ask(t *testing.T, a agent.Agent, prompt string) (*agenttest.Host, error) {
	host := new(agenttest.Host)
	return host, host.RunTurn(t.Context(), t, a, agent.Turn{Prompt: prompt})
}

// expectError checks that an error has these words and only this mark (or none), and does not contain the
// key.
func expectError(t *testing.T, err, mark error, words ...string) {
	t.Helper()
	agenttest.WantError(t, err, mark, words...)
	if strings.Contains(err.Error(), openaitest.Key[:10]) || len(err.Error()) > 1000 {
		t.Errorf("%.2000q holds the key or is too long", err)
	}
}

func conformanceScript(request openaitest.Request) openaitest.Reply {
	wanted, _ := agenttest.ReplyTo(request.Prompt(), request.Earlier())
	reply := openaitest.Reply{Chunks: wanted.Chunks, Cut: wanted.End == agenttest.Cut}
	for _, tool := range wanted.Tools {
		reply.Tools = append(reply.Tools, openaitest.Tool(tool))
	}
	switch wanted.End {
	case agenttest.Fail:
		reply.Error = agenttest.FailureMessage
	case agenttest.Hang:
		reply.Gate = make(chan struct{})
	}
	return reply
}

func TestConformance(t *testing.T) {
	t.Parallel()
	inEachDialect(t, func(t *testing.T, api string) {
		agenttest.Run(t, agenttest.Harness{Tools: api == openai.Responses, New: func(t *testing.T) agent.Agent {
			return onLoopback(t, settingsFor(api, openaitest.Start(t, conformanceScript).URL))
		}})
	})
}

func TestSendsSystemPromptAndHistory(t *testing.T) {
	t.Parallel()
	inEachDialect(t, testSystemPromptAndHistory)
}

func testSystemPromptAndHistory(t *testing.T, api string) {
	server := openaitest.Start(t, openaitest.Echo)
	s := settingsFor(api, server.URL)
	s.System = "Be brief."
	turn := agent.Turn{Prompt: "three", History: []agent.Exchange{{Prompt: "one", Answer: "1"}, {Prompt: "unanswered"}}}
	if err := new(agenttest.Host).RunTurn(t.Context(), t, onLoopback(t, s), turn); err != nil {
		t.Fatal(err)
	}
	want := []openaitest.Message{
		{Role: "system", Content: "Be brief."},
		{Role: "user", Content: "one"},
		{Role: "assistant", Content: "1"},
		{Role: "user", Content: "three"},
	}
	if got := server.Await(0).Messages; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStreamedAndWholeAnswersGiveTheSameEvents(t *testing.T) {
	t.Parallel()
	inEachDialect(t, testStreamedAndWhole)
}

func testStreamedAndWhole(t *testing.T, api string) {
	for _, whole := range []bool{false, true} {
		reply := openaitest.Reply{Reasoning: []string{"hmm"}, Chunks: []string{"yes"}, InputTokens: 7, OutputTokens: 2, Unstreamed: whole}
		host, err := ask(t, openai.New(settingsFor(api, memoryURL), memnet.Serve(t, openaitest.New(t, openaitest.Sequence(reply)))), "hi")
		want := []agent.Event{agent.Thought("hmm"), agent.Text("yes"), agent.Usage{InputTokens: 7, OutputTokens: 2}}
		if got := host.Events(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("whole %v: got %v, %v", whole, got, err)
		}
	}
}

func TestTurnsShareAConnection(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := openaitest.New(t, openaitest.Sequence(
			openaitest.Say("streamed"),
			openaitest.Reply{Status: http.StatusTooManyRequests, RetryAfter: "1"},
			openaitest.Reply{Chunks: []string{"whole"}, Unstreamed: true},
		))
		client := memnet.Serve(t, server)
		transport, dials := client.Transport.(*http.Transport), 0
		dial := transport.DialContext
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			dials++
			return dial(ctx, network, address)
		}
		a := openai.New(settings(memoryURL), client)
		for range 3 {
			if _, err := ask(t, a, "hi"); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		if dials != 1 {
			t.Errorf("three turns made %d connections", dials)
		}
	})
}

func TestCloseEndsTurns(t *testing.T) {
	t.Parallel()
	server := openaitest.Start(t, openaitest.Sequence(openaitest.Reply{Gate: make(chan struct{})}))
	a := onLoopback(t, settings(server.URL))
	go func() {
		server.Await(0)
		a.Close()
	}()
	for range 2 {
		_, err := ask(t, a, "hi")
		expectError(t, err, agent.ErrCutOff, "closed")
	}
}

func TestAttachAndRestoreAreRefused(t *testing.T) {
	t.Parallel()
	a := inMemory(t, openaitest.New(t, openaitest.Echo))
	for want, turn := range map[error]agent.Turn{
		agent.ErrTurnLost:    {Prompt: "hi", Attach: "run-1"},
		agent.ErrSessionLost: {Prompt: "hi", Session: "s", MustRestore: true},
	} {
		if err := new(agenttest.Host).RunTurn(t.Context(), t, a, turn); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestSettingsValidation(t *testing.T) {
	t.Parallel()
	faults := func(s openai.Settings) (keys []string) {
		s.Check(func(key, _ string) { keys = append(keys, key) })
		return keys
	}
	if got := faults(settings(memoryURL)); got != nil {
		t.Errorf("good settings have faults in %q", got)
	}
	got := faults(openai.Settings{URL: "localhost:11434", Key: "sk-1\n", API: "completions"})
	if want := []string{"url", "key", "api", "idle_timeout"}; !slices.Equal(got, want) {
		t.Errorf("got faults in %q, want %q", got, want)
	}
}

func BenchmarkTurn(b *testing.B) {
	reply := openaitest.Say(slices.Repeat([]string{"a word "}, 100)...)
	a := onLoopback(b, settings(openaitest.Start(b, openaitest.Sequence(reply)).URL))
	for b.Loop() {
		if err := a.Run(b.Context(), agent.Turn{Prompt: "hi"}, new(agenttest.Host)); err != nil {
			b.Fatal(err)
		}
	}
}
