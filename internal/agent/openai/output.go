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

	streamedIDs         map[string]bool
	streamedIndexes     map[int]bool
	commentary          map[string]bool // ids of progress messages, which are not part of the answer
	hasText, hasThought bool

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
	if o.commentary[at.id] {
		o.emitThoughtDelta(at, delta)
		return
	}
	o.markStreamed(at)
	o.emitText(delta)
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
		o.hasText, o.last = true, nil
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
			o.emitThought(body.text)
		} else {
			o.emitText(body.text)
		}
	}
}

// emitRemaining emits the items that appear only in the final response.
func (o *output) emitRemaining(items []item) {
	hasText, thought := o.hasText, o.hasThought
	clear(o.streamedIDs)
	for _, i := range items {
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
		o.calls[id], o.last = call, call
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
