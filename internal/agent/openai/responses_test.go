package openai_test

import (
	"reflect"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/openai"
	"errand/internal/test/testkit/memnet"
)

var (
	delta     = data(`{"type":"response.output_text.delta","item_id":"m","output_index":0,"delta":"hi"}`)
	completed = data(`{"type":"response.completed","response":{"status":"completed"}}`)
)

const message = `{"type":"message","id":"m","content":[{"type":"output_text","text":"hi"}]}`

func added(item string) string {
	return data(`{"type":"response.output_item.added","item":` + item + `}`)
}

func finished(item string) string {
	return data(`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`)
}

func respond(t *testing.T, body string) (*agenttest.Host, error) {
	return ask(t, openai.New(settingsFor(openai.Responses, memoryURL), memnet.Serve(t, raw(body))), "hello")
}

func TestResponsesOfOtherServers(t *testing.T) {
	t.Parallel()
	const call, result = `{"type":"function_call","call_id":"c","name":"look","arguments":"{}"}`,
		`{"type":"function_call_output","call_id":"c","status":"completed","output":[{"type":"input_text","text":"a"},{"type":"input_image"},{"text":"b"}]}`
	said, large := agent.Text("hi"), strings.Repeat("字", 1<<20)
	started := agent.ToolStarted{ID: "c", Title: "look", Input: "{}"}
	ended := agent.ToolEnded{ID: "c", Title: "look", Input: "{}", Result: "a\n[image]\nb"}
	round := added(call) + finished(call) + added(result) + finished(result)
	for name, test := range map[string]struct {
		body string
		want []agent.Event
	}{
		"CRLF, comments and lines": {
			": hi\r\n\r\nevent: response.output_text.delta\r\ndata: {\"delta\":\r\ndata: \"hi\"}\r\n\r\n" + finished(message) + completed,
			[]agent.Event{said},
		},
		"unknown events": {
			"event: ping\ndata: pong\n\n" + data(`{"type":"response.new","delta":{},"item":7}`) + finished(`{"type":"new","name":{}}`) + delta + completed,
			[]agent.Event{said},
		},
		"a large event":         {strings.Replace(delta, "hi", large, 1) + completed, []agent.Event{agent.Text(large)}},
		"no deltas":             {finished(message) + data(`{"type":"response.completed","response":{"output":[`+message+`]}}`), []agent.Event{said}},
		"nothing but the end":   {data(`{"type":"response.completed","response":{"output":[` + call + "," + result + "," + message + `]}}`), []agent.Event{started, ended, said}},
		"ids that change":       {delta + finished(strings.Replace(message, `"m"`, `"n"`, 1)) + completed, []agent.Event{said}},
		"a call told of thrice": {round + delta + data(`{"type":"response.completed","response":{"output":[`+call+","+result+`]}}`), []agent.Event{started, ended, said}},
		"a call id used again":  {round + round + completed, []agent.Event{started, ended, started, ended}},
		"commentary before a tool is text": {
			added(`{"type":"message","id":"m","phase":"commentary"}`) + delta + added(`{"type":"web_search_call","id":"w"}`) +
				data(`{"type":"response.output_item.done","item":{"type":"web_search_call","id":"w"}}`) + completed,
			[]agent.Event{agent.Text("hi"), agent.ToolStarted{ID: "w", Title: "web_search"}, agent.ToolEnded{ID: "w", Title: "web_search"}},
		},
		"two messages": {
			delta + data(`{"type":"response.output_item.done","item":{"type":"message","id":"m"}}`) + delta + completed,
			[]agent.Event{agent.Text("hi"), agent.MessageStarted{}, agent.Text("hi")},
		},
		"commentary is no answer": {added(`{"type":"message","id":"m","phase":"commentary"}`) + delta + completed, []agent.Event{agent.Thought("hi")}},
		"a result with no call": {
			finished(`{"type":"function_call_output","call_id":"sub","output":{"ok":true}}`) + completed,
			[]agent.Event{agent.ToolStarted{ID: "sub", Title: "function"}, agent.ToolEnded{ID: "sub", Title: "function", Result: `{"ok":true}`}},
		},
		"a hosted tool": {
			added(`{"type":"mcp_call","id":"h","name":"find"}`) + finished(`{"type":"mcp_call","id":"h","arguments":"{}","error":"gone"}`) + completed,
			[]agent.Event{agent.ToolStarted{ID: "h", Title: "find"}, agent.ToolEnded{ID: "h", Title: "find", Input: "{}", Result: "gone", Failed: true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, err := respond(t, test.body)
			if got := host.Events(); err != nil || !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %.80v, %v; want %.80v", got, err, test.want)
			}
		})
	}
}

func TestResponsesThatFail(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		body string
		mark error
		says string
	}{
		"clean close":           {delta, agent.ErrCutOff, "stopped before the end"},
		"end mark alone":        {delta + done, agent.ErrCutOff, "stopped before the end"},
		"garbage":               {data("oops") + completed, agent.ErrCutOff, "not a response: oops"},
		"token limit":           {data(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`), nil, "token limit"},
		"failed in silence":     {data(`{"type":"response.failed","response":{}}`), nil, "no reason"},
		"error event":           {data(`{"type":"error","code":"x","message":"overloaded"}`), nil, "reports: overloaded"},
		"bare error":            {data(`{"error":{"message":"overloaded"}}`), nil, "reports: overloaded"},
		"error document":        {`{"error":{"message":"overloaded"}}`, nil, "reports: overloaded"},
		"unfinished":            {`{"status":"queued"}`, nil, `"queued"`},
		"a call for the client": {delta + finished(`{"type":"function_call","call_id":"c","name":"look"}`) + completed, nil, "call a tool"},
		"another API":           {`{"choices":[]}`, nil, "sent none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := respond(t, test.body)
			expectError(t, err, test.mark, test.says)
		})
	}
}
