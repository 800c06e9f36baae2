package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// commitRetry is the wait after the store has failed.
const commitRetry = time.Second

// A job is one unfinished run in this process. Its lock is held from an input through the commit to
// the commands, so a run's transitions are serial while those of different runs share commits.
type job struct {
	runner  *Runner
	parts   *Deps
	id      string
	journal journal

	mu      sync.Mutex
	state   *run.State // nil until the run is loaded
	resumed bool       // the run was found unfinished, and must be retried until it loads
	retired bool
	place   *place // in its conversation's line
	// signposted means that its chat has been shown that it waits in line.
	signposted bool
	stalled    bool // the last commit failed
	riders     []store.TxOp
	// wants is an agent that a ready step needs, and that only other nodes have.
	wants string
	// authorized is the setup under which the run's sender was last found to be allowed.
	authorized *setup
	// recheckAt is when to look again at something that the run waits for. It may be zero.
	recheckAt time.Time
	// waitingFor names the agent or channel that the trace last reported as missing.
	waitingFor string
	timer      *time.Timer

	// These are by step path. A ticket is held from a step's first wait for a slot to its result.
	tickets map[string]*ticket
	running map[string]context.CancelCauseFunc
	// spent tickets are given back once their steps' results are safe.
	spent []*ticket
	// asking has the agent that waits for each of the questions that agents have open.
	asking map[string]chan<- run.Question
	// kept has the agent of each session that must be released when the run ends.
	kept map[string]*Agent
}

func (r *Runner) newJob(id string) *job {
	j := &job{runner: r, parts: &r.parts, id: id, tickets: map[string]*ticket{}, running: map[string]context.CancelCauseFunc{}}
	j.journal.flush = j.wake
	return j
}

// apply feeds one input to the run, and commits it.
func (j *job) apply(input run.Input) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.load(); err != nil {
		return err
	}
	refusal := j.feed(input)
	return errors.Join(refusal, j.settle())
}

// wake lets the run do what it has become able to: start a step, store its trace, pass a deadline.
func (j *job) wake() {
	if !j.runner.closed.Load() {
		_ = j.apply(run.Tick{}) // settle has logged a failed commit, and will make it again
	}
}

// feed applies an input, after the events that came before it.
func (j *job) feed(input run.Input) error {
	if j.retired {
		return errs.Refuse(errs.ErrConflict, "run %s has already ended", j.id)
	}
	now := time.Now()
	j.state.Env = j.runner.setup.Load().around
	if events := j.journal.take(); len(events) > 0 {
		_ = j.state.Apply(events, now) // events are never refused
	}
	return j.state.Apply(input, now)
}

// settle starts what can start, commits, and carries out the commands. If the commit fails, the
// change stays in memory, nothing that depends on it happens, and it is made again shortly.
func (j *job) settle() error {
	if j.retired {
		return nil
	}
	j.queueUp(&j.state.Run)
	more := j.dispatch()
	if change, changed := j.state.Unsaved(); changed {
		if err := j.parts.Runs.Commit(change, j.riders...); err != nil {
			return j.commitFailed(err)
		}
		j.committed(change)
	}
	j.carryOn(more)
	return nil
}

func (j *job) commitFailed(err error) error {
	if errors.Is(err, store.ErrStale) {
		j.retire()
		return err
	}
	j.retryLater("a run is held up until it can be stored", err)
	return fmt.Errorf("%w (Errand keeps trying)", err)
}

// retryLater wakes the job again after a storage error. It logs only the first error in a row.
func (j *job) retryLater(message string, err error) {
	if !j.stalled {
		j.parts.Log.Error(message, "run", j.id, "error", err)
	}
	j.stalled = true
	j.wakeIn(commitRetry)
}

func (j *job) spend(path string) {
	if t := j.tickets[path]; t != nil {
		delete(j.tickets, path)
		j.spent = append(j.spent, t)
	}
}

// committed does what a change asks for, now that it is stored.
func (j *job) committed(change run.Change) {
	j.state.MarkSaved()
	j.riders, j.stalled = nil, false
	for _, message := range change.Messages {
		j.parts.Outbox.Post(message)
	}
	if j.signposted && !change.Run.Started.IsZero() {
		j.signposted = false
		j.parts.Outbox.Preview(j.id, "", "")
	}
	for _, task := range change.Starts {
		j.start(task)
	}
	for _, path := range change.Aborts {
		if stop := j.running[path]; stop != nil {
			stop(errStopped)
		} else if j.tickets[path] != nil {
			j.spend(path)
			go j.wake() // another of this run's steps may have been waiting for the ticket
		}
	}
	for _, q := range change.Questions {
		if answer := j.asking[q.ID]; answer != nil && q.Status != run.Open {
			answer <- q
			delete(j.asking, q.ID)
		}
	}
}

// carryOn arranges for whatever comes after a commit.
func (j *job) carryOn(more bool) {
	j.returnSpent()
	r := &j.state.Run
	due := j.state.NextDue()
	if !j.recheckAt.IsZero() && (due.IsZero() || j.recheckAt.Before(due)) {
		due = j.recheckAt
	}
	switch {
	case r.Status.Ended():
		if r.Status == run.Failed {
			j.parts.Log.Warn("run failed", "run", j.id, "error", r.Error)
		}
		j.retire()
		if j.parts.OnEnd != nil {
			j.parts.OnEnd(*r)
		}
	case more:
		go j.wake()
	case !due.IsZero():
		j.wakeIn(time.Until(due))
	}
	if !r.BlocksQueue() {
		j.leaveLine()
	}
	if j.parts.Cluster != nil && (j.retired || j.wants != "") {
		j.parts.Cluster.Notify(store.QueueOf(*r))
	}
}

func (j *job) returnSpent() {
	for _, t := range j.spent {
		j.runner.slots.release(t)
	}
	j.spent = j.spent[:0]
}

func (j *job) wakeIn(wait time.Duration) {
	if j.timer == nil {
		j.timer = time.AfterFunc(wait, j.wake)
	} else {
		j.timer.Reset(wait)
	}
}

// retire lets go of all that the job holds: its run has ended, was never stored, or has a new owner.
func (j *job) retire() {
	j.retired = true
	if j.timer != nil {
		j.timer.Stop()
	}
	for _, stop := range j.running {
		stop(errStopped)
	}
	for path := range j.tickets {
		j.spend(path)
	}
	j.returnSpent()
	for key, a := range j.kept {
		go a.Release(key)
	}
	j.leaveLine()
	j.runner.mu.Lock()
	delete(j.runner.jobs, j.id)
	j.runner.mu.Unlock()
}
