// Package runner executes runs. It applies inputs to the state machine of package run, commits each change,
// and only then starts the agents and commands that the change asks for.
package runner

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"errand/internal/agent"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/checkout"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Deps are the dependencies of a Runner.
type Deps struct {
	Runs          store.Runs
	Events        store.Events
	Inbox         store.Inbox
	Conversations store.Conversations
	Audit         store.Audit
	Procs         *proc.Supervisor
	Sandbox       *sandbox.Manager
	Outbox        Outbox
	Files         *blob.Store
	Access        *access.Directory
	Budgets       *budget.Guard
	Checkouts     *checkout.Manager
	Redactor      *redact.Redactor
	Log           *slog.Logger
	// Program returns the flow that a run was started with.
	Program func(id string) (*flow.Flow, error)
	// Review converts the answer of an internal turn into its output. If it returns a refusal, the agent is
	// shown the error and prompted again. After a crash it may be called twice with the same answer.
	Review func(ctx context.Context, r run.Run, answer string) (output any, err error)
	// OpenTools gives a turn access to its agent's configured tools, until done is called.
	OpenTools func(*Turn) (tools *agent.Tools, done func())
	// OpenSpareTools is like OpenTools, for a spare session in a checkout.
	OpenSpareTools func(agent, session, project string) (tools *agent.Tools, done func())
	// Transcriber, if set, returns the current config's Transcriber, or nil.
	Transcriber func() Transcriber
	// OnEnd, if set, is called after the end of a run is stored. It must not block.
	OnEnd func(run.Run)
	// ExportsTraces means that each step becomes a span, which is then the parent of what the step calls.
	ExportsTraces bool
	// Dispatcher may be nil if no other process shares the database.
	Dispatcher Dispatcher

	// Workspace is the base of relative folders. The Protected paths are not covered by any agent's effects.
	Workspace string
	Protected []string
	// RunFolders holds the folders that runs have to themselves.
	RunFolders string
}

// An Outbox sends the messages of runs to chats. Its methods must not block.
type Outbox interface {
	// Post takes a message that has been committed.
	Post(run.Message)
	// Preview updates a run's live message with the answer so far and the current activity.
	Preview(runID, text, activity string)
}

// A Runner executes the runs that it has started or resumed. A waiting run costs only memory and a timer. A
// Runner is safe for concurrent use.
type Runner struct {
	deps     Deps
	settings atomic.Pointer[settings]
	slots    *slots
	queues   queues
	spares   *spares
	// hasPeers means that other nodes, with other configs and sessions, may share the work.
	hasPeers bool

	mu   sync.Mutex
	jobs map[string]*job

	// attempts counts the running attempts. No attempt starts once draining is set, which happens under startMu.
	attempts      sync.WaitGroup
	startMu       sync.RWMutex
	draining      atomic.Bool
	closed        atomic.Bool
	closingAgents sync.WaitGroup // the Close calls of adapters
	// ctx is the parent of every attempt's context. keptCtx comes between for those that can outlive Errand.
	ctx, keptCtx       context.Context
	cancel, cancelKept context.CancelCauseFunc
	handingOver        atomic.Bool
	// generation is that of the process supervisor.
	generation string
}

var errStopped = errors.New("the step was stopped")

// New returns a Runner with no runs. It has no agents until Configure is called.
func New(deps Deps) *Runner {
	r := &Runner{deps: deps, slots: newSlots(), jobs: map[string]*job{}, queues: queues{byConversation: map[string][]*queueEntry{}}}
	r.hasPeers = deps.Dispatcher != nil
	if !r.hasPeers {
		r.deps.Dispatcher = local{r}
	}
	r.settings.Store(&settings{started: time.Now()})
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	r.keptCtx, r.cancelKept = context.WithCancelCause(r.ctx)
	r.spares = &spares{deps: &r.deps, findAgent: r.agent, byTarget: map[spareTarget]*spare{}}
	r.generation = deps.Procs.Generation()
	return r
}

// inParallel calls do for 0 to n-1 concurrently, so that the calls can share commits.
func inParallel(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait()
}

func (r *Runner) allJobs() []*job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.jobs))
}

// HandOver stops starting new tasks, and leaves the running tasks that can outlive Errand with their keepers.
// Call Shutdown next.
func (r *Runner) HandOver() {
	r.drain()
	// A caller can see that a run has ended before its commit has released the keeper. That process must not be left running.
	for _, j := range r.allJobs() {
		j.awaitCommit()
	}
	r.handingOver.Store(true)
	r.deps.Procs.Detach() // first, so that no cancellation reaches a process
	r.cancelKept(errHandover)
}

// Drain stops starting new tasks, and waits for the running tasks until ctx is done.
func (r *Runner) Drain(ctx context.Context) {
	r.drain()
	ended := make(chan struct{})
	go func() { r.attempts.Wait(); close(ended) }()
	select {
	case <-ended:
	case <-ctx.Done():
	}
}

func (r *Runner) drain() {
	r.KeepSpares(0)
	r.startMu.Lock()
	defer r.startMu.Unlock()
	r.draining.Store(true)
}

// Shutdown stops starting new tasks, and waits for the running tasks until ctx is done. It then stops the
// rest, without counting their attempts, and closes the agents. Runs can still be submitted, and wait for
// Errand's next start.
func (r *Runner) Shutdown(ctx context.Context) {
	r.drain()
	defer r.cancel(agent.ErrShuttingDown)
	stop := context.AfterFunc(ctx, func() { r.cancel(agent.ErrShuttingDown) })
	defer stop()
	r.attempts.Wait()
	r.closed.Store(true)
	for _, a := range r.settings.Load().agents {
		r.closingAgents.Go(a.Close)
	}
	r.closingAgents.Wait()
	r.spares.background.Wait()
}

// beginAttempt counts a new attempt. It returns false if the runner is shutting down.
func (r *Runner) beginAttempt() bool {
	r.startMu.RLock()
	defer r.startMu.RUnlock()
	if r.draining.Load() {
		return false
	}
	r.attempts.Add(1)
	return true
}
