package runner

import (
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// Cluster are the nodes that share a ledger. One of them at a time drives the runs of a line, so a Runner
// that has Peers only stores what it is submitted, and is told what to Resume.
type Cluster interface {
	// Submit is store.Create for a run that some node is then to take up, at best one that has the agent.
	Submit(key string, change run.Change, agent string, riders []store.TxOp) (id string, err error)
	// CountUnfinished is about how many runs are.
	CountUnfinished() int
	// Queue and Release are as the Runner's, for all nodes.
	Queue(conversation string) ([]string, error)
	Release(conversation string)
	// Send has the node that drives a run Obey.
	Send(Command) error
	// Notify says that a run of a line has ended, or that one is Wanted. It must not wait.
	Notify(line string)
}

func (r *Runner) place(request Request, state *run.State) (id string, err error) {
	peers := r.parts.Cluster
	if peers.CountUnfinished() >= MaxUnfinished {
		return "", errTooMany
	}
	if state.Run.BlocksQueue() {
		if ahead, err := peers.Queue(request.Origin.Conversation); err != nil {
			return "", err
		} else if len(ahead) >= MaxQueued {
			return "", ErrQueueFull
		}
	}
	change, _ := state.Unsaved()
	id, err = peers.Submit(request.Key, change, firstAgent(state.Run, request.Flow), request.TxOps)
	for i := 0; err == nil && id == state.Run.ID && i < len(change.Messages); i++ {
		r.parts.Outbox.Post(change.Messages[i])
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

// NeededAgents lists the agents that some runs wait for, and that only other nodes have.
func (r *Runner) NeededAgents(ids []string) (agents []string) {
	for _, j := range r.jobsOf(ids) {
		j.mu.Lock()
		if j.wants != "" && !j.retired {
			agents = append(agents, j.wants)
		}
		j.mu.Unlock()
	}
	return agents
}

// Handoff lets go of some runs, for another node to take up. It does nothing, and reports false, if one of
// them has work under way or a change that is not stored.
func (r *Runner) Handoff(ids []string) bool {
	jobs := r.jobsOf(ids)
	for _, j := range jobs {
		j.mu.Lock()
		defer j.mu.Unlock()
		if len(j.tickets) > 0 || j.stalled {
			return false
		}
	}
	for _, j := range jobs {
		if !j.retired {
			j.retire()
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
