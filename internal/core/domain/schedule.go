package domain

import (
	"time"

	"errand/internal/config"
	"errand/internal/core/run"
)

// A Schedule is one's definition and its state.
type Schedule struct {
	Name string
	// Since is when it was last made, retimed or resumed: no tick is owed from before. Anchor is what
	// its interval counts from.
	Since, Anchor time.Time
	// Paused is the reason, if it is.
	Paused string
	ScheduleDefinition
	// LastTick is the latest that the clock has brought. Saving ignores it.
	LastTick time.Time
}

// A ScheduleDefinition is what a schedule does, and for whom.
type ScheduleDefinition struct {
	// Spec is nil for a schedule of the config's.
	Spec *config.Schedule `json:"spec,omitempty"`
	// Timing is there to notice a change. It is empty once the config no longer has the schedule.
	Timing string `json:"timing,omitempty"`
	// Owner is a sender on ReplyTo's channel, or empty for the token's holder.
	Owner   string           `json:"owner,omitempty"`
	ReplyTo *run.Destination `json:"reply_to,omitempty"`
}

// ScheduleConversation is the key of the conversation that a schedule's runs are in.
func ScheduleConversation(name string) string { return run.Key("schedule", name) }

// A TickOutcome says what a Tick led to.
type TickOutcome string

// The outcomes of a tick.
const (
	TickStarted TickOutcome = "started"
	TickMissed  TickOutcome = "missed"  // Errand was not there in time
	TickSkipped TickOutcome = "skipped" // an earlier run, or a limit, stood in the way
	TickRefused TickOutcome = "refused" // its run could not be started
)

// A Tick is one of a schedule's times.
type Tick struct {
	Schedule string
	At       time.Time
	// Manual means that a person asked for it.
	Manual  bool
	Outcome TickOutcome
	Reason  string
	// Count is above one for a record that stands for that many missed times, up to At.
	Count int

	// Run, with its Status and whether it was Silent, is filled in by Ticks. So is Reason, if the run has
	// failed or its chat has refused a message.
	Run    string
	Status run.Status
	Silent bool
}

// Failed reports whether the tick's work was meant to be done, and was not.
func (t Tick) Failed() bool { return t.Outcome == TickRefused || t.Status == run.Failed }
