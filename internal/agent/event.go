package agent

import "errand/internal/core/trace"

// An Event is something that happened during a turn: one of the types in this file.
type Event interface{ event() }

// Text is the next chunk of output. trace.Answer says how the chunks make up the answer.
type Text string

// MessageStarted means that the Text that follows is a new message, and does not continue the last one.
type MessageStarted struct{}

// TextRetracted means that the turn's Text so far has turned out to be reasoning, and is no part of the answer.
type TextRetracted struct{}

// Thought is the next chunk of the agent's reasoning.
type Thought string

// A Plan replaces the agent's earlier plan.
type Plan []trace.PlanItem

// ToolStarted reports the start of a tool call. It is sent once for each call.
type ToolStarted struct {
	ID    string
	Title string
	Input string // the raw arguments, usually JSON
	Paths []string
}

// ToolEnded follows the ToolStarted with the same ID, at most once. It repeats Title, Input and Paths,
// because some back ends report those only after the start.
type ToolEnded struct {
	ID     string
	Title  string
	Input  string
	Paths  []string
	Result string
	Failed bool
}

// Usage counts tokens and cost. The total for a turn is the sum of its Usage events. An agent may report the
// cost later than the tokens, so an event's cost can also be for the turn's earlier events.
type Usage trace.Usage

// A Stage names a slow preparation step, such as starting the agent's process.
type Stage string

// A Note is a message from the adapter for the trace, for example about a retry.
type Note string

// Progress means that the agent is still working, for example that a tool has printed more output.
type Progress struct{}

func (Progress) event()       {}
func (MessageStarted) event() {}
func (TextRetracted) event()  {}
func (Text) event()           {}
func (Thought) event()        {}
func (Plan) event()           {}
func (ToolStarted) event()    {}
func (ToolEnded) event()      {}
func (Usage) event()          {}
func (Stage) event()          {}
func (Note) event()           {}

// An Effect is a category of action, which permissions are based on.
type Effect string

// The effects that a config may grant.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Command Effect = "command"
	Network Effect = "network"
)
