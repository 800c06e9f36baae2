package cluster

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

// A queueWorker passes the runs of one queue to the runner in arrival order. It transfers the queue to
// another node when a run needs an agent that this node lacks.
type queueWorker struct {
	*Queues
	queue, key string
	notified   <-chan struct{}

	// handoffMu keeps a call from resuming a run that is being handed off.
	handoffMu sync.Mutex
	// released means that this node has given up the queue.
	released bool
	// isHome means that the queue is a conversation, and that this node is stored as its home.
	isHome    bool
	idleSince time.Time
}

func (w *queueWorker) run() (finished bool) {
	w.held.Add(1)
	defer w.held.Add(-1)
	for {
		delay, released := w.step()
		if released {
			return true
		}
		var timeout <-chan time.Time
		if delay > 0 {
			timeout = time.After(delay)
		}
		select {
		case <-w.notified:
		case <-timeout:
		case <-w.node.ctx.Done():
			return false
		}
	}
}

// step resumes the queue's runs, transfers the queue, or releases it when it is idle. It returns the delay
// until the next step, or zero to wait for a notification. Database errors show in the store's Fault.
func (w *queueWorker) step() (delay time.Duration, released bool) {
	w.handoffMu.Lock()
	defer w.handoffMu.Unlock()
	runs, err := w.resumeRuns()
	switch {
	case err != nil:
	case len(runs) > 0:
		agents := w.Runner.NeededAgents(runs)
		w.idleSince = time.Time{}
		if len(agents) == 0 {
			return 0, false
		}
		w.released = w.transfer(runs, agents)
	default:
		if w.idleSince.IsZero() {
			w.idleSince = time.Now()
		}
		if left := idleHoldTime - time.Since(w.idleSince); w.isHome && left > 0 {
			return left, false
		}
		released, err := w.node.Store.Assignments.Release(w.key, w.queue, store.IsConversation(w.queue))
		w.released = released && err == nil
	}
	return heartbeatInterval, w.released
}

func (w *queueWorker) resumeRuns() (ids []string, err error) {
	runs, err := w.node.Store.Assignments.Queue(w.queue)
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	w.Runner.Resume(runs)
	if len(ids) > 0 && !w.isHome && store.IsConversation(w.queue) {
		w.isHome = w.node.Store.Assignments.SetHome(w.key, w.node.name) == nil
	}
	return ids, err
}

// transfer gives the queue to a node that has one of the needed agents, if one exists and no task is running.
func (w *queueWorker) transfer(runs, agents []string) bool {
	n := w.node
	suits := func(p Peer) bool {
		return p.Ready && p.ID != n.Store.ID && slices.ContainsFunc(agents, func(agent string) bool { return hasAgent(agent)(p) })
	}
	return n.anyPeer(suits) && w.Runner.Handoff(runs) && n.Store.Assignments.Transfer(w.key, n.assignTo(suits)) == nil
}

func (w *queueWorker) handleCall(request json.RawMessage) (any, error) {
	var command runner.Command
	if err := json.Unmarshal(request, &command); err != nil {
		return nil, err
	}
	w.handoffMu.Lock()
	defer w.handoffMu.Unlock()
	if w.released || w.node.ctx.Err() != nil {
		return nil, errNotHeld
	}
	if _, done, err := w.node.Store.Inbox.Lookup(command.Key); done || err != nil { // a previous holder may have applied it
		return nil, err
	}
	if _, err := w.resumeRuns(); err != nil {
		return nil, err
	}
	return nil, w.Runner.Apply(command)
}
