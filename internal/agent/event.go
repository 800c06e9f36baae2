package agent

import "errand/internal/core/trace"

// An Event is something that happened during a turn: one of the types in this file.
type Event interface{ event() }

// Text is the next piece of what the agent says. What it says after its last tool call is the
// answer; what came before is narration.
type Text string

// Thought is the next piece of the agent's reasoning.
type Thought string

// A Plan replaces the agent's earlier plan.
type Plan []trace.PlanItem

// ToolStarted announces a tool call, once.
type ToolStarted struct {
	ID    string
	Title string
	Input string // as the back end gave it, usually JSON
	Paths []string
}

// ToolEnded follows the ToolStarted with the same ID, at most once. Some back ends learn a call's
// details only after announcing it, so Title, Input and Paths are given again where known.
type ToolEnded struct {
	ID     string
	Title  string
	Input  string
	Paths  []string
	Result string
	Failed bool
}

// Usage counts tokens. A turn's Usage events add up.
type Usage trace.Usage

// A Stage is a slow part of a turn that is not the agent's own work, such as starting its process.
type Stage string

// A Note is the adapter's own remark for the trace, such as a wait that the server asked for.
type Note string

// Progress says only that the agent is still at work, as when a tool call has printed more.
type Progress struct{}

func (Progress) event()    {}
func (Text) event()        {}
func (Thought) event()     {}
func (Plan) event()        {}
func (ToolStarted) event() {}
func (ToolEnded) event()   {}
func (Usage) event()       {}
func (Stage) event()       {}
func (Note) event()        {}

// An Effect is a kind of thing that a tool does.
type Effect string

// The effects that a config may grant.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Command Effect = "command"
	Network Effect = "network"
)

// A Permission is an agent's request to use a tool.
type Permission struct {
	Title string
	// Effect comes from the protocol's own field, never from the title. It is empty when the back
	// end does not say, and no config grants such a request.
	Effect Effect
	// Paths are all the files that the call names, absolute or relative to the turn's Dir.
	Paths []string
	// Command is the exact command line, where the back end gives it.
	Command string
	// Input is the call's arguments as the back end gave them, usually JSON.
	Input string
}
