// Package trace defines the events of a run's timeline, as they are stored and as the API sends them.
package trace

import "time"

// An Event is one entry of a run's timeline.
type Event struct {
	Seq  int64     `json:"seq" doc:"Counts from 1 in each run."`
	At   time.Time `json:"at"`
	Type Type      `json:"type"`
	Step string    `json:"step,omitempty" doc:"The path of the step that the event belongs to."`
	Detail
}

// Detail holds the fields that depend on an event's type.
type Detail struct {
	Text    string `json:"text,omitempty"`
	Status  string `json:"status,omitempty"`
	Error   string `json:"error,omitempty"`
	Kind    string `json:"kind,omitempty" doc:"The kind of step or question. For output: stdout or stderr."`
	Agent   string `json:"agent,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	By      string `json:"by,omitempty" doc:"Who asked, answered or decided."`
	ID      string `json:"id,omitempty" doc:"The question, delivery, session or tool call."`
	To      string `json:"to,omitempty" doc:"CHANNEL/CHAT."`

	Input  string     `json:"input,omitempty" doc:"A tool's arguments."`
	Result string     `json:"result,omitempty" doc:"What a tool gave back. For a closed question: the picked choices, or the reason for a denial."`
	Paths  []string   `json:"paths,omitempty"`
	Plan   []PlanItem `json:"plan,omitempty"`

	Format   Format  `json:"format,omitempty" enum:"diff,markdown,command" doc:"How to show a question's input."`
	Choices  Choices `json:"choices,omitempty"`
	Multiple bool    `json:"multiple,omitempty" doc:"Whether an answer may name several choices."`

	Usage *Usage `json:"usage,omitempty"`
}

// A Type says what happened. Readers must ignore types that they do not know.
type Type string

// Events of a run and its steps.
const (
	RunReceived Type = "run.received"
	RunStarted  Type = "run.started"
	RunStopping Type = "run.stopping"
	RunEnded    Type = "run.ended"

	StepStarted     Type = "step.started"
	StepRetrying    Type = "step.retrying"
	StepRecovered   Type = "step.recovered"
	StepAttached    Type = "step.attached" // unlike after StepRecovered, the same attempt and its text go on
	StepInterrupted Type = "step.interrupted"
	StepResolved    Type = "step.resolved"
	StepEnded       Type = "step.ended"

	QuestionAsked  Type = "question.asked"
	QuestionClosed Type = "question.closed"
	Message        Type = "message"
)

// Output is the next piece of what the command of a run step has printed.
const Output Type = "output"

// Events of a step that works in a checkout. The ID of both is the checkout's.
const (
	Checkout Type = "checkout"
	// Diff is what the step has changed, unless it has a Kind. Its Text is a summary, its Result is the start of the
	// patch, and its Input has the ids of the two trees, as FROM..TO.
	Diff Type = "diff"
)

// The kinds of a Diff that is not a step's own change.
const (
	DiffTotal = "total" // the checkout's whole change
	DiffUndo  = "undo"  // it has no patch
)

// Events of an agent during a step.
const (
	Stage       Type = "stage"
	Session     Type = "session"
	Text        Type = "text"
	Thought     Type = "thought"
	Plan        Type = "plan"
	ToolStarted Type = "tool.started"
	ToolEnded   Type = "tool.ended"
	// Call is a finished call to Errand's own tool server, as recorded by Errand.
	Call       Type = "call"
	Permission Type = "permission"
	TokensUsed Type = "usage"
	Note       Type = "note"
	// TextRetracted means that the attempt's Text so far was reasoning. A Thought follows with the same words.
	TextRetracted Type = "text.retracted"
)

// Events of the delivery of a run's messages. They may come after RunEnded.
const (
	DeliveryDelayed Type = "delivery.delayed"
	DeliveryEnded   Type = "delivery.ended"
)

// A PlanItem is one line of an agent's plan.
type PlanItem struct {
	Text   string `json:"text"`
	Status string `json:"status"` // pending, in_progress or completed
}

// Usage counts the tokens that a model has used, and their cost.
type Usage struct {
	InputTokens  int64 `json:"input_tokens"`  // all input, cached or not
	OutputTokens int64 `json:"output_tokens"` // thinking included
	// These are parts of InputTokens. They are zero if the agent does not report them.
	CachedTokens     int64 `json:"cached_tokens,omitempty" doc:"The input that was read from a cache."`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty" doc:"The input that was written to a cache."`
	// An adapter sets CostUSD only to what its agent reports. The runner adds the cost by the agent's price, and
	// takes that back, with a negative amount, if the agent then reports its own.
	CostUSD float64 `json:"cost_usd,omitempty" doc:"From the agent, or else from its price."`
	// PricedTokens counts the input and output tokens that CostUSD covers.
	PricedTokens int64 `json:"priced_tokens,omitempty" doc:"How many of the tokens cost_usd covers. The cost of the others is unknown."`
}

// Plus returns the sum of two counts.
func (u Usage) Plus(more Usage) Usage {
	return Usage{
		u.InputTokens + more.InputTokens, u.OutputTokens + more.OutputTokens,
		u.CachedTokens + more.CachedTokens, u.CacheWriteTokens + more.CacheWriteTokens,
		u.CostUSD + more.CostUSD, u.PricedTokens + more.PricedTokens,
	}
}

// Tokens returns the number of input and output tokens.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }
