package command_test

import (
	"os"
	"path/filepath"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/command"
	"errand/internal/test/testkit/outside"
)

// expectEvents checks the events for some output, once with the dialect configured and once with it detected.
func expectEvents(t *testing.T, dialect, lines, want string) {
	t.Helper()
	for _, format := range []string{dialect, command.JSON} {
		settings := program("cat")
		settings.Output = format
		if got := summarise(runTurn(t, settings, agent.Turn{Prompt: lines})); got != want {
			t.Errorf("%s as %s:\ngot  %s\nwant %s", dialect, format, got, want)
		}
	}
}

func TestRecordings(t *testing.T) {
	t.Parallel()
	const hello = "<Hello from the scripted model.>Usage({10 5 0 0 0 0}) ok"
	for dialect, want := range map[string]string{
		"opencode": hello, "gemini": hello, "codex": "Note(Model metadata for `scripted` not) " + hello,
	} {
		lines, err := os.ReadFile(filepath.Join(outside.Shared(t), "data", "acp", "plain-cli", dialect+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		expectEvents(t, dialect, string(lines), want)
	}
}

func TestDialects(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ dialect, lines, want string }{
		{"opencode", `a banner
			{"type":"reasoning","sessionID":"s","part":{"text":"hmm"}}
			{"type":"tool_use","part":{"callID":"1","tool":"read","state":{"status":"error","input":{"filePath":"a"},"error":"gone"}}}
			{"type":"step_finish","part":{"reason":"tool-calls","tokens":{"input":1,"output":2,"reasoning":3,"cache":{"read":4}}}}
			{"type":"text","part":{"text":"one"}}
			{"type":"text","part":{"text":"two"}}
			{"type":"step_finish","part":{"reason":"stop"}}`,
			"Thought(hmm) start(read [a]) end(gone true) Usage({5 5 0 0 0 0}) <one\n\ntwo>ok"},
		{"opencode", `{"type":"step_finish","sessionID":"s","part":{"reason":"tool-calls"}}`, "cut"},
		{"opencode", `{"type":"step_finish","sessionID":"s","part":{"reason":"length"}}`, `failed: the model stopped short, with the reason "length"`},

		{"gemini", "{\"type\":\"init\"}\r\n" + `{"type":"error","message":"a loop"}
			{"type":"new"}
			{"type":"result","status":"error"}`, "Note(a loop) failed: a loop"},

		{"codex", `{"type":"turn.started"}
			{"type":"item.started","item":{"id":"0","type":"todo_list","items":[{"text":"a","completed":true},{"text":"b"}]}}
			{"type":"item.started","item":{"id":"1","type":"command_execution","command":"ls"}}
			{"type":"item.completed","item":{"id":"1","type":"command_execution","aggregated_output":"no","status":"failed"}}
			{"type":"item.completed","item":{"id":"2","type":"file_change","changes":[{"path":"a"}],"status":"completed"}}
			{"type":"item.completed","item":{"id":"3","type":"mcp_tool_call","server":"s","tool":"t","result":{"content":[{"text":"pong"}]}}}
			{"type":"error","message":"retrying"}
			{"type":"turn.completed"}`,
			"Plan([{a completed} {b pending}]) start(ls []) end(no true) start(change files [a]) end( false) start(s.t []) end(pong false) Note(retrying) ok"},
		{"codex", `{"type":"turn.failed","error":{"message":"no credit"}}`, "failed: no credit"},

		{"claude", `{"type":"system","subtype":"init"}
			{"type":"assistant","message":{"content":[{"type":"thinking","thinking":"hmm"},{"type":"tool_use","id":"1","name":"Read","input":{"file_path":"a"}}]}}
			{"type":"assistant","parent_tool_use_id":"1","message":{"content":[{"type":"text","text":"an aside"}]}}
			{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text","text":"x"}]}]}}
			{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"done"}}}
			{"type":"assistant","message":{"content":[{"type":"text","text":"done"}]}}
			{"type":"result","subtype":"success","result":"done","usage":{"input_tokens":1,"cache_read_input_tokens":2,"output_tokens":4}}`,
			"Thought(hmm) start(Read [a]) end(x false) <done>Usage({3 4 0 0 0 0}) ok"},
		{"claude", `{"type":"result","subtype":"success","is_error":true,"result":"no credit"}`, "failed: no credit"},
		{"claude", `{"type":"result","subtype":"error_max_turns"}`, "failed: error_max_turns"},
		{"qwen", `{"type":"result","subtype":"success","result":"only here"}`, "<only here>ok"},

		{"codex", "", "failed: it printed nothing"},
		{"codex", "Hello.", "failed: it printed no JSON lines of a known kind; check its arguments, or set output: text\nIt printed: \"Hello.\""},
	} {
		expectEvents(t, test.dialect, test.lines, test.want)
	}
}
