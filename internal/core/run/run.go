package run

import (
	"encoding/json"
	"time"

	"errand/internal/core/trace"
)

// A Status is the state of a run or a step.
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

// A Run is one unit of work: either a turn of Agent with Prompt, or an execution of Flow with Input.
type Run struct {
	ID     string
	Origin Origin

	Agent, Prompt string

	Flow string
	// Version is zero for an unpublished flow. Program is the id of the stored flow text in both cases.
	Version int
	Program string
	Input   json.RawMessage

	Outcome
	Created, Started, Ended time.Time

	// Epoch increases each time a process claims the run. A commit with an older epoch is refused.
	Epoch    int64
	Metadata Metadata
}

// Metadata is the state of a run that belongs to no single step.
type Metadata struct {
	// Messages and Questions are counters, from which the next ids are made.
	Messages  int `json:"messages,omitempty"`
	Questions int `json:"questions,omitempty"`
	// Reply is the id of the live message that shows the run's progress, if one is open.
	Reply string `json:"reply,omitempty"`
	// AskedIn is the last chat, other than its own, in which the run has asked a person.
	AskedIn *Destination `json:"asked_in,omitempty"`
	// Grants are the permissions that a person allowed for the whole run.
	Grants []string `json:"grants,omitempty"`
	// SkipFinally means that finally steps do not run, for example after a forced cancel.
	SkipFinally bool `json:"forced,omitempty"`
	// Silent means that a scheduled run has ended with nothing to report.
	Silent bool `json:"silent,omitempty"`
	// Skipped means that the run succeeded without doing its work: a person skipped its turn, or only_if said no.
	Skipped bool `json:"skipped,omitempty"`
	// Project is the first one that a step has worked on. Changes sums up what a single turn has changed there.
	Project string `json:"project,omitempty"`
	Changes string `json:"changes,omitempty"`
	// NotBefore is when a queued run may start. Joins lists the later messages that were added to its text, and
	// Transcribed means that its voice messages were.
	NotBefore   time.Time `json:"not_before,omitzero"`
	Joins       []Join    `json:"joins,omitempty"`
	Transcribed bool      `json:"transcribed,omitempty"`
	// Files are a flow's files, in the order in which it got them.
	Files []File `json:"files,omitempty"`
	// Usage is the number of tokens used so far, by agent.
	Usage map[string]trace.Usage `json:"usage,omitempty"`
}

// An Outcome is a status, with the output or error once the status is final.
type Outcome struct {
	Status Status          `json:"status"`
	Output json.RawMessage `json:"output,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// A Step is one execution of a flow's step or of a block. A block is a list of steps, such as a lane, a route
// or a loop's pass. The run's top-level block has the empty path.
type Step struct {
	// N numbers the run's steps in creation order, so a parent comes before its children.
	N    int
	Path string
	// Kind is the kind of the step's action, or Block.
	Kind string
	Outcome
	Started, Ended time.Time
	Progress       Progress
}

// Block is the Kind of a Step that represents a list of steps.
const Block = "block"

// Progress is the state of a step that only this package reads.
type Progress struct {
	Parent int `json:"parent,omitempty"`
	// Slot is the index of a block's lane, route or pass.
	Slot int `json:"slot,omitempty"`
	// Args holds the items of a for step, or the input of a use step, until the step ends.
	Args json.RawMessage `json:"args,omitempty"`
	// PendingOutcome is the outcome that the step will get once its children and its task have stopped.
	PendingOutcome *Outcome `json:"verdict,omitempty"`
	// InFinally means that a block is in its finally steps. BodyLen counts the steps that ran before them.
	InFinally bool `json:"closing,omitempty"`
	BodyLen   int  `json:"body_len,omitempty"`
	// Due is when the step times out or is retried.
	Due time.Time `json:"due,omitzero"`

	// InFlight means that a Task was started and has not returned a result yet.
	InFlight bool `json:"in_flight,omitempty"`
	// Generation is the entry of Env.Generations from when the task was started. It is empty unless the task is in flight.
	Generation string `json:"generation,omitempty"`
	// Dispatches counts all tasks started for the step. It identifies late results of earlier attempts.
	Dispatches int `json:"dispatches,omitempty"`
	// Attempts counts the attempts of the current try, except those that a clean shutdown stopped.
	Attempts int `json:"attempts,omitempty"`
	// FalseStarts counts the attempts that were taken off Attempts because they had not begun.
	FalseStarts int `json:"false_starts,omitempty"`
	Failures    int `json:"failures,omitempty"`
	// Session is the key of the agent's session. Handle identifies a turn that survives a restart of Errand.
	Session string `json:"session,omitempty"`
	Handle  string `json:"handle,omitempty"`
	// Resume means that the next attempt must continue the interrupted session.
	Resume bool `json:"resume,omitempty"`

	Stderr   string `json:"stderr,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
}
