package runner

import (
	"errors"
	"fmt"
	"time"

	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// Recover resumes every unfinished run. Call it before any other method except Configure.
func (r *Runner) Recover() error {
	runs, err := r.deps.Runs.ListUnfinished()
	if err != nil {
		return fmt.Errorf("list the unfinished runs: %w", err)
	}
	r.Resume(runs)
	if len(runs) > 0 {
		r.deps.Log.Info("took up unfinished runs", "count", len(runs))
	}
	return nil
}

// Resume takes over the given runs, unless it already has them. They first join their conversations' queues
// in the given order, so a run that cannot be loaded yet is not overtaken.
func (r *Runner) Resume(runs []run.Run) {
	var jobs []*job
	var ahead []int
	runs = r.keptFirst(runs)
	r.mu.Lock()
	for _, stored := range runs {
		if r.jobs[stored.ID] == nil {
			j := r.newJob(stored.ID)
			j.resumed = true
			r.jobs[stored.ID] = j
			jobs, ahead = append(jobs, j), append(ahead, j.joinQueue(&stored))
		}
	}
	r.mu.Unlock()

	// All runs are loaded before any step starts, so that the steps which went on have their slots.
	inParallel(len(jobs), func(i int) {
		jobs[i].mu.Lock()
		defer jobs[i].mu.Unlock()
		_ = jobs[i].load() // load retries its own failures
	})
	inParallel(len(jobs), func(i int) {
		j := jobs[i]
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.state == nil {
			return
		}
		j.showQueued(ahead[i])
		_ = j.commit() // a failed commit is logged and retried there
	})
}

// load claims the job's run and reads its state, unless it is already loaded. If the store fails, a resumed
// job keeps its place in the queue and retries.
func (j *job) load() error {
	if j.state != nil {
		return nil
	}
	if j.closed {
		return errs.Refuse(errs.ErrConflict, "run %s has already ended", j.id)
	}
	state, err := j.claim()
	switch {
	case err == nil:
		j.state, j.storeFailed = state, false
	case !j.resumed || errs.IsRefusal(err) || errors.Is(err, store.ErrEvicted):
		j.close()
	default:
		j.retryLater("cannot load a run, and will keep trying", err)
	}
	return err
}

// claim takes over a stored run, and decides how interrupted attempts continue. The next commit stores that.
func (j *job) claim() (*run.State, error) {
	r, id := j.runner, j.id
	stored, err := r.deps.Runs.Claim(id)
	if err != nil {
		return nil, err
	}
	if stored.Run.Status.Ended() {
		return nil, errs.Refuse(errs.ErrConflict, "run %s has already ended as %s", id, stored.Run.Status)
	}
	env := r.settings.Load().env
	var f *flow.Flow
	if stored.Run.Program != "" {
		f, err = r.deps.Program(stored.Run.Program)
		if _, invalid := errors.AsType[yamlfile.Faults](err); invalid {
			return run.Abandon(stored, env, err, time.Now()), nil
		} else if err != nil {
			return nil, fmt.Errorf("load flow %s: %w", stored.Run.Flow, err)
		}
	}
	state, err := run.Restore(stored, f, env)
	if err != nil {
		return run.Abandon(stored, env, err, time.Now()), nil
	}
	var kept []run.InFlightAttempt
	for _, inFlight := range state.InFlightAttempts() {
		hasKeeper, hasJob := r.hasKeeper(inFlight.Agent), r.deps.Procs.HasJob(keeperJob(id, inFlight.Attempt, 1))
		if hasKeeper && hasJob && state.Apply(run.Reattach{Attempt: inFlight.Attempt}, time.Now()) == nil {
			kept = append(kept, inFlight)
			continue
		}
		facts, err := r.recoverInput(inFlight)
		facts.NotStarted = !hasJob && inFlight.Generation != "" && inFlight.Generation == r.generation
		if err == nil {
			err = state.Apply(facts, time.Now())
		}
		if err != nil {
			return nil, err
		}
	}
	for _, inFlight := range kept {
		t := r.slots.occupy(inFlight.Agent)
		t.budget.isMade = true
		if inFlight.Agent != "" {
			t.budget.turn, _ = r.deps.Budgets.Begin(&state.Run, inFlight.Agent, nil) // its usage is stored in any case
		}
		j.tickets[inFlight.Path] = t
	}
	return state, state.Apply(run.Tick{}, time.Now())
}

func (r *Runner) recoverInput(inFlight run.InFlightAttempt) (run.Recover, error) {
	facts := run.Recover{Attempt: inFlight.Attempt}
	a := r.settings.Load().agents[inFlight.Agent]
	if a == nil {
		return facts, nil
	}
	session, err := r.deps.Conversations.Session(inFlight.Session)
	facts.Unprompted = a.Traits().OpensSessions && session.ID == ""
	facts.Repeatable, facts.Restorable = a.repeatable(), session.Restorable
	facts.Stop = a.Config.OnInterrupt == "stop"
	return facts, err
}
