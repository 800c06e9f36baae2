package cluster

import "errand/internal/core/run"

// A runEnded signal tells the other nodes that a run has ended.
type runEnded struct {
	ID       string            `json:"id"`
	Status   run.Status        `json:"status"`
	Schedule *run.ScheduleInfo `json:"schedule,omitempty"`
}

// BroadcastRunEnds returns a function that announces the end of a run to all nodes. Each node then calls
// handle with a run that has only its ID, Status and Origin.Schedule.
func (n *Node) BroadcastRunEnds(handle func(run.Run)) func(run.Run) {
	signals := newTopic(n.bus, "ended", func(e runEnded) {
		r := run.Run{ID: e.ID, Origin: run.Origin{Schedule: e.Schedule}}
		r.Status = e.Status
		handle(r)
	})
	return func(r run.Run) { signals.publish(runEnded{r.ID, r.Status, r.Origin.Schedule}) }
}
