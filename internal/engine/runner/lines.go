package runner

import (
	"slices"
	"sync"

	"errand/internal/core/run"
)

// queues keeps the runs of each conversation in order. After a restart the queues are rebuilt from the run
// ids, which sort by time of receipt.
type lines struct {
	mu             sync.Mutex
	byConversation map[string][]*place
}

// A queueEntry is a run or, if runID is empty, a pending ReleaseLocal call.
type place struct {
	conversation, runID string
	// wake is called when the entry reaches the front of its queue.
	wake func()
}

// join appends an entry to its queue. It returns the number of runs ahead, and whether the entry is first.
func (l *lines) join(p *place) (runs int, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := l.byConversation[p.conversation]
	l.byConversation[p.conversation] = append(line, p)
	return len(runsOf(line)), len(line) == 0
}

func runsOf(line []*place) (ids []string) {
	for _, p := range line {
		if p.runID != "" {
			ids = append(ids, p.runID)
		}
	}
	return ids
}

func (l *lines) leave(p *place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := l.byConversation[p.conversation]
	i := slices.Index(line, p)
	if line = slices.Delete(line, i, i+1); len(line) == 0 {
		delete(l.byConversation, p.conversation)
		return
	}
	l.byConversation[p.conversation] = line
	if i == 0 {
		go line[0].wake()
	}
}

// Queue returns the ids of the runs in a conversation's queue, starting with the active run.
func (r *Runner) Queue(conversation string) ([]string, error) {
	if r.parts.Cluster != nil {
		return r.parts.Cluster.Queue(conversation)
	}
	r.lines.mu.Lock()
	defer r.lines.mu.Unlock()
	return runsOf(r.lines.byConversation[conversation]), nil
}

// Release makes every agent free its processes and other resources for a conversation. This happens after the
// runs that are already queued, and before any later run.
func (r *Runner) Release(conversation string) {
	if r.parts.Cluster != nil {
		r.parts.Cluster.Release(conversation)
	} else {
		r.ReleaseLocal(conversation)
	}
}

// ReleaseLocal is Release for this node's agents.
func (r *Runner) ReleaseLocal(conversation string) {
	chore := &place{conversation: conversation}
	chore.wake = func() {
		for name, a := range r.setup.Load().agents {
			a.Release(run.AgentKey(conversation, name))
		}
		r.lines.leave(chore)
	}
	if _, first := r.lines.join(chore); first {
		go chore.wake()
	}
}

// joinQueue appends the run to its conversation's queue, unless it is already there or does not need to wait.
// It returns the number of runs ahead.
func (j *job) queueUp(r *run.Run) (ahead int) {
	if j.place == nil && r.BlocksQueue() {
		j.place = &place{r.Origin.Conversation, j.id, j.wake}
		ahead, _ = j.runner.lines.join(j.place)
	}
	return ahead
}

// showQueued tells the chat that the run is queued, if other runs are ahead of it.
func (j *job) signpost(ahead int) {
	j.signposted = ahead > 0 && j.state.Run.Started.IsZero()
	if j.signposted {
		j.parts.Outbox.Preview(j.id, "", j.state.Env.Phrases.Queued)
	}
}

// isFirstInQueue reports whether no other entry is ahead of the run.
func (j *job) atFront() bool {
	if j.place == nil {
		return true
	}
	l := &j.runner.lines
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byConversation[j.place.conversation][0] == j.place
}

func (j *job) leaveLine() {
	if j.place != nil {
		j.runner.lines.leave(j.place)
		j.place = nil
	}
}
