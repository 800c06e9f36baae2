package runner

import (
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// Peers are the nodes that share a ledger. One of them at a time drives the runs of a line, so a Runner
// that has Peers only stores what it is submitted, and is told what to Resume.
type Peers interface {
	// Place is store.Create for a run that some node is then to take up, at best one that has the agent.
	Place(key string, change run.Change, agent string, riders []store.TxOp) (id string, err error)
	// Unfinished is about how many runs are.
	Unfinished() int
	// Line and Release are as the Runner's, for all nodes.
	Line(conversation string) ([]string, error)
	Release(conversation string)
	// Steer has the node that drives a run Obey.
	Steer(Steering) error
	// Stir says that a run of a line has ended, or that one is Wanted. It must not wait.
	Stir(line string)
}

func (r *Runner) place(request Request, state *run.State) (id string, err error) {
	peers := r.parts.Peers
	if peers.Unfinished() >= MaxUnfinished {
		return "", errTooMany
	}
	if state.Run.HoldsLine() {
		if ahead, err := peers.Line(request.Origin.Conversation); err != nil {
			return "", err
		} else if len(ahead) >= MaxInLine {
			return "", ErrLineFull
		}
	}
	change, _ := state.Unsaved()
	id, err = peers.Place(request.Key, change, firstAgent(state.Run, request.Flow), request.Riders)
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

// Wanted lists the agents that some runs wait for, and that only other nodes have.
func (r *Runner) Wanted(ids []string) (agents []string) {
	for _, j := range r.jobsOf(ids) {
		j.mu.Lock()
		if j.wants != "" && !j.retired {
			agents = append(agents, j.wants)
		}
		j.mu.Unlock()
	}
	return agents
}

// Yield lets go of some runs, for another node to take up. It does nothing, and reports false, if one of
// them has work under way or a change that is not stored.
func (r *Runner) Yield(ids []string) bool {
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
