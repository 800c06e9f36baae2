// Package run is the pure core: it decides what a run does next, and does none of it.
//
// Inputs are applied to a State, which gathers their consequences in a Change. The caller stores
// the Change in one transaction, and only then carries out its commands. Nothing here does I/O or
// reads a clock, and a State made again from its stored rows goes on exactly as the old one would.
package run

import (
	"maps"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/trace"
	"errand/internal/text/i18n"
)

// Env are what a run needs from the config. They are not stored.
type Env struct {
	Phrases *i18n.Phrases
	// Resources are the values bound to the names that flows declare.
	Resources map[string]string
	// Admins has an entry for each channel: the senders who may answer a tool permission there.
	Admins map[string][]string
}

// A State is one run in memory. It is not safe for concurrent use.
type State struct {
	Run Run
	// Env may be replaced between inputs.
	Env Env

	root      *node
	nodes     map[string]*node     // by path
	leaves    map[*node]struct{}   // the steps that the run is busy with or waiting on
	timed     map[*node]struct{}   // the steps with a Due time
	ready     []*node              // the steps that were queued, oldest first
	questions map[string]*Question // the open ones

	started     int // steps and passes
	outputBytes int

	now        time.Time
	agenda     []*node // the steps to look at again before the current input is done
	touched    []*node
	change     Change
	runChanged bool
	reply      *Reply
}

// An Input is something that happens to a run: one of the types in this package.
type Input interface {
	// apply leaves the state as it was if it returns an error.
	apply(*State) error
}

// A Change is all that has happened to a run since it was last saved.
type Change struct {
	Run Run
	// RunChanged is false where only the run's steps have moved. Amended means that its prompt has too.
	RunChanged, Amended bool
	Steps               []Step
	Questions           []Question
	Messages            []Message
	Events              []trace.Event

	// Starts and Aborts are the commands: work to hand out, and the paths of work to stop.
	Starts []Task
	Aborts []string
}

// New returns a run that has just been received. It starts when its first Ready step, the empty
// path, is dispatched. f is nil for a turn.
func New(r Run, f *flow.Flow, around Env, now time.Time) *State {
	r.Status, r.Created = Queued, now
	s := newState(r, around)
	s.now = now
	received := trace.Detail{By: r.Origin.Sender, Kind: r.Origin.Source}
	if to := r.Origin.ReplyTo; to != nil {
		received.To = to.String()
	}
	if schedule := r.Origin.Schedule; schedule != nil {
		received.Text = schedule.Name
	}
	s.record(trace.RunReceived, "", received)
	s.root = s.adopt(Step{Kind: Block}, nil)
	s.root.enter(r.program(f), "", r.Input)
	s.enqueue(s.root)
	s.openReply()
	return s
}

func newState(r Run, around Env) *State {
	return &State{
		Run: r, Env: around,
		nodes: map[string]*node{}, leaves: map[*node]struct{}{}, timed: map[*node]struct{}{},
		questions: map[string]*Question{},
	}
}

// Apply lets input happen at the given time. After an error nothing has changed.
func (s *State) Apply(input Input, now time.Time) error {
	s.now = now
	if err := input.apply(s); err != nil {
		return err
	}
	for i := 0; i < len(s.agenda); i++ {
		s.advance(s.agenda[i])
	}
	s.agenda = s.agenda[:0]
	s.sumUp()
	return nil
}

// Unsaved returns the Change to store, or false if there is none. It keeps growing until Saved is
// called, so a commit that failed can be made again later.
func (s *State) Unsaved() (Change, bool) {
	change := s.change
	change.Run = s.Run
	change.RunChanged = s.runChanged || s.root.touched || len(change.Questions)+len(change.Messages) > 0
	change.Steps = make([]Step, len(s.touched))
	for i, n := range s.touched {
		change.Steps[i] = n.Step
	}
	return change, len(change.Steps)+len(change.Events) > 0
}

// MarkSaved says that the last result of Unsaved is committed.
func (s *State) MarkSaved() {
	for _, n := range s.touched {
		n.touched = false
	}
	s.touched, s.change, s.runChanged = s.touched[:0], Change{}, false
}

// sumUp gives an unfinished run its status: it is running for as long as it can get on without a
// person, and queued until its first step has begun.
func (s *State) sumUp() {
	if s.root.Status != Running {
		return
	}
	status, reason := Waiting, ""
	for n := range s.leaves {
		if n.Status == Interrupted {
			status, reason = Interrupted, max(reason, n.Error)
		} else if n.Status != Waiting {
			if status, reason = Running, ""; len(s.nodes) == 2 && n.Started.IsZero() {
				status = Queued
			}
			break
		}
	}
	s.runChanged = s.runChanged || status != s.Run.Status
	s.Run.Status, s.Run.Error = status, reason
}

func (s *State) record(kind trace.Type, path string, detail trace.Detail) {
	s.change.Events = append(s.change.Events, trace.Event{At: s.now, Type: kind, Step: path, Detail: detail})
}

// Observed adds events to the trace, and the tokens among them to the books.
type Observed []trace.Event

func (events Observed) apply(s *State) error {
	s.change.Events = append(s.change.Events, events...)
	for _, e := range events {
		if e.Usage != nil {
			usage := map[string]trace.Usage{} // an earlier Change may still hold the old one
			maps.Copy(usage, s.Run.Metadata.Usage)
			usage[e.Agent] = usage[e.Agent].Plus(*e.Usage)
			s.Run.Metadata.Usage, s.runChanged = usage, true
		}
	}
	return nil
}
