package runner

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/access"
)

const (
	// stepsPerCommit is how many steps that need no agent or command may share one commit.
	stepsPerCommit = 64
	// removalGracePeriod is how long work waits for an agent or a channel that has left the config. The
	// removal may be a mistake, or a half-finished edit.
	removalGracePeriod = 5 * time.Minute
)

// dispatch starts the ready steps that have a slot. It reports whether any are left for the next commit.
func (j *job) dispatch() (more bool) {
	j.remoteStep, j.recheckAt = run.ReadyStep{}, time.Time{}
	cfg := j.runner.settings.Load()
	if !j.authorize(cfg) || !j.isFirstInQueue() || j.runner.draining.Load() {
		return false
	}
	now, budget := time.Now(), stepsPerCommit
	if notBefore := j.state.Run.Metadata.NotBefore; now.Before(notBefore) {
		j.recheckAt = notBefore
		return false
	}
	for progressed := true; progressed; {
		progressed = false
		for _, ready := range j.state.Ready() {
			if ready.NeedsSlot && !j.canStart(cfg, ready) {
				continue
			}
			if !ready.NeedsSlot {
				if budget == 0 {
					return true
				}
				budget--
			}
			// An earlier step may have just cancelled this step. The refusal is then correct.
			_ = j.state.Apply(run.Dispatch{Path: ready.Path}, now)
			progressed = true
		}
	}
	return false
}

// authorize cancels the run if its person has lost the right to it. It checks again after each change of rights.
// It returns false if the run must wait, and true if it may proceed, which includes being cancelled.
func (j *job) authorize(cfg *settings) bool {
	r := &j.state.Run
	origin := r.Origin
	if origin.Person().Owner {
		return true
	}
	changed := j.deps.Access.Changed()
	if j.authorized == changed {
		return true
	}
	principal, err := j.deps.Access.Principal(origin)
	allowed := err == nil && j.deps.Access.CheckRun(principal, r) == nil
	switch {
	case errors.Is(err, access.ErrNoChannel):
		allowed = j.runner.hasPeers // another node's config may have the channel
		if !allowed && j.waitFor(cfg, "channel "+origin.Channel()) {
			return false
		}
	case err != nil:
		j.recheckAt = time.Now().Add(storeRetryDelay)
		return false
	case !principal.Can(identity.UseAgentCommands):
		r.Origin.AllowCommand = false
	}
	if !allowed {
		// This fails only if the run has just ended.
		_ = j.state.Apply(run.Cancel{By: "Errand, which no longer allows " + origin.Person().String()}, time.Now())
	}
	j.authorized = changed
	return true
}

// canStart reports whether a command or a turn can start now. If not, it arranges to wake the job.
func (j *job) canStart(cfg *settings, ready run.ReadyStep) bool {
	limit := maxCommands
	switch a := cfg.agents[ready.Agent]; {
	case ready.Agent == "":
	case a == nil:
		if j.waitFor(cfg, "agent "+ready.Agent) {
			return false
		}
	case a.Remote:
		j.remoteStep = ready
		return false
	default:
		limit = a.Config.MaxTurns
	}

	t := j.tickets[ready.Path]
	if t == nil {
		if len(j.tickets) >= j.state.Concurrency() {
			return false
		}
		t = j.runner.slots.request(ready.Agent, limit, ready.Suspect, j.wake)
		j.tickets[ready.Path] = t
	}
	if !t.granted.Load() {
		return false
	}
	// The budget is claimed last, because much may be spent during the wait for a slot.
	if !t.budget.isMade {
		if t.budget = j.claimBudget(ready.Agent); !t.budget.isMade {
			delete(j.tickets, ready.Path)
			j.runner.slots.release(t)
		}
	}
	return t.budget.isMade
}

// waitFor reports whether the run should keep waiting for a missing agent or channel.
func (j *job) waitFor(cfg *settings, missing string) bool {
	now, deadline := time.Now(), cmp.Or(cfg.removed[missing], cfg.started).Add(removalGracePeriod)
	if !now.Before(deadline) {
		return false
	}
	j.recheckAt = deadline
	j.noteWait(missing, fmt.Sprintf("errand.yaml has no %s; waiting up to %s for it to come back", missing, deadline.Sub(now).Round(time.Second)))
	return true
}

// noteWait adds a note to the trace, unless the last one was about the same thing.
func (j *job) noteWait(what, text string) {
	if now := time.Now(); j.waitingFor != what {
		j.waitingFor = what
		_ = j.state.Apply(run.AddEvents{{At: now, Type: trace.Note, Detail: trace.Detail{Text: text}}}, now) // events are never refused
	}
}
