package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"errand/internal/agent"
)

// An item is one element of a response's output: a message, reasoning, a tool call or its result.
type item struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Status    string          `json:"status"`
	Phase     string          `json:"phase"`
	Content   json.RawMessage `json:"content"`
	Summary   json.RawMessage `json:"summary"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Action    json.RawMessage `json:"action"`
	Output    json.RawMessage `json:"output"`
	Error     json.RawMessage `json:"error"`
}

func (i item) isCall() bool   { return strings.HasSuffix(i.Type, "_call") }
func (i item) isResult() bool { return strings.HasSuffix(i.Type, "_call_output") }

// An itemRef identifies the item that a delta belongs to. It has both the id and the index, because some
// servers do not keep one of them stable.
type itemRef struct {
	id    string
	index *int
}

// An output converts the items of a response into events. A server reports an item up to three times: at its
// start, at its end and in the final response. Each event is emitted only once.
type output struct {
	host agent.Host

	streamedIDs     map[string]bool
	streamedIndexes map[int]bool
	commentary      map[string]bool // ids of progress messages
	// comment is the progress message that is held back. See endCommentary.
	comment strings.Builder
	// hasPhase means that the server labels its messages. afterMessage means that the next text begins another one.
	hasPhase, afterMessage bool
	hasText, hasThought    bool

	calls map[string]*toolCall
	last  *toolCall // the latest tool call, if no text has followed it
}

type toolCall struct {
	agent.ToolStarted
	ended bool
}

func newOutput(host agent.Host) *output {
	return &output{
		host: host, calls: map[string]*toolCall{},
		streamedIDs: map[string]bool{}, streamedIndexes: map[int]bool{}, commentary: map[string]bool{},
	}
}

func (o *output) emitTextDelta(at itemRef, delta string) {
	o.markStreamed(at)
	if o.commentary[at.id] {
		o.addCommentary(delta)
	} else {
		o.emitText(delta)
	}
}

func (o *output) addCommentary(text string) {
	if o.comment.WriteString(text); o.comment.Len() > maxEventSize {
		o.endCommentary(false)
	}
}

// endCommentary emits a progress message. Before a tool call it is text, as any agent's words there are. Directly
// before the answer it only leads up to that, and is a thought.
func (o *output) endCommentary(beforeTool bool) {
	text := o.comment.String()
	o.comment.Reset()
	o.hasThought = o.hasThought || text != ""
	switch {
	case text == "":
	case beforeTool:
		o.host.Observe(agent.Text(text))
	default:
		o.host.Observe(agent.Thought(text))
	}
}

func (o *output) emitThoughtDelta(at itemRef, delta string) {
	o.markStreamed(at)
	o.emitThought(delta)
}

func (o *output) markStreamed(at itemRef) {
	o.streamedIDs[at.id] = true
	if at.index != nil {
		o.streamedIndexes[*at.index] = true
	}
}

func (o *output) emitText(text string) {
	if text != "" {
		o.endCommentary(false)
		if o.afterMessage && o.hasText {
			o.host.Observe(agent.MessageStarted{})
		}
		o.hasText, o.last, o.afterMessage = true, nil, false
		o.host.Observe(agent.Text(text))
	}
}

func (o *output) emitThought(text string) {
	if text != "" {
		o.hasThought = true
		o.host.Observe(agent.Thought(text))
	}
}

func (o *output) handleItemAdded(i item) {
	o.hasPhase = o.hasPhase || i.Phase != ""
	switch {
	case i.Phase == "commentary":
		o.commentary[i.ID] = true
	case i.isCall():
		if earlier := o.calls[i.CallID]; earlier != nil && earlier.ended {
			delete(o.calls, i.CallID) // Some models reuse call ids in each round.
		}
		o.startCall(i)
	case i.isResult() && i.Status == "completed" && isSet(i.Output):
		o.endCall(i)
	}
}

func (o *output) handleItemDone(i item, index *int) {
	defer func() { o.afterMessage = o.afterMessage || i.Type == "message" }()
	switch {
	case i.isResult(), i.isCall() && i.CallID == "": // The call of a hosted tool includes its result.
		o.endCall(i)
	case i.isCall():
		o.startCall(i)
	case o.streamedIDs[i.ID], o.streamedIDs[""], index != nil && o.streamedIndexes[*index]:
	case i.Type == "reasoning":
		o.emitThought(cmp.Or(flatten(i.Summary, "\n\n"), flatten(i.Content, "\n\n")))
	case i.Type == "message":
		var body content
		_ = json.Unmarshal(i.Content, &body) // A message without content has no text.
		if i.Phase == "commentary" {
			o.addCommentary(body.text)
		} else {
			o.emitText(body.text)
		}
	}
}

// emitRemaining emits the items that appear only in the final response.
func (o *output) emitRemaining(items []item) {
	hasText, thought := o.hasText, o.hasThought || o.comment.Len() > 0
	clear(o.streamedIDs)
	for _, i := range items {
		o.hasPhase = o.hasPhase || i.Phase != ""
		isThought := i.Type == "reasoning" || i.Phase == "commentary"
		if isThought && thought || !isThought && i.Type == "message" && hasText {
			continue
		}
		o.handleItemDone(i, nil)
	}
	if hasText && len(items) > 0 && items[len(items)-1].Type == "message" {
		o.last = nil
	}
}

// startCall returns the tool call that an item belongs to, and emits ToolStarted if the call is new.
func (o *output) startCall(i item) *toolCall {
	id, input := cmp.Or(i.CallID, i.ID), cmp.Or(flatten(i.Arguments, ""), flatten(i.Action, ""))
	call := o.calls[id]
	if call == nil {
		title := cmp.Or(i.Name, strings.TrimSuffix(strings.TrimSuffix(i.Type, "_output"), "_call"))
		call = &toolCall{ToolStarted: agent.ToolStarted{ID: id, Title: title, Input: input}}
		o.endCommentary(true)
		o.calls[id], o.last, o.afterMessage = call, call, false
		o.host.Observe(call.ToolStarted)
	}
	call.Input = cmp.Or(input, call.Input)
	return call
}

// endCall emits ToolEnded. If the result has no call, as with some sub-agents, it starts a call first.
func (o *output) endCall(i item) {
	call := o.startCall(i)
	if call.ended {
		return
	}
	call.ended = true
	ended := agent.ToolEnded{ID: call.ID, Title: call.Title, Input: call.Input, Result: flatten(i.Output, "\n")}
	ended.Failed = i.Status == "failed" || i.Status == "incomplete" || isSet(i.Error)
	if ended.Result == "" && isSet(i.Error) {
		ended.Result = errorMessage(i.Error)
	}
	o.host.Observe(ended)
}

// awaitsTool reports whether the response ends with a tool call that the client is expected to run.
func (o *output) awaitsTool() bool { return o.last != nil && !o.last.ended }
