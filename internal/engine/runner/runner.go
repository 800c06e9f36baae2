// Package runner drives runs: it feeds inputs to the pure core, commits what follows, and only then
// starts the agents and commands that the core asked for.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"errand/internal/agent"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/host/proc"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Deps are what a Runner works with.
type Deps struct {
	Runs          store.Runs
	Events        store.Events
	Inbox         store.Inbox
	Conversations store.Conversations
	Procs         *proc.Supervisor
	Outbox        Outbox
	Files         *blob.Store
	Access        *access.Directory
	Redactor      *redact.Redactor
	Log           *slog.Logger
	// Program returns the flow that a run was started with.
	Program func(id string) (*flow.Flow, error)
	// Review makes the output of a Reviewed turn from an answer. If the error is a refusal, the agent
	// is shown it and asked again. It may be called twice with one answer, if a crash comes between.
	Review func(ctx context.Context, r run.Run, answer string) (output any, err error)
	// OpenTools opens the tools of a turn whose agent lists some, until done is called.
	OpenTools func(*Turn) (tools *agent.Tools, done func())
	// OnEnd, if set, is told of each run's end once that is stored. It must not wait.
	OnEnd func(run.Run)
	// Cluster is nil where this process has the ledger to itself.
	Cluster Cluster

	// Workspace is where relative folders start from. No effect reaches into Protected.
	Workspace string
	Protected []string
}

// An Outbox takes what runs have for chats. Neither method may wait.
type Outbox interface {
	// Post hands over a message that has been committed.
	Post(run.Message)
	// Preview gives a run's live message the answer so far, and a line on what is going on.
	Preview(runID, text, activity string)
}

// A Runner drives the runs that it has started or taken over. One that waits is only memory and a
// timer. It is safe for concurrent use.
type Runner struct {
	parts Deps
	setup atomic.Pointer[setup]
	slots *slots
	lines lines

	mu   sync.Mutex
	jobs map[string]*job

	// working counts the attempts under way. Once draining is set, under its lock, none begins.
	working  sync.WaitGroup
	gate     sync.RWMutex
	draining bool
	closed   atomic.Bool
	closing  sync.WaitGroup // agents
	// life is the parent of every attempt's context.
	life context.Context
	end  context.CancelCauseFunc
}

var errStopped = errors.New("the step was stopped")

// New returns a Runner that drives no run yet, and has no agents until Configure is called.
func New(parts Deps) *Runner {
	r := &Runner{parts: parts, slots: newSlots(), jobs: map[string]*job{}}
	r.setup.Store(&setup{started: time.Now()})
	r.life, r.end = context.WithCancelCause(context.Background())
	return r
}

// together calls do for 0 to n-1, enough at once for them to share commits.
func together(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait()
}

// Shutdown starts no more work, and waits for what is under way until ctx is done. It then stops the
// rest, which costs those steps no attempt, and closes the agents. Runs can still be submitted, and
// wait for the next start.
func (r *Runner) Shutdown(ctx context.Context) {
	r.gate.Lock()
	r.draining = true
	r.gate.Unlock()
	stop := context.AfterFunc(ctx, func() { r.end(agent.ErrShuttingDown) })
	defer stop()
	r.working.Wait()
	r.closed.Store(true)
	for _, a := range r.setup.Load().agents {
		r.closing.Go(a.Close)
	}
	r.closing.Wait()
}

// beginWork reserves a place in working, unless the runner is shutting down.
func (r *Runner) beginWork() bool {
	r.gate.RLock()
	defer r.gate.RUnlock()
	if !r.draining {
		r.working.Add(1)
	}
	return !r.draining
}

func (r *Runner) isDraining() bool {
	r.gate.RLock()
	defer r.gate.RUnlock()
	return r.draining
}
