package run

import (
	"cmp"
	"fmt"

	"errand/internal/core/trace"
)

// failOrRetry schedules the next retry of a failed step, or ends the step if no retry is allowed.
func (s *State) failOrRetry(n *node, f Finish) {
	p := &n.Progress
	again := p.Failures < n.def.Retry
	if again && (f.CutOff || p.Resume) && !n.repeatable(f.Repeatable) {
		again = false
		f.Error += " (not retried, since what it had done is unknown; repeatable: true allows that)"
	}
	if !again {
		s.end(n, Outcome{Status: Failed, Output: f.Output, Error: f.Error})
		return
	}
	wait := min(n.def.Backoff<<min(p.Failures, 16), max(maxBackoff, n.def.Backoff))
	p.Failures++
	n.Status = Retrying
	n.resetAttempts()
	s.setDue(n, s.now.Add(wait))
	s.record(trace.StepRetrying, n.Path, trace.Detail{
		Error: f.Error, Text: fmt.Sprintf("retry %d of %d in %s", p.Failures, n.def.Retry, wait),
	})
}

func (n *node) resetAttempts() {
	p := &n.Progress
	p.Attempts, p.FalseStarts, p.Session, p.Handle, p.Resume = 0, 0, "", "", false
}

// repeatable returns the step's repeatable setting, or the agent's setting if the step has none.
func (n *node) repeatable(byAgent bool) bool { return *cmp.Or(n.def.Repeatable, &byAgent) }
