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
type heldLine struct {
	*Queues
	line, key string
	stirred   <-chan struct{}

	// mu keeps a call from resuming a run that is being handed off.
	busy sync.Mutex
	// released means that this node has given up the queue.
	over bool
	// isHome means that the queue is a conversation, and that this node is stored as its home.
	atHome bool
	idle   time.Time
}

func (h *heldLine) hold() (finished bool) {
	h.held.Add(1)
	defer h.held.Add(-1)
	for {
		again, over := h.look()
		if over {
			return true
		}
		var timeout <-chan time.Time
		if again > 0 {
			timeout = time.After(again)
		}
		select {
		case <-h.stirred:
		case <-timeout:
		case <-h.node.life.Done():
			return false
		}
	}
}

// step resumes the queue's runs, transfers the queue, or releases it when it is idle. It returns the delay
// until the next step, or zero to wait for a notification. Database errors show in the store's Fault.
func (h *heldLine) look() (again time.Duration, over bool) {
	h.busy.Lock()
	defer h.busy.Unlock()
	runs, err := h.takeUp()
	switch {
	case err != nil:
	case len(runs) > 0:
		wanted := h.Runner.NeededAgents(runs)
		h.idle = time.Time{}
		if len(wanted) == 0 {
			return 0, false
		}
		h.over = h.passOn(runs, wanted)
	default:
		if h.idle.IsZero() {
			h.idle = time.Now()
		}
		if left := linger - time.Since(h.idle); h.atHome && left > 0 {
			return left, false
		}
		discharged, err := h.node.Store.Assignments.Release(h.key, h.line, store.IsConversation(h.line))
		h.over = discharged && err == nil
	}
	return beat, h.over
}

func (h *heldLine) takeUp() (ids []string, err error) {
	runs, err := h.node.Store.Assignments.Queue(h.line)
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	h.Runner.Resume(runs)
	if len(ids) > 0 && !h.atHome && store.IsConversation(h.line) {
		h.atHome = h.node.Store.Assignments.SetHome(h.key, h.node.name) == nil
	}
	return ids, err
}

// transfer gives the queue to a node that has one of the needed agents, if one exists and no task is running.
func (h *heldLine) passOn(runs, wanted []string) bool {
	n := h.node
	suits := func(p Peer) bool {
		return p.Ready && p.ID != n.Store.ID && slices.ContainsFunc(wanted, func(agent string) bool { return has(agent)(p) })
	}
	return n.anyPeer(suits) && h.Runner.Handoff(runs) && n.Store.Assignments.Transfer(h.key, n.enqueue(suits)) == nil
}

func (h *heldLine) answer(request json.RawMessage) (any, error) {
	var steering runner.Command
	if err := json.Unmarshal(request, &steering); err != nil {
		return nil, err
	}
	h.busy.Lock()
	defer h.busy.Unlock()
	if h.over || h.node.life.Err() != nil {
		return nil, errNotHeld
	}
	if _, done, err := h.node.Store.Inbox.Lookup(steering.Key); done || err != nil { // a previous holder may have applied it
		return nil, err
	}
	if _, err := h.takeUp(); err != nil {
		return nil, err
	}
	return nil, h.Runner.Apply(steering)
}
