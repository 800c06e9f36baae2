package run

import (
	"encoding/json"
	"time"

	"errand/internal/core/trace"
)

// A Status is where a run or a step stands.
type Status string

// The statuses of runs and steps.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Waiting     Status = "waiting" // for a person
	Interrupted Status = "interrupted"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"

	Retrying Status = "retrying" // a step between two tries
	Skipped  Status = "skipped"  // a step that was passed over
)

// Ended reports whether the status is final.
func (s Status) Ended() bool {
	return s == Succeeded || s == Failed || s == Cancelled || s == Skipped
}

// A Run is one piece of work: a turn of Agent on Prompt, or a Flow on Input.
type Run struct {
	ID     string
	Origin Origin

	Agent, Prompt string

	Flow string
	// Version is zero for a draft. Program identifies the text that runs, either way.
	Version int
	Program string
	Input   json.RawMessage

	Outcome
	Created, Started, Ended time.Time

	// Epoch rises each time that a process takes the run over. A commit from an older one is refused.
	Epoch    int64
	Metadata Metadata
}

// Metadata are what a run keeps track of outside its steps.
type Metadata struct {
	// Messages and Questions count those made so far, and so give the next its id.
	Messages  int `json:"messages,omitempty"`
	Questions int `json:"questions,omitempty"`
	// Reply is the id of the live message that shows the run's progress, if one is open.
	Reply string `json:"reply,omitempty"`
	// Grants are the permissions that a person allowed for the whole run.
	Grants []string `json:"grants,omitempty"`
	// Forced means that a cancel has done away with the finally steps too.
	Forced bool `json:"forced,omitempty"`
	// Silent means that a scheduled run has ended with nothing to report.
	Silent bool `json:"silent,omitempty"`
	// Usage is the tokens so far, by agent.
	Usage map[string]trace.Usage `json:"usage,omitempty"`
}

// An Outcome is a status and, once that is final, what came of it.
type Outcome struct {
	Status Status          `json:"status"`
	Output json.RawMessage `json:"output,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// A Step is one execution of a flow's step, or of a block: a list of steps, such as a lane, a route
// or a loop's pass. The block of the run's own flow has the empty path.
type Step struct {
	// N numbers the run's steps in the order of their making, so a parent comes before its children.
	N    int
	Path string
	// Kind is the action's, or Block.
	Kind string
	Outcome
	Started, Ended time.Time
	Progress       Progress
}

// Block is the Kind of a Step that stands for a list of steps.
const Block = "block"

// Progress is the part of a step that only the interpreter reads.
type Progress struct {
	Parent int `json:"parent,omitempty"`
	// Slot is a block's lane, route or pass.
	Slot int `json:"slot,omitempty"`
	// Args are a for step's items, or a use step's input, for as long as it runs.
	Args json.RawMessage `json:"args,omitempty"`
	// PendingOutcome is how the step will end, once all that it started has stopped.
	PendingOutcome *Outcome `json:"verdict,omitempty"`
	// Closing means that a block has left its body, after BodyLen steps, for its finally steps.
	Closing bool `json:"closing,omitempty"`
	BodyLen int  `json:"body_len,omitempty"`
	// Due is when the step times out, or is tried again.
	Due time.Time `json:"due,omitzero"`

	// InFlight means that the work was handed out and its result is not in.
	InFlight bool `json:"in_flight,omitempty"`
	// Dispatches counts every handing out, and so tells a late result from the current one.
	Dispatches int `json:"dispatches,omitempty"`
	// Attempts counts those of the current try that no clean shutdown has given back.
	Attempts int `json:"attempts,omitempty"`
	Failures int `json:"failures,omitempty"`
	// Session is the key of the agent's session, and Handle names a turn that outlives Errand.
	Session string `json:"session,omitempty"`
	Handle  string `json:"handle,omitempty"`
	// Resume means that the next attempt must continue the session that was cut off.
	Resume bool `json:"resume,omitempty"`

	Stderr   string `json:"stderr,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
}
