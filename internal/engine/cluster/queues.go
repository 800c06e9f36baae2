package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

// Each agent has a DBOS queue for its turns, with max_turns as its worker concurrency. An agent that is only on
// some nodes has a second one with no limit, for flows, which spend much of their time without the agent.
const turnsPrefix, flowsPrefix = "turns of ", "flows with "

var (
	errNoNodes  = errs.Refuse(errs.ErrConflict, "no node is serving; start `errand serve` on one")
	errNoResult = errors.New("it is stored, but the node that has this run has not applied it yet; see `errand status`")
	// refusals are the error kinds that a command's result can have. Add new kinds at the end.
	refusals = []error{errs.ErrNotFound, errs.ErrConflict, errs.ErrInvalid, errs.ErrForbidden, errs.ErrTooLarge, errs.ErrBusy}
)

// Queues is the runner.Dispatcher of a cluster.
type Queues struct {
	// Runner is this node's runner. It must be set before the node starts.
	Runner *runner.Runner
	node   *Node
	config atomic.Pointer[queueConfig]
	// unfinished is the number of unfinished runs on all nodes, a few seconds ago.
	unfinished atomic.Int64

	mu      sync.Mutex
	held    map[string]*heldQueue
	closed  bool
	workers sync.WaitGroup
}

// A queueConfig does not change after it is made.
type queueConfig struct {
	agents map[string]runner.Agent
	// limits has the DBOS queues that this node listens to, with their worker concurrency.
	limits map[string]int
	// restricted lists the DBOS queues of the agents that only some nodes have.
	restricted []string
}

// Configure makes the node take the work of the agents that it has. It must be called before the node starts.
func (q *Queues) Configure(agents map[string]runner.Agent) error {
	c := &queueConfig{agents, map[string]int{store.AnyNode: 0, store.OwnPrefix + q.node.name: 0}, []string{}}
	var names []string
	for name, a := range agents {
		if !a.Remote {
			names, c.limits[turnsPrefix+name] = append(names, name), a.Config.MaxTurns
		}
		if len(a.Config.Nodes) > 0 {
			c.restricted = append(c.restricted, flowsPrefix+name)
			if !a.Remote {
				c.limits[flowsPrefix+name] = 0
			}
		}
	}
	if q.config.Store(c); !q.node.serving {
		return nil
	}
	slices.Sort(names)
	q.node.updateStatus(func(s *Status) { s.Agents, s.Targets = names, slices.Collect(maps.Keys(c.limits)) })
	return q.node.workflows.listen(c.limits)
}

// Place implements runner.Dispatcher.
func (q *Queues) Place(r run.Run, agent string, create func(here bool, op store.TxOp) error) error {
	if !q.node.isServed() {
		return errNoNodes
	} else if q.unfinished.Load() >= runner.MaxUnfinished {
		return runner.ErrTooManyRuns
	}
	wake := store.WakeQueue{Key: store.QueueOf(r), Target: store.AnyNode}
	if held := q.find(wake.Key); held != nil {
		if err := held.add(r, create); !errors.Is(err, store.ErrQueueChanged) {
			return err
		}
	}
	if a := q.config.Load().agents[agent].Config; a != nil && r.Flow == "" {
		wake.Target = turnsPrefix + agent
	} else if a != nil && len(a.Nodes) > 0 {
		wake.Target = flowsPrefix + agent
	}
	return create(false, wake)
}

func (q *Queues) countUnfinished() error {
	count, err := q.node.Store.Queues.CountUnfinished()
	q.unfinished.Store(count) // on an error, writes fail too
	return err
}

// A result is how a command ended. Refusal is an index into refusals plus 1, or 0 for any other error.
type result struct {
	Error   string `json:"error,omitempty"`
	Refusal int    `json:"refusal,omitempty"`
}

// Send implements runner.Dispatcher. It stores the command, and waits for its result.
func (q *Queues) Send(command runner.Command) error {
	s, id := q.node.Store, q.node.Store.Runs.NewID()
	r, err := s.Runs.Get(command.Run)
	switch {
	case err != nil:
		return err
	case r.Status.Ended():
		return errs.Refuse(errs.ErrConflict, "run %s has already ended as %s", r.ID, r.Status)
	case !q.node.isServed():
		return errNoNodes
	}
	command.Key = cmp.Or(command.Key, run.Key("command", id)) // so that a retry does not apply it twice
	if err := s.Queues.AddCommand(id, store.QueueOf(r), command); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(q.node.ctx, q.node.term+10*time.Second) // long enough for a takeover
	defer cancel()
	outcome := result{Error: errNoResult.Error()}
	s.Events.WaitUntil(ctx, id, func() bool {
		var stored result
		found := s.Queues.ReadResult(id, &stored) == nil
		if found {
			outcome = stored
		}
		return found
	})
	switch {
	case outcome.Refusal > 0 && outcome.Refusal <= len(refusals):
		return errs.Refuse(refusals[outcome.Refusal-1], "%s", outcome.Error)
	case outcome.Error != "":
		return errors.New(outcome.Error)
	}
	return nil
}

// Queue implements runner.Dispatcher.
func (q *Queues) Queue(conversation string) (ids []string, err error) {
	runs, err := q.node.Store.Queues.Runs(conversation)
	for _, r := range runs {
		if r.BlocksQueue() {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}

// Release implements runner.Dispatcher.
func (q *Queues) Release(conversation string) {
	_ = q.node.Store.Apply(store.Change{Kind: store.ConversationReleased, ID: conversation}) // otherwise its sessions expire
}

// Idle implements runner.Dispatcher.
func (q *Queues) Idle(queue string) { q.wake(queue, false) }

func (q *Queues) onChanges(changes []store.Change) {
	for _, c := range changes {
		switch c.Kind {
		case store.QueueWoken:
			q.wake(c.ID, true)
		case store.ConversationReleased:
			q.Runner.ReleaseLocal(c.ID)
		}
	}
}

// find returns the queue with this key, or nil if this node does not hold it.
func (q *Queues) find(key string) *heldQueue {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.held[key]
}

func (q *Queues) wake(key string, reread bool) {
	if h := q.find(key); h != nil {
		h.wake(reread)
	}
}

func (q *Queues) wakeAll(reread bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, h := range q.held {
		h.wake(reread)
	}
}

// count returns how many queues this node holds: all, or those from one DBOS queue.
func (q *Queues) count(target string) (n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, h := range q.held {
		if target == "" || h.target == target {
			n++
		}
	}
	return n
}

// close releases the queues that it can, and reports whether any is left.
func (q *Queues) close() (keepsWork bool) {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.wakeAll(false)
	q.workers.Wait()
	return q.count("") > 0
}
