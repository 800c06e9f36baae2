package domain

import "time"

// A Firing is an entry in a trigger's history: one event, and what came of it.
type Firing struct {
	ID, Trigger string
	At          time.Time
	// Event describes the event in a few words.
	Event   string
	Outcome FiringOutcome
	// Reason says why no Run was started.
	Run, Reason string
}

// A FiringOutcome says what came of an event.
type FiringOutcome string

// The outcomes of an event.
const (
	FiringStarted FiringOutcome = "started"
	// FiringSkipped means that the event is not one that the trigger is for.
	FiringSkipped  FiringOutcome = "skipped"
	FiringRepeated FiringOutcome = "repeated"
	// FiringLimited means that the run would exceed a limit or a budget, and FiringFailed that it is invalid.
	FiringLimited FiringOutcome = "limited"
	FiringFailed  FiringOutcome = "failed"
)
