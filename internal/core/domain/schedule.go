package domain

import (
	"time"

	"errand/internal/config"
	"errand/internal/core/run"
)

// A Schedule is the definition and the state of a schedule.
type Schedule struct {
	Name string
	// Since is when the schedule was last created, retimed or resumed. Earlier ticks are ignored. Anchor is
	// the time from which its interval counts.
	Since, Anchor time.Time
	// Paused is the reason why the schedule is paused. It is empty for an active schedule.
	Paused string
	ScheduleDefinition
	// LastTick is the time of the latest tick that was not manual. Saving a schedule ignores it.
	LastTick time.Time
}

// A ScheduleDefinition says what a schedule does, and for whom.
type ScheduleDefinition struct {
	// Spec is nil for a schedule that is defined in the config.
	Spec *config.Schedule `json:"spec,omitempty"`
	// Timing is stored to detect changes. It is empty once the schedule is removed from the config.
	Timing string `json:"timing,omitempty"`
	// Revision changes with each edit of Spec, so that another node cannot store the older one again.
	Revision string `json:"revision,omitempty"`
	// Owner and OwnerName are the Sender and the Name of its runs' origin.
	Owner     string           `json:"owner,omitempty"`
	OwnerName string           `json:"person,omitempty"`
	ReplyTo   *run.Destination `json:"reply_to,omitempty"`
	// Warning is that of the run whose agent has added the schedule.
	Warning string `json:"warning,omitempty"`
}

// ScheduleConversation returns the key of the conversation that holds a schedule's runs.
func ScheduleConversation(name string) string { return run.Key("schedule", name) }

// A TickOutcome says what happened at a Tick.
type TickOutcome string

// The outcomes of a tick.
const (
	TickStarted TickOutcome = "started"
	TickMissed  TickOutcome = "missed"  // Errand was not running at the time
	TickSkipped TickOutcome = "skipped" // blocked by an earlier run or a limit
	TickRefused TickOutcome = "refused" // its run could not be started
)

// A Tick records one time at which a schedule was due.
type Tick struct {
	Schedule string
	At       time.Time
	// Manual means that a person triggered the tick.
	Manual  bool
	Outcome TickOutcome
	Reason  string
	// Count is above 1 if this record covers several missed times, the last of which is At.
	Count int

	// The store fills in Run, Status and Silent from the tick's run when it lists ticks. It also fills in
	// Reason if the run failed or the chat refused a message.
	Run    string
	Status run.Status
	Silent bool
}

// Failed reports whether the tick's run failed or could not be started.
func (t Tick) Failed() bool { return t.Outcome == TickRefused || t.Status == run.Failed }
