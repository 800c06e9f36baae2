package openaiapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
	"errand/internal/server/auth"
	"errand/internal/server/openaiapi"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/test/testkit/memnet"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// A scriptedAgent treats the first line of its prompt as a script whose steps are separated by "|". A
// duration is a pause, "tool" starts a tool call, "fail" fails the turn, and other steps are output as text.
// Without a "|" the agent answers "ok".
type scriptedAgent struct {
	keepsHistory bool
	turns        *[]agent.Turn
}

func (s scriptedAgent) Traits() agent.Traits { return agent.Traits{NeedsHistory: s.keepsHistory} }
func (scriptedAgent) Release(string)         {}
func (scriptedAgent) Close()                 {}

func (s scriptedAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	*s.turns = append(*s.turns, turn)
	script, _, _ := strings.Cut(turn.Prompt, "\n")
	if !strings.Contains(script, "|") {
		script = "ok"
	}
	for part := range strings.SplitSeq(script, "|") {
		switch pause, parseErr := time.ParseDuration(part); {
		case parseErr == nil:
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		case part == "tool":
			host.Observe(agent.ToolStarted{ID: "1", Title: "grep"})
		case part == "fail":
			return errors.New("out of credit")
		case part == "overflow": // This exceeds the size limit of the trace.
			host.Observe(agent.Thought(strings.Repeat("x", 17<<20)))
		default:
			host.Observe(agent.Text(strings.ReplaceAll(part, `\n`, "\n")))
		}
	}
	return nil
}

type noOutbox struct{}

func (noOutbox) Post(run.Message)       {}
func (noOutbox) Preview(_, _, _ string) {}

// A fixture is the handler with a real store and runner. The agent named coder keeps history, and the agent
// named script does not.
type fixture struct {
	openaiapi.Deps
	t     *testing.T
	http  *http.Client
	turns []agent.Turn
}

func withFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir, f := t.TempDir(), &fixture{t: t}
		db, err := store.Open(dir)
		must(t, err)
		f.Runs, f.Events, f.Inbox, f.Conversations, f.Published = db.Runs, db.Events, db.Inbox, db.Conversations, db.Flows
		f.Flows = flowrepo.New(db.Flows, func() flow.CheckEnv { return flow.CheckEnv{} })
		f.Access = access.New(db.Senders, db.People, db.Runs)
		f.Access.Configure(&config.Config{}, nil)
		f.Files = blob.New(filepath.Join(dir, "files"), nil, nil)
		procs, err := proc.Open(filepath.Join(dir, proc.DirName), 0)
		must(t, err)
		f.Runner = runner.New(runner.Deps{
			Procs: procs, Access: f.Access,
			Runs: f.Runs, Events: f.Events, Inbox: f.Inbox, Conversations: f.Conversations,
			Outbox: noOutbox{}, Files: f.Files, Redactor: redact.New(), Log: slog.New(slog.DiscardHandler),
			Program: f.Flows.Program, Workspace: dir,
		})
		entry := &config.Agent{Dir: dir, MaxTurns: 1, Timeout: time.Hour}
		agents := map[string]runner.Agent{
			"coder": {Agent: scriptedAgent{true, &f.turns}, Config: entry}, "script": {Agent: scriptedAgent{false, &f.turns}, Config: entry},
		}
		f.Agents = func() map[string]runner.Agent { return agents }
		f.Runner.Configure(agents, run.Env{Phrases: i18n.For("en")})
		t.Cleanup(func() {
			synctest.Wait()
			f.Runner.Shutdown(t.Context())
			must(t, db.Close())
		})
		handler := openaiapi.Handler(f.Deps)
		f.http = memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(w, r.WithContext(auth.WithPrincipal(r.Context(), identity.Owner())))
		}))
		test(t, f)
	})
}

func (f *fixture) publish(source string) {
	_, _, err := f.Flows.Publish("flow.yaml", source)
	must(f.t, err)
}

// send posts to responses or, if the body has messages, to chat completions.
func (f *fixture) send(ctx context.Context, body, key string) (*http.Response, error) {
	url := "http://errand/v1/responses"
	if strings.Contains(body, `"messages"`) {
		url = "http://errand/v1/chat/completions"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	must(f.t, err)
	request.Header.Set("Idempotency-Key", key)
	return f.http.Do(request)
}

// A reply has the fields of the responses, events and errors of both endpoints.
type reply struct {
	status int
	header http.Header
	text   string

	ID, Type string
	Delta    string
	Sequence int `json:"sequence_number"`
	Choices  []struct{ Message, Delta struct{ Content string } }
	Item     message
	Output   []message
	Response *reply
	Error    struct{ Message, Type, Param, Code string }
}

type message struct {
	ID, Phase string
	Content   []struct{ Text string }
}

func (f *fixture) post(body string) reply { return f.postWithKey(body, "") }

func (f *fixture) postWithKey(body, key string) reply {
	f.t.Helper()
	return f.read(f.send(f.t.Context(), body, key))
}

func (f *fixture) read(response *http.Response, err error) reply {
	f.t.Helper()
	must(f.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(f.t, err)
	r := reply{status: response.StatusCode, header: response.Header, text: string(text)}
	if r.header.Get("Content-Type") != "text/event-stream" {
		must(f.t, json.Unmarshal(text, &r))
	}
	return r
}

func (r reply) answer() string {
	switch {
	case len(r.Choices) == 1:
		return r.Choices[0].Message.Content
	case len(r.Output) == 1:
		return r.Output[0].Content[0].Text
	}
	return "no answer in " + r.text
}

func (f *fixture) events(stream reply) (events []reply) {
	for line := range strings.Lines(stream.text) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" {
			events = append(events, reply{})
			must(f.t, json.Unmarshal([]byte(data), &events[len(events)-1]))
		}
	}
	return events
}

// streamed joins a stream's pieces of text.
func (f *fixture) streamed(stream reply) string {
	var text strings.Builder
	for _, event := range f.events(stream) {
		text.WriteString(event.Delta)
		if len(event.Choices) > 0 {
			text.WriteString(event.Choices[0].Delta.Content)
		}
	}
	return text.String()
}

func (f *fixture) runs() []run.Run {
	synctest.Wait()
	runs, err := f.Runs.List(f.t.Context(), store.RunFilter{Scope: identity.Owner().Scope()}, "", 100)
	must(f.t, err)
	return runs
}

func (f *fixture) lastTurn() agent.Turn { return f.turns[len(f.turns)-1] }

// requestBodies returns a request body for each endpoint, with a prompt for coder and extra JSON keys.
func requestBodies(prompt, keys string) []string {
	text, _ := json.Marshal(prompt)
	return []string{
		`{"model": "coder", "messages": [{"role": "user", "content": ` + string(text) + `}]` + keys + `}`,
		`{"model": "coder", "input": ` + string(text) + keys + `}`,
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.2000q", part, text)
		}
	}
}
