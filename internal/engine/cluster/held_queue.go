package cluster

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

// idleHoldTime is how long a node keeps an empty conversation, so that its next run need not wait for DBOS to
// poll. It does not if that would take the last worker of a DBOS queue.
const idleHoldTime = time.Minute

// A heldQueue is a queue of runs whose workflow runs on this node.
type heldQueue struct {
	*Queues
	key, target string
	woken       chan struct{}
	stale       atomic.Bool // its rows must be read again

	// mu keeps a new run from joining while the rows are read, or while the queue is released.
	mu sync.Mutex
	// version is that of the rows that were last read, or -1 if the runner does not have the queue.
	version int64
	runs    []string
	// stays means that the queue has sessions or files on this node.
	stays      bool
	emptySince time.Time
}

// drive is the body of a workflow. It passes a queue's runs and commands to the runner, until they only wait.
func (q *Queues) drive(key, workflow string) (finished bool) {
	n, h := q.node, &heldQueue{Queues: q, key: key, woken: make(chan struct{}, 1), version: -1}
	var err error
	for h.target, err = n.Store.Queues.Start(key, workflow, n.name); err != nil; h.target, err = n.Store.Queues.Start(key, workflow, n.name) {
		if !n.sleep(heartbeatInterval) {
			return false
		}
	}
	if h.target == "" {
		return true
	}
	h.stays = h.target == store.OwnPrefix+n.name
	if !q.hold(h) {
		return false
	}
	defer q.workers.Done()

	for h.stale.Store(true); n.ctx.Err() == nil; {
		closing := q.isClosed()
		released, delay, err := h.step()
		switch {
		case errors.Is(err, store.ErrQueueChanged):
		case released || closing:
			return released
		case err != nil: // the store's Fault shows it
			n.sleep(heartbeatInterval)
		default:
			select {
			case <-h.woken:
			case <-time.After(delay):
			case <-n.ctx.Done():
			}
		}
	}
	return false
}

// hold registers a queue, unless the node is closed. If that takes the last worker, empty queues make room.
func (q *Queues) hold(h *heldQueue) bool {
	q.mu.Lock()
	closed := q.closed
	if !closed {
		q.held[h.key] = h
		q.workers.Add(1)
	}
	q.mu.Unlock()
	if h.isFull() {
		q.wakeAll(false)
	}
	return !closed
}

func (q *Queues) isClosed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}

// isFull reports whether DBOS can give this node no more work from the queue's target.
func (h *heldQueue) isFull() bool {
	limit := h.config.Load().limits[h.target]
	h.Queues.mu.Lock()
	mayBeFull := limit > 0 && len(h.held) >= limit
	h.Queues.mu.Unlock()
	return mayBeFull && h.count(h.target) >= limit
}

func (h *heldQueue) wake(reread bool) {
	if reread {
		h.stale.Store(true)
	}
	signal(h.woken)
}

// add stores a run and starts it here. It returns store.ErrQueueChanged if other rows must be read first.
func (h *heldQueue) add(r run.Run, create func(bool, store.TxOp) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.version < 0 || h.stale.Load() {
		return store.ErrQueueChanged
	}
	defer signal(h.woken)
	h.track(r)
	return create(true, store.QueueUnchanged{Key: h.key, Version: h.version})
}

func (h *heldQueue) track(r run.Run) {
	a := h.config.Load().agents[r.Agent]
	h.runs, h.emptySince = append(h.runs, r.ID), time.Time{}
	h.stays = h.stays || a.Agent == nil || a.Traits().OpensSessions || a.Traits().HasFiles
}

// step reads the queue's rows if they have changed, and releases the queue if it has nothing to do here. It
// returns the time until the next step, unless the queue is woken sooner.
func (h *heldQueue) step() (released bool, delay time.Duration, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stale.Swap(false) {
		if err := h.read(); err != nil {
			h.stale.Store(true)
			return false, 0, err
		}
	}
	waiting, unloaded := h.Runner.Unload(h.runs)
	if !unloaded {
		return false, idleHoldTime, nil
	}
	h.runs = nil
	if h.emptySince.IsZero() {
		h.emptySince = time.Now()
	}
	left := idleHoldTime - time.Since(h.emptySince)
	if waiting.Runs == 0 && left > 0 && store.IsConversation(h.key) && h.node.activeCtx.Err() == nil && !h.isFull() {
		return false, left, nil
	}
	if err := h.release(waiting); err != nil {
		h.stale.Store(true)
		return false, 0, err
	}
	h.Queues.mu.Lock()
	defer h.Queues.mu.Unlock()
	if h.held[h.key] == h { // the queue's next workflow may have started
		delete(h.held, h.key)
	}
	return true, 0, nil
}

// read passes the queue's runs to the runner in order, and applies its commands.
func (h *heldQueue) read() error {
	s := h.node.Store
	version, err := s.Queues.Version(h.key)
	if err != nil || version == h.version {
		return err
	}
	commands, errCommands := s.Queues.Commands(h.key) // before the runs, so that each has its run
	runs, errRuns := s.Queues.Runs(h.key)
	if err := errors.Join(errCommands, errRuns); err != nil {
		return err
	}
	h.runs = nil
	for _, r := range runs {
		h.track(r)
	}
	h.Runner.Resume(runs)
	for _, stored := range commands {
		if err := h.apply(stored[0], stored[1]); err != nil {
			return err
		}
	}
	h.version = version
	return nil
}

// apply applies one command. If the run accepts it, its result is stored in the same commit.
func (h *heldQueue) apply(id, body string) error {
	var command runner.Command
	var outcome result
	err := json.Unmarshal([]byte(body), &command)
	if _, isRepeat, _ := h.node.Store.Inbox.Lookup(command.Key); err == nil && !isRepeat {
		if err = h.Runner.Apply(command, store.CommandResult{ID: id, Result: outcome}); !errs.IsRefusal(err) {
			return err
		}
	}
	if err != nil {
		outcome = result{err.Error(), 1 + slices.IndexFunc(refusals, func(kind error) bool { return errors.Is(err, kind) })}
	}
	return h.node.Store.Apply(store.CommandResult{ID: id, Result: outcome})
}

// release ends the queue's workflow. If a run needs an agent of another node, DBOS gets a new workflow for that.
func (h *heldQueue) release(w runner.Waiting) error {
	r := store.QueueRelease{QueueUnchanged: store.QueueUnchanged{Key: h.key, Version: h.version}, Wake: w.Due}
	h.version, r.Stays = -1, w.Agent == "" && (w.Runs > 0 || h.stays && store.IsConversation(h.key))
	if w.Agent != "" {
		r.Target = flowsPrefix + w.Agent
		r.Parked = !slices.ContainsFunc(h.node.Peers(), func(p Peer) bool { return slices.Contains(p.Agents, w.Agent) })
	}
	if r.Parked { // A command or a new run brings the queue back here, but the trace says it once for each step.
		if isNew, _ := h.node.Store.Inbox.UseOnce(run.Key("absent", w.Run, w.Step)); isNew {
			note := "waiting for a node that has the agent " + w.Agent + "; start one, or correct the agent's nodes"
			_ = h.node.Store.Events.Add(w.Run, trace.Event{At: time.Now(), Type: trace.Note, Step: w.Step, Detail: trace.Detail{Text: note}}) // the run waits all the same
		}
	}
	return h.node.Store.Queues.Release(r)
}
