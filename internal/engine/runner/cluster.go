package runner

import (
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// Cluster is the set of nodes that share a database. One node at a time executes the runs of a queue. So a
// Runner in a cluster only stores submitted runs, and the cluster calls Resume on the chosen node.
type Cluster interface {
	// Submit stores a new run and assigns it to a node, preferably a node that has the agent.
	Submit(key string, change run.Change, agent string, txOps []store.TxOp) (id string, err error)
	// CountUnfinished returns the approximate number of unfinished runs.
	CountUnfinished() int
	// Queue and Release work like the Runner's methods, across all nodes.
	Queue(conversation string) ([]string, error)
	Release(conversation string)
	// Send calls Apply on the node that executes the run.
	Send(Command) error
	// Notify reports that a run in the queue has ended or needs another node's agent. It must not block.
	Notify(queue string)
}

func (r *Runner) submitToCluster(request Request, state *run.State) (id string, err error) {
	cluster := r.deps.Cluster
	if cluster.CountUnfinished() >= MaxUnfinished {
		return "", errTooManyRuns
	}
	if state.Run.BlocksQueue() {
		if ahead, err := cluster.Queue(request.Origin.Conversation); err != nil {
			return "", err
		} else if len(ahead) >= MaxQueued {
			return "", ErrQueueFull
		}
	}
	change, _ := state.Unsaved()
	id, err = cluster.Submit(request.Key, change, firstAgent(state.Run, request.Flow), request.TxOps)
	for i := 0; err == nil && id == state.Run.ID && i < len(change.Messages); i++ {
		r.deps.Outbox.Post(change.Messages[i])
	}
	return id, err
}

func firstAgent(r run.Run, f *flow.Flow) string {
	if f != nil {
		for step := range f.Walk {
			if turn, ok := step.Action.(*flow.Agent); ok {
				return turn.Name
			}
		}
	}
	return r.Agent
}

// NeededAgents lists the agents that the given runs wait for and that only other nodes have.
func (r *Runner) NeededAgents(ids []string) (agents []string) {
	for _, j := range r.jobsOf(ids) {
		j.mu.Lock()
		if j.remoteAgent != "" && !j.closed {
			agents = append(agents, j.remoteAgent)
		}
		j.mu.Unlock()
	}
	return agents
}

// Handoff gives up the given runs, so that another node can resume them. It does nothing and returns false if
// any of them has a running task or an unsaved change.
func (r *Runner) Handoff(ids []string) bool {
	jobs := r.jobsOf(ids)
	for _, j := range jobs {
		j.mu.Lock()
		defer j.mu.Unlock()
		if len(j.tickets) > 0 || j.storeFailed {
			return false
		}
	}
	for _, j := range jobs {
		if !j.closed {
			j.close()
		}
	}
	return true
}

func (r *Runner) jobsOf(ids []string) (jobs []*job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if j := r.jobs[id]; j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs
}
