package runner

import "time"

// Waiting says what the unfinished runs of a queue wait for.
type Waiting struct {
	// Runs is how many there are.
	Runs int
	// Due is when the first of them must be resumed, or the zero time.
	Due time.Time
	// Agent, if set, is an agent that only other nodes have, and that a Step of Run needs.
	Agent, Run, Step string
}

// Unload gives up the runs of one queue, given in their order, so that they cost nothing until Resume is
// called here or on another node. It does nothing and returns false if any of them is at work.
func (r *Runner) Unload(ids []string) (w Waiting, unloaded bool) {
	var jobs []*job
	var isBlocked bool
	for _, id := range ids {
		r.mu.Lock()
		j := r.jobs[id]
		r.mu.Unlock()
		if j == nil {
			continue
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.closed {
			continue
		}
		if j.state == nil || j.storeFailed || j.handedOver || len(j.running) > 0 {
			return w, false
		}
		due := j.nextDue()
		switch {
		case r.draining.Load():
			due = time.Now()
		case !j.recheckAt.IsZero(): // a new config may end this wait at any moment
			return w, false
		case j.remoteStep.Agent != "":
			w.Agent, w.Run, w.Step = j.remoteStep.Agent, j.id, j.remoteStep.Path
		case len(j.state.Ready()) > 0 && (!isBlocked || j.queueEntry == nil):
			return w, false
		}
		if len(j.tickets) > 0 && !r.draining.Load() {
			return w, false
		}
		jobs, w.Due, isBlocked = append(jobs, j), earlier(w.Due, due), isBlocked || j.queueEntry != nil
	}
	for _, j := range jobs {
		j.sessions = nil // they stay open for the run's return, until they expire
		j.close()
	}
	w.Runs = len(jobs)
	return w, true
}
