package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"errand/internal/agent"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/checkout"
	"errand/internal/storage/store"
	"errand/internal/text/printable"
)

const (
	// maxTrace is how much one attempt may add to the trace, in bytes.
	maxTrace = 16 << 20
	// minTimeAfterRestart is what is left of a timeout that has run out while Errand was away.
	minTimeAfterRestart = 10 * time.Second
)

// An attempt executes one Task in its own goroutine.
type attempt struct {
	job  *job
	deps *Deps
	task run.Task
	// run is a copy of the run from when the attempt started.
	run    run.Run
	isTurn bool // the run is a single turn, not a flow
	// canOutlive means that a handover leaves the attempt with its keeper.
	canOutlive bool

	stop   context.CancelCauseFunc
	replay replay
	budget *budgetClaim
	// checkout is nil unless the attempt works in one. gaveNotices means that its prompt has the checkout's notices.
	checkout    *checkout.Use
	gaveNotices bool
	// runFolder is set if the attempt works in its run's own folder.
	runFolder string
	// timeout limits the whole attempt. idleTimeout limits the time between two events from the agent.
	timeout, idleTimeout pausableTimer
	historyOps           []store.TxOp
	// session is set for a turn in a conversation's session.
	session *sessionHost

	mu          sync.Mutex
	tracedBytes int
	lastOutput  string
}

func (j *job) startAttempt(task run.Task) {
	if !j.runner.beginAttempt() {
		return // the attempt stays in flight, as after a crash
	}
	parent := j.runner.ctx
	if task.Kept || j.deps.Procs.Handover > 0 && (task.Turn == nil || j.runner.hasKeeper(task.Turn.Agent)) {
		parent = j.runner.keptCtx
	}
	ctx, stop := context.WithCancelCause(parent)
	j.running[task.Path] = stop
	a := &attempt{job: j, deps: j.deps, task: task, run: j.state.Run, isTurn: j.state.Run.Flow == "", stop: stop}
	a.canOutlive, a.budget = parent == j.runner.keptCtx, &j.tickets[task.Path].budget
	go func() {
		defer j.runner.attempts.Done()
		defer stop(nil)
		j.finishAttempt(a, a.execute(ctx))
	}()
}

// finishAttempt applies an attempt's result to the run, and commits it.
func (j *job) finishAttempt(a *attempt, result run.Input) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.running, a.task.Path)
	j.markTicketUsed(a.task.Path)
	j.steering = steering{closed: a.isHandedOver()} // The prompt of a next attempt has the pending messages.
	if suspend, ok := result.(run.Suspend); ok && suspend.Kept {
		j.handedOver = true
	} else {
		j.endedAttempts = append(j.endedAttempts, a.task.Attempt)
	}
	if j.applyInput(result) == nil {
		j.txOps = append(j.txOps, a.historyOps...)
	}
	_ = j.commit() // commit logs and retries its own failures
}

func (a *attempt) execute(ctx context.Context) run.Input {
	defer a.timeout.stop()
	defer a.idleTimeout.stop()
	if !a.isTurn && a.run.Origin.ReplyTo != nil {
		a.deps.Outbox.Preview(a.job.id, "", a.task.Path)
	}
	if a.task.Kept {
		a.loadReplay(ctx)
	}
	var result run.Input
	switch {
	case a.task.Turn != nil:
		result = a.runTurn(ctx)
	case a.task.Git != nil:
		result = a.runGit(ctx)
	case a.task.Receive != nil:
		result = a.receive(ctx)
	default:
		result = a.runCommand(ctx)
	}
	result = a.endCheckout(ctx, result)
	if a.isHandedOver() {
		return run.Suspend{Attempt: a.task.Attempt, Kept: true}
	}
	finish, isFinished := result.(run.Finish)
	switch {
	case !isFinished || finish.Error == "":
		return result
	case errors.Is(context.Cause(ctx), agent.ErrShuttingDown):
		return run.Suspend{Attempt: a.task.Attempt}
	case a.task.Command != nil:
		finish.Error = a.explainMissingFile(finish.Error)
	}
	return finish
}

// isHandedOver reports whether the next Errand will go on with the attempt. All that happens to it from then on
// comes from this Errand's shutdown, and must not be stored or shown.
func (a *attempt) isHandedOver() bool { return a.canOutlive && a.job.runner.handingOver.Load() }

// failure returns the result of an attempt that failed with err.
func (a *attempt) failure(err error) run.Finish {
	return run.Finish{Attempt: a.task.Attempt, Error: a.deps.Redactor.String(printable.StripEscapes(err.Error()))}
}

// startTimeouts starts the attempt's timers. fallback applies if the step sets no timeout.
func (a *attempt) startTimeouts(fallback time.Duration) {
	timeout := cmp.Or(a.task.Timeout, fallback)
	// After a restart, there is time to read a result that is ready.
	a.timeout.start(max(timeout-a.replay.elapsed, min(timeout, minTimeAfterRestart)), func() {
		a.stop(fmt.Errorf("timed out after %s; raise timeout if it needs longer", timeout))
	})
	if schedule := a.run.Origin.Schedule; schedule != nil && schedule.IdleTimeout > 0 && a.task.Turn != nil {
		a.idleTimeout.start(schedule.IdleTimeout, func() {
			a.stop(fmt.Errorf("it showed no activity for %s; raise the schedule's idle_timeout if that is normal", schedule.IdleTimeout))
		})
	}
}

// workDir returns the absolute path of the step's folder. The default is its privateDir, or else fallback.
func (a *attempt) workDir(fallback string) (string, error) {
	base := a.deps.Workspace
	if private := a.privateDir(); private != "" {
		base, fallback = private, private
	}
	dir := cmp.Or(a.task.Dir, fallback)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(base, dir)
	}
	switch {
	case isDir(dir):
		return dir, nil
	case a.runFolder != "" && !filepath.IsAbs(a.task.Dir):
		return "", fmt.Errorf("dir %s is not in the run's own folder, where a flow with keep works; make it in an earlier step, or give a full path", a.task.Dir)
	}
	return "", fmt.Errorf("dir %s is not a folder; make it, or correct the setting", dir)
}

// record adds an event to the run's trace, until the attempt reaches maxTrace. It reports whether it did.
func (a *attempt) record(kind trace.Type, detail trace.Detail) bool {
	a.mu.Lock()
	before := a.tracedBytes
	a.tracedBytes += len(detail.Text) + len(detail.Input) + len(detail.Result)
	if !isStream(kind) || kind == trace.Output && detail.Kind != a.lastOutput { // a switch of the stream starts an event
		a.tracedBytes += 100 * (1 + len(detail.Plan) + len(detail.Paths))
	}
	if kind == trace.Output {
		a.lastOutput = detail.Kind
	}
	overLimit := a.tracedBytes > maxTrace
	a.mu.Unlock()

	if overLimit && kind != trace.TokensUsed {
		if before > maxTrace {
			return false
		}
		kind, detail = trace.Note, trace.Detail{Text: fmt.Sprintf("the trace of this attempt ends here, at its limit of %d MiB", maxTrace>>20)}
	}
	detail, isNew := a.replay.unseen(kind, detail)
	if !isNew || a.isHandedOver() {
		return false
	}
	a.job.events.add(a.task.Path, kind, detail, a.flushDelay)
	return true
}

func (a *attempt) note(format string, args ...any) {
	a.record(trace.Note, trace.Detail{Text: a.deps.Redactor.String(fmt.Sprintf(format, args...))})
}

func (a *attempt) flushDelay() time.Duration {
	if a.run.Origin.Source == "api" || a.deps.Events.IsWatched(a.job.id) {
		return flushDelayWatched
	}
	return flushDelayUnwatched
}
