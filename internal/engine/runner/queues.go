package runner

import (
	"slices"
	"sync"

	"errand/internal/core/run"
)

// queues keeps the runs of each conversation in order. After a restart the queues are rebuilt from the run
// ids, which sort by time of receipt.
type queues struct {
	mu             sync.Mutex
	byConversation map[string][]*queueEntry
}

// A queueEntry is a run or, if runID is empty, a pending ReleaseLocal call.
type queueEntry struct {
	conversation, runID string
	// wake is called when the entry reaches the front of its queue.
	wake func()
}

// join appends an entry to its queue. It returns the number of runs ahead, and whether the entry is first.
func (q *queues) join(entry *queueEntry) (runs int, first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queue := q.byConversation[entry.conversation]
	q.byConversation[entry.conversation] = append(queue, entry)
	return len(runIDs(queue)), len(queue) == 0
}

func runIDs(queue []*queueEntry) (ids []string) {
	for _, entry := range queue {
		if entry.runID != "" {
			ids = append(ids, entry.runID)
		}
	}
	return ids
}

func (q *queues) leave(entry *queueEntry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queue := q.byConversation[entry.conversation]
	i := slices.Index(queue, entry)
	if queue = slices.Delete(queue, i, i+1); len(queue) == 0 {
		delete(q.byConversation, entry.conversation)
		return
	}
	q.byConversation[entry.conversation] = queue
	if i == 0 {
		go queue[0].wake()
	}
}

// Queue returns the ids of the runs in a conversation's queue, starting with the active run.
func (r *Runner) Queue(conversation string) ([]string, error) {
	return r.deps.Dispatcher.Queue(conversation)
}

// Release makes every agent free its processes and other resources for a conversation. This happens after the
// runs that are already queued, and before any later run.
func (r *Runner) Release(conversation string) { r.deps.Dispatcher.Release(conversation) }

// ReleaseLocal is Release for this node's agents.
func (r *Runner) ReleaseLocal(conversation string) {
	release := &queueEntry{conversation: conversation}
	release.wake = func() {
		r.releaseAgents(conversation)
		r.spares.renew("") // One may have shared its process with the conversation.
		r.queues.leave(release)
	}
	if _, first := r.queues.join(release); first {
		go release.wake()
	}
}

func (r *Runner) releaseAgents(conversation string) {
	for name, a := range r.settings.Load().agents {
		a.Release(run.AgentKey(conversation, name))
	}
}

// joinQueue appends the run to its conversation's queue, unless it is already there or does not need to wait.
// It returns the number of runs ahead.
func (j *job) joinQueue(r *run.Run) (ahead int) {
	if j.queueEntry == nil && r.BlocksQueue() {
		j.queueEntry = &queueEntry{r.Origin.Conversation, j.id, j.wake}
		ahead, _ = j.runner.queues.join(j.queueEntry)
	}
	return ahead
}

// showQueued tells the chat that the run is queued, if other runs are ahead of it.
func (j *job) showQueued(ahead int) {
	j.queuedShown = ahead > 0 && j.state.Run.Started.IsZero()
	if j.queuedShown {
		j.deps.Outbox.Preview(j.id, "", j.state.Env.Phrases.Queued)
	}
}

// isFirstInQueue reports whether no other entry is ahead of the run.
func (j *job) isFirstInQueue() bool {
	if j.queueEntry == nil {
		return true
	}
	q := &j.runner.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.byConversation[j.queueEntry.conversation][0] == j.queueEntry
}

func (j *job) leaveQueue() {
	if j.queueEntry != nil {
		j.runner.queues.leave(j.queueEntry)
		j.queueEntry = nil
	}
}
