package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// storeRetryDelay is the wait before a retry after a storage error.
const storeRetryDelay = time.Second

// A job is one unfinished run in this process. Its lock is held while an input is applied, committed and
// acted on. So one run's transitions are serial, while different runs share commits.
type job struct {
	runner *Runner
	deps   *Deps
	id     string
	events eventBuffer

	mu         sync.Mutex
	state      *run.State // nil until the run is loaded
	resumed    bool       // the run was found unfinished, and must be retried until it loads
	closed     bool
	queueEntry *queueEntry // in its conversation's queue
	// queuedShown means that the chat shows a notice that the run is queued.
	queuedShown bool
	storeFailed bool // the last commit failed
	handedOver  bool // an attempt was left with its keeper
	txOps       []store.TxOp
	// commandKeys has the keys of the commands that the job has accepted.
	commandKeys []string
	// remoteStep, if set, needs an agent that only other nodes have.
	remoteStep run.ReadyStep
	// authorized is closed when the run's person must be checked again. It is nil before the first check.
	authorized <-chan struct{}
	// recheckAt is when to check again on something that the run waits for. It may be zero.
	recheckAt time.Time
	// waitingFor names the agent or channel that the trace last reported as missing.
	waitingFor string
	timer      *time.Timer

	// These maps are keyed by step path. A step has a ticket from its request for a slot until its result.
	tickets map[string]*ticket
	running map[string]context.CancelCauseFunc
	// usedTickets, and the keeper jobs of endedAttempts, are released once their results are committed.
	usedTickets   []*ticket
	endedAttempts []run.Attempt
	// questionWaiters holds, by question id, the channel on which an agent waits for the answer.
	questionWaiters map[string]chan<- run.Question
	// sessions holds, by session key, the agents whose sessions must be released when the run ends.
	sessions map[string]*Agent
	steering steering
}

func (r *Runner) newJob(id string) *job {
	j := &job{runner: r, deps: &r.deps, id: id, tickets: map[string]*ticket{}, running: map[string]context.CancelCauseFunc{}}
	j.events.flush = j.wake
	return j
}

// apply applies one input to the run, and commits it.
func (j *job) apply(input run.Input) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.load(); err != nil {
		return err
	}
	return errors.Join(j.applyInput(input), j.commit())
}

// wake lets the run start ready steps, store buffered events and handle due timers.
func (j *job) wake() {
	if !j.runner.closed.Load() {
		_ = j.apply(run.Tick{}) // commit logs and retries its own failures
	}
}

// applyInput applies the buffered events and then the input, without committing.
func (j *job) applyInput(input run.Input) error {
	if j.closed {
		return errs.Refuse(errs.ErrConflict, "run %s has already ended", j.id)
	}
	now := time.Now()
	j.state.Env = j.runner.settings.Load().env
	if events := j.events.take(); len(events) > 0 {
		_ = j.state.Apply(events, now) // events are never refused
	}
	return j.state.Apply(input, now)
}

// commit starts the ready steps, stores the change, and then acts on it. If storing fails, the change stays
// in memory, nothing acts on it, and the commit is retried shortly.
func (j *job) commit() error {
	if j.closed {
		return nil
	}
	j.joinQueue(&j.state.Run)
	more := j.dispatch()
	if change, changed := j.state.Unsaved(); changed {
		if err := j.deps.Runs.Commit(change, slices.Concat(j.deps.Budgets.Charges(change), j.auditAnswers(change), j.txOps)...); err != nil {
			return j.commitFailed(err)
		}
		j.afterCommit(change)
	}
	j.scheduleNext(more)
	return nil
}

// awaitCommit waits until a running commit has returned.
func (j *job) awaitCommit() {
	j.mu.Lock()
	defer j.mu.Unlock()
}

func (j *job) commitFailed(err error) error {
	if errors.Is(err, store.ErrStale) {
		j.close()
		return err
	}
	j.retryLater("a run is held up until it can be stored", err)
	return fmt.Errorf("%w (Errand keeps trying)", err)
}

// retryLater wakes the job again after a storage error. It logs only the first error in a row.
func (j *job) retryLater(message string, err error) {
	if !j.storeFailed {
		j.deps.Log.Error(message, "run", j.id, "error", err)
	}
	j.storeFailed = true
	j.wakeIn(storeRetryDelay)
}

func (j *job) markTicketUsed(path string) {
	if t := j.tickets[path]; t != nil {
		delete(j.tickets, path)
		j.usedTickets = append(j.usedTickets, t)
	}
}

// afterCommit acts on a stored change: it posts messages, starts and stops tasks, and delivers answers.
func (j *job) afterCommit(change run.Change) {
	j.state.MarkSaved()
	j.txOps, j.storeFailed = nil, false
	for _, message := range change.Messages {
		j.deps.Outbox.Post(message)
	}
	if j.queuedShown && !change.Run.Started.IsZero() {
		j.queuedShown = false
		j.deps.Outbox.Preview(j.id, "", "")
	}
	for _, task := range change.Starts {
		j.startAttempt(task)
	}
	for _, path := range change.Aborts {
		if stop := j.running[path]; stop != nil {
			stop(errStopped)
		} else if j.tickets[path] != nil {
			j.markTicketUsed(path)
			go j.wake() // another of this run's steps may have been waiting for the ticket
		}
	}
	for _, ended := range change.EndedCheckouts {
		j.deps.Checkouts.Finish(ended.Key, ended.Project)
	}
	for _, q := range change.Questions {
		if answer := j.questionWaiters[q.ID]; answer != nil && q.Status != run.Open {
			answer <- q
			delete(j.questionWaiters, q.ID)
		}
	}
}

// scheduleNext closes the job if its run has ended. Otherwise it schedules the next wake-up.
func (j *job) scheduleNext(more bool) {
	for _, attempt := range j.endedAttempts {
		j.runner.releaseKeeperJobs(j.id, attempt)
	}
	j.endedAttempts = nil
	j.releaseUsedTickets()
	r := &j.state.Run
	switch due := j.nextDue(); {
	case r.Status.Ended():
		if r.Status == run.Failed {
			j.deps.Log.Warn("run failed", "run", j.id, "error", r.Error)
		}
		j.close()
		if r.Flow != "" {
			j.runner.removeRunFolder(j.id)
		} else if r.Origin.LateOutput != "" {
			go j.runner.stopLateOutput(r.Agent, r.Origin)
		}
		if j.deps.OnEnd != nil {
			j.deps.OnEnd(*r)
		}
	case more:
		go j.wake()
	case !due.IsZero():
		j.wakeIn(time.Until(due))
	}
	if !r.BlocksQueue() {
		j.leaveQueue()
	}
	if len(j.tickets) == 0 {
		j.deps.Dispatcher.Idle(store.QueueOf(*r))
	}
}

// nextDue returns when the job must next be woken, or the zero time.
func (j *job) nextDue() time.Time { return earlier(j.state.NextDue(), j.recheckAt) }

// earlier returns the earlier of two times. The zero time counts as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (j *job) releaseUsedTickets() {
	for _, t := range j.usedTickets {
		j.runner.slots.release(t)
		t.budget.turn.End(t.budget.answered)
	}
	j.usedTickets = j.usedTickets[:0]
}

func (j *job) wakeIn(wait time.Duration) {
	if j.timer == nil {
		j.timer = time.AfterFunc(wait, j.wake)
	} else {
		j.timer.Reset(wait)
	}
}

// close frees what the job holds, because its run has ended, was never stored, or has a new owner.
func (j *job) close() {
	j.closed = true
	if j.timer != nil {
		j.timer.Stop()
	}
	for _, stop := range j.running {
		stop(errStopped)
	}
	for path := range j.tickets {
		j.markTicketUsed(path)
	}
	j.releaseUsedTickets()
	for key, a := range j.sessions {
		go a.Release(key)
	}
	j.leaveQueue()
	j.runner.mu.Lock()
	delete(j.runner.jobs, j.id)
	j.runner.mu.Unlock()
}
