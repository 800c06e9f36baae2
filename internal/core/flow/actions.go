package flow

import "errand/internal/core/setting"

// An Action is what a step does. It is a pointer to a Git or to one of the types in this file. A *Value or *Schema field is
// nil if the step omits that key.
type Action any

// Agent runs one turn of an agent.
type Agent struct {
	Name        string
	Prompt, Dir *Value
	Schema      *Schema
	// Effects restricts the agent's configured effects. Nil keeps them all, and an empty list grants none.
	Effects []string
	// Settings override those of the agent.
	Settings setting.Values
	// Session is the id of the step whose agent session this step continues. It is an earlier step, or this step
	// itself to continue the previous loop pass. Continued is true if any step's Session names this step.
	Session   string
	Continued bool
}

// Run runs a command. It has either Argv, or a shell Script that contains no expressions.
type Run struct {
	Argv       []*Value
	Script     string
	Env        map[string]*Value
	Dir, Stdin *Value
	Schema     *Schema
}

// Set computes a value.
type Set struct{ Value *Value }

// Branch runs one of its routes. Without a Judge, it runs the first route whose If is true. Otherwise the Judge
// agent reads the Prompt and each route's When, and chooses the route.
type Branch struct {
	Routes []*Route
	Judge  string
	Prompt *Value
}

// A Route is one case of a Branch. A route with neither If nor When is the default, and must be last.
type Route struct {
	Case     string
	If, When *Value
	Steps    []*Step
	Source   *Source
}

// Parallel runs its lanes concurrently. If Any is true, it ends when the first lane succeeds.
type Parallel struct {
	Lanes []*Lane
	Any   bool
}

// A Lane is one named list of steps in a Parallel.
type Lane struct {
	Name  string
	Steps []*Step
}

// For runs Steps once for each of Items. Each such run is a pass. Up to Concurrency passes run at once, and
// expressions read the current item by the name in As.
type For struct {
	Items               *Value
	As                  string
	Concurrency         int
	ContinueOnItemError bool
	// CheckoutEach gives each pass a checkout of its own.
	CheckoutEach   bool
	Steps, Finally []*Step
	// MinPassSteps is the minimum that one successful pass counts towards Limits.Steps, including the pass itself.
	MinPassSteps int
}

// Until repeats Steps until Condition is true after a pass. It fails after Max passes.
type Until struct {
	Condition *Value
	Max       int
	Steps     []*Step
}

// A Question holds the fields that Approve and Ask share. To evaluates to CHANNEL/CHAT, and By to the list of
// sender ids that may answer.
type Question struct {
	Text, To, By *Value
}

// Approve waits for a person to allow or deny.
type Approve struct{ Question }

// Ask waits for a person to answer with text, or with a value that matches Schema.
type Ask struct {
	Question
	Schema *Schema
}

// Send sends a message. To evaluates to CHANNEL/CHAT.
type Send struct{ Text, To *Value }

// Use runs a published flow as a sub-flow. Version 0 means the newest version at load time. Load sets Flow.
type Use struct {
	Name    string
	Version int
	With    *Value
	Flow    *Flow
}

// End ends its own flow, but not a calling flow, with Value as the result.
type End struct{ Value *Value }
