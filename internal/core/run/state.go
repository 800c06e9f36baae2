// Package run is the state machine of a run. It decides what happens next, but does no I/O and reads no
// clock.
//
// The caller applies inputs to a State, which collects their consequences in a Change. The caller stores the
// Change in one transaction, and only then starts and aborts its tasks. A State that is restored from stored
// rows behaves exactly like the original.
package run

import (
	"cmp"
	"maps"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/trace"
	"errand/internal/text/i18n"
)

// Env holds the parts of the config that a run needs. It is not stored.
type Env struct {
	Phrases *i18n.Phrases
	// Resources maps the resource names that flows declare to their values.
	Resources map[string]string
	// FilesDir is where this node stores files.
	FilesDir string
	// Admins lists, for every channel, the senders who may answer a permission request there.
	Admins map[string][]string
	// PublicChannels lists the channels whose chats anyone may be able to read.
	PublicChannels []string
	// Webhooks lists the channels whose senders may be programs, which answer no questions.
	Webhooks []string
	// People may be nil if nobody has a name.
	People People
	// Generations holds what to store with an attempt, by its agent or under "" for a command. It has an entry
	// only for what runs with a keeper. See proc.Supervisor.Generation.
	Generations map[string]string
}

// People tells a run about the people who have names. Its methods do no I/O.
type People interface {
	// NameOf returns what to call a person in a message.
	NameOf(identity.Person) string
	// IDsOf returns all ids of the person who has this one, or nil if they have no name.
	IDsOf(identity.Person) []identity.Person
	// Approvers returns the senders who answer an agent's requests on a channel, given its admins, and whether
	// the asker may answer too. channel is empty for a run that has no chat.
	Approvers(channel string, admins []string) (senders []string, asker bool)
}

func (e Env) nameOf(p identity.Person) string {
	if e.People == nil {
		return cmp.Or(p.Sender, p.String())
	}
	return e.People.NameOf(p)
}

func (e Env) approvers(channel string) (senders []string, asker bool) {
	if e.People == nil {
		return e.Admins[channel], false
	}
	return e.People.Approvers(channel, e.Admins[channel])
}

// A State is one run in memory. It is not safe for concurrent use.
type State struct {
	Run Run
	// Env may be replaced between inputs.
	Env Env

	root      *node
	nodes     map[string]*node     // by path
	leaves    map[*node]struct{}   // the unfinished steps that have no children
	timed     map[*node]struct{}   // the steps with a Due time
	ready     []*node              // the steps that were queued, oldest first
	questions map[string]*Question // only open questions

	stepCount   int // steps and passes
	outputBytes int

	now        time.Time
	worklist   []*node // the steps to advance before Apply returns
	dirty      []*node
	change     Change
	runChanged bool
	reply      *Reply
	footer     string
}

// An Input is an event that changes a run. Only this package implements it.
type Input interface {
	// apply must leave the state unchanged if it returns an error.
	apply(*State) error
}

// A Change is everything that has happened to a run since it was last saved.
type Change struct {
	Run Run
	// RunChanged is false if only the run's steps changed. Amended means that the prompt or input changed.
	RunChanged, Amended bool
	Steps               []Step
	Questions           []Question
	Messages            []Message
	Events              []trace.Event

	// Starts are the tasks to start after the commit. Aborts are the paths of the tasks to stop.
	Starts []Task
	Aborts []string
	// EndedCheckouts are those that no later step needs.
	EndedCheckouts []Checkout
}

// New returns the state of a new run. f is nil for a single turn. The run starts when its first ready step,
// which has the empty path, is dispatched.
func New(r Run, f *flow.Flow, env Env, now time.Time) *State {
	r.Status, r.Created = Queued, now
	s := newState(r, env)
	s.now = now
	received := trace.Detail{By: cmp.Or(r.Origin.Sender, r.Origin.Name), Kind: r.Origin.Source}
	if to := r.Origin.ReplyTo; to != nil {
		received.To = to.String()
	}
	if schedule := r.Origin.Schedule; schedule != nil {
		received.Text = schedule.Name
	}
	s.record(trace.RunReceived, "", received)
	s.root = s.addNode(Step{Kind: Block}, nil)
	s.root.enterFlow(r.program(f), "", r.Input)
	s.enqueue(s.root)
	s.showHeard(r.Origin.Heard)
	s.openReply()
	return s
}

func newState(r Run, env Env) *State {
	return &State{
		Run: r, Env: env,
		nodes: map[string]*node{}, leaves: map[*node]struct{}{}, timed: map[*node]struct{}{},
		questions: map[string]*Question{},
	}
}

// Apply applies an input at the given time. If it returns an error, the state is unchanged.
func (s *State) Apply(input Input, now time.Time) error {
	s.now = now
	if err := input.apply(s); err != nil {
		return err
	}
	for i := 0; i < len(s.worklist); i++ {
		s.advance(s.worklist[i])
	}
	s.worklist = s.worklist[:0]
	s.updateStatus()
	return nil
}

// Unsaved returns the Change to store, or false if there is none. The Change grows until MarkSaved is called,
// so a failed commit can be retried later.
func (s *State) Unsaved() (Change, bool) {
	change := s.change
	change.Run = s.Run
	change.RunChanged = s.runChanged || s.root.dirty || len(change.Questions)+len(change.Messages) > 0
	change.Steps = make([]Step, len(s.dirty))
	for i, n := range s.dirty {
		change.Steps[i] = n.Step
	}
	return change, len(change.Steps)+len(change.Events) > 0
}

// MarkSaved records that the last result of Unsaved has been committed.
func (s *State) MarkSaved() {
	for _, n := range s.dirty {
		n.dirty = false
	}
	s.dirty, s.change, s.runChanged = s.dirty[:0], Change{}, false
}

// updateStatus sets the status of an unfinished run. The run is queued until its first step starts, and then
// running while any step can proceed without a person.
func (s *State) updateStatus() {
	if s.root.Status != Running {
		return
	}
	status, reason := Waiting, ""
	for n := range s.leaves {
		if n.Status == Interrupted {
			status, reason = Interrupted, max(reason, n.Error)
		} else if n.Status != Waiting {
			status, reason = Running, ""
			if len(s.nodes) == 2 && n.Started.IsZero() {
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

// AddEvents appends events to the trace, and adds their token counts to the run's usage.
type AddEvents []trace.Event

func (events AddEvents) apply(s *State) error {
	s.change.Events = append(s.change.Events, events...)
	for _, e := range events {
		if e.Type == trace.Diff && e.Kind == "" && s.Run.Flow == "" {
			s.Run.Metadata.Changes, s.runChanged = e.Text, true
		}
		if e.Usage != nil {
			usage := map[string]trace.Usage{} // copied, because an earlier Change may still refer to the old map
			maps.Copy(usage, s.Run.Metadata.Usage)
			usage[e.Agent] = usage[e.Agent].Plus(*e.Usage)
			s.Run.Metadata.Usage, s.runChanged = usage, true
		}
	}
	return nil
}
