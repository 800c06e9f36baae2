package flow

// An Action is what a step does: a pointer to one of the types in this file.
// A *Value or *Schema field is nil where the step leaves it out.
type Action interface {
	// Kind is the key that introduces the action in a file.
	Kind() string
}

// Agent is one turn of an agent.
type Agent struct {
	Name        string
	Prompt, Dir *Value
	Schema      *Schema
	// Effects narrow the agent's own. Nil leaves them as they are; empty grants none.
	Effects []string
	// Session is the id of the step whose session this one continues: an earlier step, or itself
	// for the pass before. Continued is set on each step that is named so.
	Session   string
	Continued bool
}

// Run is a command: Argv, or else Script for the shell, which holds no expression.
type Run struct {
	Argv       []*Value
	Script     string
	Env        map[string]*Value
	Dir, Stdin *Value
	Schema     *Schema
}

// Set computes a value.
type Set struct{ Value *Value }

// Branch takes one of its routes: the first whose If holds or, with a Judge, the one that this
// agent names after reading each When and the Prompt.
type Branch struct {
	Routes []*Route
	Judge  string
	Prompt *Value
}

// A Route with neither If nor When is the default, and comes last.
type Route struct {
	Case     string
	If, When *Value
	Steps    []*Step
	Source   *Source
}

// Parallel runs its lanes side by side. With Any, the first to succeed wins.
type Parallel struct {
	Lanes []*Lane
	Any   bool
}

// A Lane is a named list of steps.
type Lane struct {
	Name  string
	Steps []*Step
}

// For runs a pass for each of Items, Concurrency at a time, with the item under the name As.
type For struct {
	Items               *Value
	As                  string
	Concurrency         int
	ContinueOnItemError bool
	Steps, Finally      []*Step
	// MinPassSteps is the least that one successful pass counts towards Limits.Steps, including the pass itself.
	MinPassSteps int
}

// Until runs passes until Condition holds after one, and fails after Max of them.
type Until struct {
	Condition *Value
	Max       int
	Steps     []*Step
}

// A Question is the part that Approve and Ask share. To yields CHANNEL/CHAT, and By a sender's id
// or a list of them.
type Question struct {
	Text, To, By *Value
}

// Approve waits for a yes.
type Approve struct{ Question }

// Ask waits for text, or for a value that fits Schema.
type Ask struct {
	Question
	Schema *Schema
}

// Send posts a message. To yields CHANNEL/CHAT.
type Send struct{ Text, To *Value }

// Use runs a published flow. Version is zero for the newest at the time of linking, and Load sets
// Flow.
type Use struct {
	Name    string
	Version int
	With    *Value
	Flow    *Flow
}

// End ends the flow that holds it with a value.
type End struct{ Value *Value }

// Kind implements Action.
func (*Agent) Kind() string { return "agent" }

// Kind implements Action.
func (*Run) Kind() string { return "run" }

// Kind implements Action.
func (*Set) Kind() string { return "set" }

// Kind implements Action.
func (*Branch) Kind() string { return "branch" }

// Kind implements Action.
func (*Parallel) Kind() string { return "parallel" }

// Kind implements Action.
func (*For) Kind() string { return "for" }

// Kind implements Action.
func (*Until) Kind() string { return "until" }

// Kind implements Action.
func (*Approve) Kind() string { return "approve" }

// Kind implements Action.
func (*Ask) Kind() string { return "ask" }

// Kind implements Action.
func (*Send) Kind() string { return "send" }

// Kind implements Action.
func (*Use) Kind() string { return "use" }

// Kind implements Action.
func (*End) Kind() string { return "end" }
