package run

import (
	"encoding/json"
	"fmt"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// Limits on what a run may produce.
const (
	// MaxOutput is the most that an agent or a command may answer, in bytes.
	MaxOutput = 4 << 20
	// maxValue also leaves room for the escapes in such an answer, and for lists of answers.
	maxValue     = 32 << 20
	maxRunOutput = 512 << 20
	// finallyAllowance is how far finally steps may go past a run's limit on steps.
	finallyAllowance = 1000
)

// advance moves a block, or a step that holds blocks, as far as its children let it.
func (s *State) advance(n *node) {
	switch {
	case n.Status.Ended():
	case n.Kind == Block:
		if n.open == 0 {
			s.advanceBlock(n)
		}
	case n.Progress.PendingOutcome != nil:
		if n.open == 0 && !n.Progress.InFlight {
			s.end(n, *n.Progress.PendingOutcome)
		}
	default:
		s.advanceControl(n)
	}
}

// advanceBlock runs the next step of the body, then each finally step, then ends.
func (s *State) advanceBlock(b *node) {
	p, last := &b.Progress, b.last()
	if !p.Closing {
		switch {
		case p.PendingOutcome != nil:
		case last != nil && last.halts():
			p.PendingOutcome = last.blame()
		case len(b.children) < len(b.body):
			s.begin(b, b.body[len(b.children)])
			return
		default:
			p.PendingOutcome = new(s.blockResult(b))
		}
		p.Closing, p.BodyLen = true, len(b.children)
		s.touch(b)
	} else if len(b.children) > p.BodyLen && last.halts() && p.PendingOutcome.Status == Succeeded {
		p.PendingOutcome = last.blame()
		s.touch(b)
	}
	if done := len(b.children) - p.BodyLen; done < len(b.finally) && !s.Run.Metadata.Forced && s.started < s.stepLimit()+finallyAllowance {
		s.begin(b, b.finally[done])
		return
	}
	s.end(b, *p.PendingOutcome)
}

// halts reports whether the steps after this one, which has ended, are left out.
func (n *node) halts() bool {
	return n.Status == Cancelled || n.Status == Failed && !n.def.ContinueOnError
}

// blame returns the outcome of a block that this step has halted. The error names the innermost
// step, once.
func (n *node) blame() *Outcome {
	if n.Status == Cancelled {
		return &Outcome{Status: Cancelled}
	}
	named := n.frame.flow.Name == "" // a turn has only one step
	for _, block := range n.children {
		named = named || block.Error == n.Error
	}
	if named {
		return &Outcome{Status: Failed, Error: n.Error}
	}
	return new(failure("step %s: %s", n.Path, n.Error))
}

func (s *State) blockResult(b *node) Outcome {
	var output json.RawMessage
	if last := b.last(); last != nil {
		output = last.Output
	}
	if b != b.frame.root {
		return Outcome{Status: Succeeded, Output: output}
	}
	if f := b.frame.flow; f.Output != nil {
		return checked(f, s.compute(b, f.Output))
	}
	return checked(b.frame.flow, Outcome{Status: Succeeded, Output: output})
}

// checked holds a flow's result to its contract.
func checked(f *flow.Flow, result Outcome) Outcome {
	if f.Outputs == nil || result.Status != Succeeded {
		return result
	}
	if err := f.Outputs.Check(new(lazy).of(result.Output)); err != nil {
		return failure("the result of %s does not fit its outputs: %v", f.Name, err)
	}
	return result
}

// begin starts a step in block b: one that holds blocks opens them, and any other is queued.
func (s *State) begin(b *node, def *flow.Step) {
	if !s.mayStart(b) {
		return
	}
	n := s.adopt(Step{Path: b.prefix + def.ID, Kind: def.Action.Kind()}, b)
	n.def = def
	if !isControl(def) {
		s.enqueue(n)
		return
	}
	s.start(n, trace.Detail{})
	s.armTimeout(n)
	if err := s.openControl(n); err != nil {
		s.end(n, failure("%v", err))
	}
}

// open starts one of a step's blocks.
func (s *State) open(n *node, slot int) {
	b := s.adopt(Step{Path: n.blockPath(slot), Kind: Block, Started: s.now, Progress: Progress{Slot: slot}}, n)
	b.Status = Running
	b.bind()
	s.touch(b)
	s.agenda = append(s.agenda, b)
}

func (s *State) stepLimit() int { return s.root.frame.flow.Limits.Steps }

// mayStart reports whether n may have one more child, and stops the run if not.
func (s *State) mayStart(n *node) bool {
	return s.started < s.stepLimit() ||
		s.mayExceedStepLimit(n, 1, failure("the run has started %d steps, which is its limit; raise limits.steps if it needs more", s.stepLimit()))
}

// mayStartLoop reports whether all passes of a for step can fit within the limit on steps, and stops the run if not.
func (s *State) mayStartLoop(n *node, loop *flow.For) bool {
	needed, left := len(n.items())*loop.MinPassSteps, max(s.stepLimit()-s.started, 0)
	return needed <= left || s.mayExceedStepLimit(n, needed, failure(
		"step %s needs at least %d steps and passes for its %d items, and the run has %d left of its limit of %d; raise limits.steps, or use fewer items",
		n.Path, needed, len(n.items()), left, s.stepLimit()))
}

// mayExceedStepLimit reports whether n is inside finally steps whose allowance covers the needed steps. If not, it
// stops those finally steps, or the whole run, with tooMany.
func (s *State) mayExceedStepLimit(n *node, needed int, tooMany Outcome) bool {
	for b := n; b != nil; b = b.parent {
		if b.Progress.Closing {
			if s.started+needed <= s.stepLimit()+finallyAllowance {
				return true
			}
			s.stop(n, tooMany)
			return false
		}
	}
	s.stop(s.root, tooMany)
	return false
}

func (s *State) enqueue(n *node) {
	n.Status = Queued
	s.leaves[n] = struct{}{}
	s.ready = append(s.ready, n)
	s.touch(n)
}

func (s *State) start(n *node, detail trace.Detail) {
	n.Status, detail.Kind = Running, n.Kind
	if n.Started.IsZero() {
		n.Started = s.now
	}
	s.touch(n)
	s.record(trace.StepStarted, n.Path, detail)
}

// end gives a step or a block its outcome, and lets its parent go on.
func (s *State) end(n *node, outcome Outcome) {
	if s.outputBytes += len(outcome.Output); len(outcome.Output) > maxValue {
		outcome = failure("the output is over the limit of %d MiB; keep large data in files", maxValue>>20)
	} else if s.outputBytes > maxRunOutput && len(outcome.Output) > 0 {
		outcome = failure("the run's outputs are over the limit of %d MiB in all; keep large data in files", maxRunOutput>>20)
	}
	n.Outcome, n.Ended = outcome, s.now
	n.Progress.PendingOutcome, n.Progress.Args = nil, nil
	s.setDue(n, time.Time{})
	s.withdraw(n)
	delete(s.leaves, n)
	ended := trace.Detail{Status: string(n.Status), Error: n.Error}

	if n == s.root {
		s.Run.Outcome, s.Run.Ended = outcome, s.now
		s.record(trace.RunEnded, "", ended)
		s.sayOutcome()
		return
	}
	if n.Kind != Block {
		s.record(trace.StepEnded, n.Path, ended)
	}
	n.parent.open--
	s.agenda = append(s.agenda, n.parent)
	if n.Kind == Block && n.parent.Progress.PendingOutcome == nil {
		s.blockEnded(n.parent, n)
	}
}

// stop settles how n will end, unless that is settled, and cancels all that it has started but
// finally steps. It ends when those have.
func (s *State) stop(n *node, verdict Outcome) {
	if n.Progress.PendingOutcome == nil {
		n.Progress.PendingOutcome = &verdict
	}
	s.setDue(n, time.Time{})
	s.agenda = append(s.agenda, n)
	s.withdraw(n)
	if n.Status == Queued || n.Progress.InFlight {
		s.change.Aborts = append(s.change.Aborts, n.Path)
	}
	if n.Progress.Closing && !s.Run.Metadata.Forced {
		return
	}
	for _, child := range n.children {
		if !child.Status.Ended() {
			s.stop(child, Outcome{Status: Cancelled})
		}
	}
}

func failure(format string, args ...any) Outcome {
	return Outcome{Status: Failed, Error: fmt.Sprintf(format, args...)}
}

// success returns the outcome that has data as its output.
func success(data any) Outcome {
	output, err := flow.Encode(data)
	if err != nil {
		return failure("%v", err)
	}
	return Outcome{Status: Succeeded, Output: output}
}

// compute returns the outcome that has value, as n sees it, as its output.
func (s *State) compute(n *node, value *flow.Value) Outcome {
	data, err := value.Eval(scope{s, n})
	if err != nil {
		return failure("%v", err)
	}
	return success(data)
}
