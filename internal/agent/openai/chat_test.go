package openai_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

const (
	hi   = `data: {"choices":[{"delta":{"content":"hi"}}]}` + "\n\n"
	done = "data: [DONE]\n\n"
)

func data(json string) string { return "data: " + json + "\n\n" }

func finish(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

// raw answers every request with this body.
func raw(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, body)
	}
}

func TestAnswersOfOtherServers(t *testing.T) {
	t.Parallel()
	said, end := agent.Text("hi"), finish("stop")+done
	for name, test := range map[string]struct {
		body string
		want []agent.Event
	}{
		"no blank lines":           {strings.TrimSpace(strings.ReplaceAll(hi+end, "\n\n", "\n")), []agent.Event{said}},
		"no last line break":       {hi + strings.TrimSpace(finish("stop")), []agent.Event{said}},
		"other words for the end":  {finish("null") + hi + finish("EOS") + done, []agent.Event{said}},
		"text in place of a delta": {data(`{"choices":[{"text":"hi"}]}`) + end, []agent.Event{said}},
		"fields of other types":    {data(`{"choices":[{"delta":{"reasoning":{},"content":"hi"}}],"usage":[]}`) + end, []agent.Event{said}},
		"no end mark":              {hi + finish("stop"), []agent.Event{said}},
		"no finish reason":         {hi + done, []agent.Event{said, agent.Note("the server ended the answer without saying why")}},
		"byte order mark":          {"\uFEFF" + hi + end, []agent.Event{said}},
		"noise":                    {": ping\n\nevent: status\ndata: warming up\n\ndata:\n\n" + data(`{"choices":[]}`) + hi + end, []agent.Event{said}},
		"text after the end mark":  {hi + end + hi, []agent.Event{said}},
		"nulls": {
			data(`{"choices":[{"delta":{"content":null},"finish_reason":null}],"usage":null,"error":null}`) + hi + end,
			[]agent.Event{said},
		},
		"reasoning under either name or both": {
			data(`{"choices":[{"delta":{"reasoning":"a"}}]}`) + data(`{"choices":[{"delta":{"reasoning":"b","reasoning_content":"b"}}]}`) + end,
			[]agent.Event{agent.Thought("a"), agent.Thought("b")},
		},
		"running totals": {
			data(`{"usage":{"prompt_tokens":5,"completion_tokens":1}}`) + data(`{"usage":{"prompt_tokens":5,"completion_tokens":2}}`) + end,
			[]agent.Event{agent.Usage{InputTokens: 5, OutputTokens: 2}},
		},
		"cost, and thinking that only the total has": {
			data(`{"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":9,"cost":0.25}}`) + end,
			[]agent.Event{agent.Usage{InputTokens: 5, OutputTokens: 4, CostUSD: 0.25}},
		},
		"cost of another form": {
			data(`{"usage":{"prompt_tokens":5,"completion_tokens":1,"cost":{"total_cost":1}}}`) + end,
			[]agent.Event{agent.Usage{InputTokens: 5, OutputTokens: 1}},
		},
		"parts": {
			data(`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"h"},{"type":"text","text":"i"}]}}]}`) + end,
			[]agent.Event{agent.Thought("a"), said},
		},
		"refusal":         {data(`{"choices":[{"delta":{"refusal":"hi"}}]}`) + end, []agent.Event{said}},
		"padded document": {"\n \n" + `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`, []agent.Event{said}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, err := ask(t, inMemory(t, raw(test.body)), "hello")
			if got := host.Events(); err != nil || !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %v, %v; want %v", got, err, test.want)
			}
		})
	}
}

func TestAnswersThatFail(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		body string
		mark error
		says string
	}{
		"empty body":          {"", agent.ErrCutOff, "stopped before the end"},
		"clean close":         {hi, agent.ErrCutOff, "stopped before the end"},
		"cut in an event":     {hi + finish("stop")[:30], agent.ErrCutOff, "stopped before the end"},
		"cut in a document":   {`{"choices":[{"mess`, agent.ErrCutOff, "not a chat completion"},
		"garbage":             {hi + data("oops "+openaitest.Key) + done, agent.ErrCutOff, "not a chat completion: oops"},
		"huge event":          {data(strings.Repeat("x", 17<<20)), agent.ErrCutOff, "more than 16 MiB"},
		"huge document":       {"{" + strings.Repeat(" ", 17<<20), agent.ErrCutOff, "more than 16 MiB"},
		"token limit":         {hi + finish("length") + done, nil, "token limit"},
		"filter":              {hi + finish("content_filter") + done, nil, "content filter"},
		"tool call":           {finish("tool_calls") + done, nil, "call a tool"},
		"unknown reason":      {hi + finish("abort") + finish("stop") + done, nil, `"abort"`},
		"error object":        {hi + data(`{"error":{"message":"overloaded"}}`) + finish("stop") + done, nil, "reports: overloaded"},
		"error string":        {data(`{"error":"no\u001b\nmemory"}`), nil, "reports: no memory"},
		"error in the choice": {data(`{"choices":[{"error":{"code":502}}]}`), nil, `{"code":502}`},
		"error event":         {hi + "event: error\ndata: overloaded\n\n" + done, nil, "reports: overloaded"},
		"error document":      {`{"error":{"message":"bad key ` + openaitest.Key + `"}}`, nil, "bad key [secret]"},
		"nothing but the end": {done, nil, "sent none"},
		"another API":         {`{"status":"ok"}`, nil, "sent none"},
		"web page":            {"<!doctype html><title>Sign in</title>", nil, "web page"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := ask(t, inMemory(t, raw(test.body)), "hello")
			expectError(t, err, test.mark, test.says)
		})
	}
}

func TestRecordedStreams(t *testing.T) {
	t.Parallel()
	play := func(name string) (*agenttest.Host, error) {
		recording, err := os.ReadFile(filepath.Join(outside.Shared(t), "data", "hermes", name))
		if err != nil {
			t.Fatal(err)
		}
		return ask(t, inMemory(t, raw(string(recording))), "hello")
	}
	if host, err := play("chat-tool.sse"); err != nil || host.Text() == "" || len(agenttest.EventsOf[agent.Usage](host)) != 1 {
		t.Errorf("a turn with foreign events gave %v, %v", host.Events(), err)
	}
	_, err := play("chat-provider-error.sse")
	expectError(t, err, nil, "the server reports")
	_, err = play("chat-provider-error.json")
	expectError(t, err, nil, "reports: HTTP 400")
}

func TestAgainstAimock(t *testing.T) {
	t.Parallel()
	if outside.Isolate(t) {
		inEachDialect(t, askAimock)
	}
}

func askAimock(t *testing.T, api string) {
	const answer = "You said plum, 或者说李子。"
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "recall", Earlier: "plum", Reasoning: "Let me look back.", Answer: answer},
		realagent.Fixture{Prompt: "cut", Answer: strings.Repeat("half ", 20), CutAfter: 4, Pause: time.Millisecond},
		realagent.Fixture{Prompt: "refuse", Status: http.StatusBadRequest, Answer: "too many tokens"},
	)
	a := onLoopback(t, settingsFor(api, model.URL+"/v1"))

	host := new(agenttest.Host)
	turn := agent.Turn{Prompt: "recall", History: []agent.Exchange{{Prompt: "plum", Answer: "Noted."}}}
	if err := host.RunTurn(t.Context(), t, a, turn); err != nil || host.Text() != answer {
		t.Errorf("got %q, %v", host.Text(), err)
	}
	pieces, thoughts := agenttest.EventsOf[agent.Text](host), agenttest.EventsOf[agent.Thought](host)
	counted := len(agenttest.EventsOf[agent.Usage](host)) == 1 // aimock counts no tokens in a response
	if len(pieces) < 2 || len(thoughts) == 0 || counted != (api == openai.Chat) {
		t.Errorf("want streamed text, thoughts and usage, got %v", host.Events())
	}
	if got := model.Requests(); len(got) != 1 || len(got[0].Messages) != 3 {
		t.Errorf("the model was asked %v", got)
	}

	_, err := ask(t, a, "recall")
	expectError(t, err, agent.ErrNotStarted, "HTTP 404") // no fixture matches without the history
	_, err = ask(t, a, "cut")
	expectError(t, err, agent.ErrCutOff, "stopped before the end")
	_, err = ask(t, a, "refuse")
	expectError(t, err, agent.ErrNotStarted, "HTTP 400: too many tokens")
}
