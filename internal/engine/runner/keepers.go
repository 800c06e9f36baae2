package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/core/errs"
	"errand/internal/core/run"
)

// This file connects attempts to the keepers of their processes. What package proc calls a job is called a
// keeper job here: a command, or one prompt of a turn.

// stoppedAttemptTimeout covers the time that a keeper takes to end its child.
const stoppedAttemptTimeout = 3 * time.Second

// errHandover is the cause of an attempt's context when Errand shuts down and leaves the attempt with its keeper.
var errHandover = agent.Mark(errors.New("the server is restarting"), agent.ErrShuttingDown)

// keeperJob names an attempt's command or its nth prompt, counted from 1. The next release reads the name too.
func keeperJob(runID string, a run.Attempt, n int) string {
	return fmt.Sprintf("%s %d %d %s", runID, n, a.Serial, a.Path)
}

func parseKeeperJob(name string) (runID string, a run.Attempt) {
	var n int
	_, _ = fmt.Sscan(name, &runID, &n, &a.Serial) // a name that does not parse matches no attempt
	a.Path = strings.TrimPrefix(name, keeperJob(runID, run.Attempt{Serial: a.Serial}, n))
	return runID, a
}

// releaseKeeperJobs lets the keepers forget an attempt.
func (r *Runner) releaseKeeperJobs(runID string, a run.Attempt) {
	for n := 1; n <= maxPrompts; n++ {
		r.deps.Procs.Release(keeperJob(runID, a, n))
	}
	for n := firstSteeredPrompt; r.deps.Procs.HasJob(keeperJob(runID, a, n)); n++ {
		r.deps.Procs.Release(keeperJob(runID, a, n))
	}
}

// hasKeeper reports whether the commands, or the turns of an agent, run in a process of Errand's.
func (r *Runner) hasKeeper(agentName string) bool {
	_, has := r.settings.Load().env.Generations[agentName]
	return has
}

// keptFirst returns runs with those in front that a keeper has, because they are running already.
func (r *Runner) keptFirst(runs []run.Run) []run.Run {
	rank := map[string]int{}
	for _, name := range r.deps.Procs.InheritedJobs() {
		runID, _ := parseKeeperJob(name)
		rank[runID] = -1
	}
	return slices.SortedStableFunc(slices.Values(runs), func(a, b run.Run) int { return rank[a.ID] - rank[b.ID] })
}

// awaitStoppedAttempts loads a run that nobody has resumed, and waits a moment for its attempts that keepers
// have. An attempt whose process was ended meanwhile is interrupted only after Errand has attached to it.
func (j *job) awaitStoppedAttempts() {
	isKept := func() bool {
		return slices.ContainsFunc(j.deps.Procs.InheritedJobs(), func(name string) bool {
			runID, _ := parseKeeperJob(name)
			return runID == j.id
		})
	}
	j.mu.Lock()
	loaded := j.state != nil
	j.mu.Unlock()
	if loaded || !isKept() || j.apply(run.Tick{}) != nil {
		return
	}
	for start := time.Now(); isKept() && time.Since(start) < stoppedAttemptTimeout; {
		time.Sleep(10 * time.Millisecond)
	}
}

// ReleaseStaleJobs releases the keeper jobs of earlier Errands whose attempts have ended or have moved to
// another node. It returns when every job is attached to or released, or when ctx is done.
func (r *Runner) ReleaseStaleJobs(ctx context.Context) {
	for {
		for _, name := range r.deps.Procs.InheritedJobs() {
			if runID, attempt := parseKeeperJob(name); r.hasEnded(runID, attempt) {
				r.deps.Procs.Release(name)
			}
		}
		select {
		case <-r.deps.Procs.Attached():
			return
		case <-ctx.Done():
			return
		case <-time.After(storeRetryDelay):
		}
	}
}

// hasEnded reports whether the store shows for certain that an attempt is no longer in flight.
func (r *Runner) hasEnded(runID string, a run.Attempt) bool {
	if status, err := r.deps.Runs.Status(runID); err != nil || status.Ended() {
		return err == nil || errors.Is(err, errs.ErrNotFound)
	}
	steps, err := r.deps.Runs.Steps(runID, 0, math.MaxInt32)
	return err == nil && !slices.ContainsFunc(steps, func(s run.Step) bool {
		return s.Path == a.Path && s.Progress.InFlight && s.Progress.Dispatches == a.Serial
	})
}
