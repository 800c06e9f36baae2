// Package flow is the flow format: its types, its parser and checker, and its expressions.
// A parsed flow is immutable and may be shared by any number of runs.
package flow

import "time"

// A Flow is a tree of steps.
type Flow struct {
	Name        string
	Description string
	// Inputs and Outputs are the flow's contracts. Either may be nil.
	Inputs, Outputs *Schema
	Resources       map[string]ResourceKind
	Limits          Limits

	Steps   []*Step
	Finally []*Step
	// Output is nil where the last step's output is the flow's.
	Output *Value

	// ByID holds every step of the tree.
	ByID map[string]*Step

	// minSteps is the fewest steps and passes that a successful run starts.
	minSteps int
}

// A ResourceKind says what the config must bind to a resource's name.
type ResourceKind string

// The kinds of resource.
const (
	Folder ResourceKind = "folder"
	Secret ResourceKind = "secret"
)

// Limits hold for a whole run, its sub-flows included.
type Limits struct {
	// Concurrency is how many agents and commands may be at work at once.
	Concurrency int
	// Steps is how many steps and loop passes may be started.
	Steps int
}

// The Limits of a flow that states none.
const (
	DefaultConcurrency = 16
	DefaultSteps       = 100_000
)

// MaxItems is the longest list that a for step takes.
const MaxItems = 100_000

// A Step is one node of the tree.
type Step struct {
	ID          string
	Description string
	Action      Action
	Source      *Source
	// Line and Column are where the step begins in its file, counted from 1.
	Line, Column int

	// Parent is the step that holds this one, or nil at the top of the flow. Slot is the index of
	// the parent's lane or route, and Index the place in that list of steps or of finally steps.
	Parent *Step
	Slot   int
	Index  int

	// Retry is how many more tries follow a failure. The first waits for Backoff, and each later
	// one twice as long as the one before.
	Retry   int
	Backoff time.Duration
	// Timeout is zero where the step states none.
	Timeout         time.Duration
	ContinueOnError bool
	// Repeatable is nil where the step leaves it to its kind or its agent.
	Repeatable      *bool
	StopOnInterrupt bool
}

// A Source is the passage of a document that a step or route came from.
type Source struct {
	File, Quote string
}

// OneTurn returns the flow that a chat message runs: one agent step, given prompt as it stands.
func OneTurn(agent, prompt string) *Flow {
	step := &Step{ID: "turn", Action: &Agent{Name: agent, Prompt: Literal(prompt)}}
	return &Flow{
		Limits: Limits{Concurrency: 1, Steps: DefaultSteps},
		Steps:  []*Step{step},
		ByID:   map[string]*Step{step.ID: step},
	}
}
