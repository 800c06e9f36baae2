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

	// mu keeps a call from resuming a run that is being handed off.
	mu sync.Mutex
	// released means that this node has given up the queue.
	released bool
	// isHome means that the queue is a conversation, and that this node is stored as its home.
	isHome    bool
	idleSince time.Time
}

func (h *queueWorker) run() (finished bool) {
	h.held.Add(1)
	defer h.held.Add(-1)
	for {
		delay, released := h.step()
		if released {
			return true
		}
		var timeout <-chan time.Time
		if delay > 0 {
			timeout = time.After(delay)
		}
		select {
		case <-h.notified:
		case <-timeout:
		case <-h.node.ctx.Done():
			return false
		}
	}
}

// step resumes the queue's runs, transfers the queue, or releases it when it is idle. It returns the delay
// until the next step, or zero to wait for a notification. Database errors show in the store's Fault.
func (h *queueWorker) step() (delay time.Duration, released bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	runs, err := h.resumeRuns()
	switch {
	case err != nil:
	case len(runs) > 0:
		agents := h.Runner.NeededAgents(runs)
		h.idleSince = time.Time{}
		if len(agents) == 0 {
			return 0, false
		}
		h.released = h.transfer(runs, agents)
	default:
		if h.idleSince.IsZero() {
			h.idleSince = time.Now()
		}
		if left := idleHoldTime - time.Since(h.idleSince); h.isHome && left > 0 {
			return left, false
		}
		released, err := h.node.Store.Assignments.Release(h.key, h.queue, store.IsConversation(h.queue))
		h.released = released && err == nil
	}
	return heartbeatInterval, h.released
}

func (h *queueWorker) resumeRuns() (ids []string, err error) {
	runs, err := h.node.Store.Assignments.Queue(h.queue)
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	h.Runner.Resume(runs)
	if len(ids) > 0 && !h.isHome && store.IsConversation(h.queue) {
		h.isHome = h.node.Store.Assignments.SetHome(h.key, h.node.name) == nil
	}
	return ids, err
}

// transfer gives the queue to a node that has one of the needed agents, if one exists and no task is running.
func (h *queueWorker) transfer(runs, agents []string) bool {
	n := h.node
	suits := func(p Peer) bool {
		return p.Ready && p.ID != n.Store.ID && slices.ContainsFunc(agents, func(agent string) bool { return hasAgent(agent)(p) })
	}
	return n.anyPeer(suits) && h.Runner.Handoff(runs) && n.Store.Assignments.Transfer(h.key, n.assignTo(suits)) == nil
}

func (h *queueWorker) handleCall(request json.RawMessage) (any, error) {
	var command runner.Command
	if err := json.Unmarshal(request, &command); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.released || h.node.ctx.Err() != nil {
		return nil, errNotHeld
	}
	if _, done, err := h.node.Store.Inbox.Lookup(command.Key); done || err != nil { // a previous holder may have applied it
		return nil, err
	}
	if _, err := h.resumeRuns(); err != nil {
		return nil, err
	}
	return nil, h.Runner.Apply(command)
}
