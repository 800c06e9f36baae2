package cluster

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

// A heldLine has the runner take up a line's runs in the order of their arrival, and passes the line on
// when one needs an agent that only another node has.
type heldLine struct {
	*Queues
	line, key string
	stirred   <-chan struct{}

	// busy keeps a call from taking up a run that is being let go of.
	busy sync.Mutex
	// over means that the line is no longer this node's.
	over bool
	// atHome means that it is a conversation whose runs this node has had.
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

// look does what the line needs now. It returns when to look again, or zero if only when it is stirred.
// The ledger's errors are its fault, which the node reports.
func (h *heldLine) look() (again time.Duration, over bool) {
	h.busy.Lock()
	defer h.busy.Unlock()
	runs, err := h.takeUp()
	switch {
	case err != nil:
	case len(runs) > 0:
		wanted := h.Runner.NeededAgents(runs)
		if h.idle = (time.Time{}); len(wanted) == 0 {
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

// passOn gives the line to a node that has one of the wanted agents, if there is one and nothing is at work.
func (h *heldLine) passOn(runs, wanted []string) bool {
	n := h.node
	suits := func(p Peer) bool {
		return p.Ready && p.ID != n.Store.ID && slices.ContainsFunc(wanted, func(agent string) bool { return has(agent)(p) })
	}
	return n.roster.any(suits) && h.Runner.Handoff(runs) && n.Store.Assignments.Transfer(h.key, n.enqueue(suits)) == nil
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
	if _, done, err := h.node.Store.Inbox.Lookup(steering.Key); done || err != nil { // by a holder that has died since
		return nil, err
	}
	if _, err := h.takeUp(); err != nil {
		return nil, err
	}
	return nil, h.Runner.Apply(steering)
}
