// Package flow defines the flow file format: its types, its parser and checker, its expressions and its schemas. A
// parsed flow does not change, so any number of runs may share it.
package flow

import (
	"time"

	"errand/internal/config"
)

// A Flow is a tree of steps.
type Flow struct {
	Name        string
	Description string
	// Inputs and Outputs are the schemas of the flow's input and result. Either may be nil.
	Inputs, Outputs *Schema
	// Project is what the steps work on, in one checkout. It may be empty.
	Project   string
	Resources map[string]ResourceKind
	Limits    Limits
	// TakesFiles means that an expression reads the files that come with a run.
	TakesFiles bool
	// KeepsFiles means that a step has keep.
	KeepsFiles bool

	Steps   []*Step
	Finally []*Step
	// Output computes the flow's result. If it is nil, the result is the last step's output.
	Output *Value

	// ByID indexes every step of the tree by its id.
	ByID map[string]*Step

	// minSteps is the minimum number of steps and loop passes that a successful run starts.
	minSteps int
}

// A ResourceKind is the kind of value that the config must supply for a resource.
type ResourceKind string

// The kinds of resource.
const (
	Folder ResourceKind = "folder"
	Secret ResourceKind = "secret"
)

// Limits apply to a whole run, including its sub-flows.
type Limits struct {
	// Concurrency is the maximum number of agent turns and commands that run at once.
	Concurrency int
	// Steps is the maximum number of steps and loop passes that the run may start.
	Steps int
}

// The default Limits.
const (
	DefaultConcurrency = 16
	DefaultSteps       = 100_000
)

// MaxItems is the maximum length of a for step's list. Its passes must also fit within Limits.Steps.
const MaxItems = 100_000

// A Step is one node of the tree.
type Step struct {
	ID          string
	Description string
	Kind        string // The YAML key that selects the Action, such as "agent".
	Action      Action
	Source      *Source
	// Line and Column are the step's position in its file. They start at 1.
	Line, Column int

	// Parent is the step that contains this step, or nil at the top level. Slot is the index of the parent's lane
	// or route. Index is this step's position in its list of steps or finally steps.
	Parent *Step
	Slot   int
	Index  int

	// Attach evaluates to some of the run's files, and may be nil. Keep has the patterns of the files to store.
	Attach *Value
	Keep   []*Value

	// Retry is the number of retries after a failure. The first retry waits for Backoff, and the wait doubles for
	// each later retry.
	Retry   int
	Backoff time.Duration
	// Sandbox is nil if the step has no sandbox settings of its own.
	Sandbox *config.Sandbox
	// Timeout is zero if the step sets no timeout.
	Timeout         time.Duration
	ContinueOnError bool
	// Repeatable says whether the step is safe to run again. Nil means the default of its kind or its agent.
	Repeatable      *bool
	StopOnInterrupt bool
}

// A Source is the quotation from a document on which a step or a route is based.
type Source struct {
	File, Quote string
}

// OneTurn returns the flow for a chat message. It has one agent step, and the prompt is not treated as a template.
func OneTurn(agent, prompt string) *Flow {
	return oneStep(&Step{ID: "turn", Kind: "agent", Action: &Agent{Name: agent, Prompt: Literal(prompt)}})
}

func oneStep(step *Step) *Flow {
	return &Flow{
		Limits: Limits{Concurrency: 1, Steps: DefaultSteps},
		Steps:  []*Step{step},
		ByID:   map[string]*Step{step.ID: step},
	}
}
