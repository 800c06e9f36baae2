package command

import (
	"cmp"
	"encoding/json"

	"errand/internal/agent"
	"errand/internal/agent/tokens"
)

// A transcript holds the state that all dialects share. It sends events as the agent package requires, and
// records how the turn ended.
type transcript struct {
	host  agent.Host
	open  map[string]agent.ToolStarted // the running tool calls
	usage tokens.Counter
	// resumed means that the program continues a session of its own, so its totals include earlier turns.
	resumed bool

	hasText  bool // text was emitted since the last tool call
	streamed bool // the current message was streamed, so its complete copy is skipped
	finished bool
	failure  string
}

// emitText emits a chunk of a message.
func (t *transcript) emitText(text string) {
	if text != "" {
		t.hasText = true
		t.host.Observe(agent.Text(text))
	}
}

// emitMessage emits a complete message. A blank line separates it from a message directly before it.
func (t *transcript) emitMessage(text string) {
	if text != "" && t.hasText {
		text = "\n\n" + text
	}
	t.emitText(text)
}

func (t *transcript) emitThought(text string) {
	if text != "" {
		t.host.Observe(agent.Thought(text))
	}
}

func (t *transcript) emitNote(text string) {
	if text != "" {
		t.host.Observe(agent.Note(agent.Truncate(text)))
	}
}

func (t *transcript) fail(reason string) { t.failure = cmp.Or(reason, "it gave no reason") }

// startTool reports the start of a call, unless it was already reported.
func (t *transcript) startTool(call agent.ToolStarted) {
	if _, known := t.open[call.ID]; known {
		return
	}
	if t.open == nil {
		t.open = map[string]agent.ToolStarted{}
	}
	t.open[call.ID], t.hasText = call, false
	t.host.Observe(call)
}

// endTool reports the end of a call. It ignores an unknown id.
func (t *transcript) endTool(id, result string, failed bool) {
	if call, known := t.open[id]; known {
		delete(t.open, id)
		t.host.Observe(agent.ToolEnded{ID: id, Title: call.Title, Input: call.Input, Paths: call.Paths, Result: result, Failed: failed})
	}
}

// toolCall returns the event for the start of a call. It takes the path from the usual keys of the input.
func toolCall(id, name string, input json.RawMessage) agent.ToolStarted {
	var keys struct {
		Snake string `json:"file_path"`
		Camel string `json:"filePath"`
		Plain string `json:"path"`
	}
	_ = json.Unmarshal(input, &keys)
	call := agent.ToolStarted{ID: id, Title: name, Input: string(input)}
	if path := cmp.Or(keys.Snake, keys.Camel, keys.Plain); path != "" {
		call.Paths = []string{path}
	}
	return call
}
