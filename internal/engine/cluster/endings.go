package cluster

import "errand/internal/core/run"

// An ending is what other nodes need to know of a run that has ended.
type ending struct {
	ID       string            `json:"id"`
	Status   run.Status        `json:"status"`
	Schedule *run.ScheduleInfo `json:"schedule,omitempty"`
}

// BroadcastRunEnds has hear told, on every node, of each run that is given to the function that it returns. The
// run has only its ID, its Status and its origin's Schedule.
func (n *Node) BroadcastRunEnds(hear func(run.Run)) func(run.Run) {
	endings := newTopic(n.bus, "ended", func(e ending) {
		r := run.Run{ID: e.ID, Origin: run.Origin{Schedule: e.Schedule}}
		r.Status = e.Status
		hear(r)
	})
	return func(r run.Run) { endings.tell(ending{r.ID, r.Status, r.Origin.Schedule}) }
}
