package run

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// Limits on what a run may produce.
const (
	// MaxOutput is the maximum size of an agent's answer or a command's output, in bytes.
	MaxOutput = 4 << 20
	// maxValue limits one step's output. It leaves room for JSON escapes and for lists of answers.
	maxValue     = 32 << 20
	maxRunOutput = 512 << 20
	// finallyAllowance is how many finally steps may run beyond the run's step limit.
	finallyAllowance = 1000
)

// advance moves a block or a control step forward as far as its children allow.
func (s *State) advance(n *node) {
	switch {
	case n.Status.Ended():
	case n.Kind == Block:
		if n.activeChildren == 0 {
			s.advanceBlock(n)
		}
	case n.Progress.PendingOutcome != nil:
		if n.activeChildren == 0 && !n.Progress.InFlight {
			s.end(n, *n.Progress.PendingOutcome)
		}
	default:
		s.advanceControl(n)
	}
}

// advanceBlock starts the block's next body step or finally step, or ends the block if none is left.
func (s *State) advanceBlock(b *node) {
	p, last := &b.Progress, b.lastChild()
	if !p.InFinally {
		switch {
		case p.PendingOutcome != nil:
		case last != nil && last.stopsBlock():
			p.PendingOutcome = last.blockOutcome()
		case len(b.children) < len(b.body):
			s.beginStep(b, b.body[len(b.children)])
			return
		default:
			p.PendingOutcome = new(s.blockResult(b))
		}
		p.InFinally, p.BodyLen = true, len(b.children)
		s.markDirty(b)
	} else if len(b.children) > p.BodyLen && last.stopsBlock() && p.PendingOutcome.Status == Succeeded {
		p.PendingOutcome = last.blockOutcome()
		s.markDirty(b)
	}
	if done := len(b.children) - p.BodyLen; done < len(b.finally) && !s.Run.Metadata.SkipFinally && s.stepCount < s.stepLimit()+finallyAllowance {
		s.beginStep(b, b.finally[done])
		return
	}
	s.end(b, *p.PendingOutcome)
}

// stopsBlock reports whether this ended step makes its block skip the remaining steps.
func (n *node) stopsBlock() bool {
	return n.Status == Cancelled || n.Status == Failed && !n.def.ContinueOnError
}

// blockOutcome returns the outcome of the block that this step stopped. Its error names the innermost step.
func (n *node) blockOutcome() *Outcome {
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
	if last := b.lastChild(); last != nil {
		output = last.Output
	}
	if b != b.frame.root {
		return Outcome{Status: Succeeded, Output: output}
	}
	if f := b.frame.flow; f.Output != nil {
		return checkOutput(f, s.compute(b, f.Output))
	}
	return checkOutput(b.frame.flow, Outcome{Status: Succeeded, Output: output})
}

// checkOutput returns result, or a failure if it does not fit the flow's outputs schema.
func checkOutput(f *flow.Flow, result Outcome) Outcome {
	if f.Outputs == nil || result.Status != Succeeded {
		return result
	}
	if err := f.Outputs.Check(new(lazyJSON).decode(result.Output)); err != nil {
		return failure("the result of %s does not fit its outputs: %v", f.Name, err)
	}
	return result
}

// beginStep adds a step to block b. A control step opens its blocks at once, and any other step is queued.
func (s *State) beginStep(b *node, def *flow.Step) {
	if !s.mayStart(b) {
		return
	}
	n := s.addNode(Step{Path: b.prefix + def.ID, Kind: def.Kind}, b)
	n.def = def
	if !isControl(def) {
		s.enqueue(n)
		return
	}
	s.markRunning(n, trace.Detail{})
	s.armTimeout(n)
	if err := s.openControl(n); err != nil {
		s.end(n, failure("%v", err))
	}
}

// openBlock starts the step's block with the given index.
func (s *State) openBlock(n *node, slot int) {
	b := s.addNode(Step{Path: n.blockPath(slot), Kind: Block, Started: s.now, Progress: Progress{Slot: slot}}, n)
	b.Status = Running
	b.bindBody()
	s.markDirty(b)
	s.worklist = append(s.worklist, b)
}

func (s *State) stepLimit() int { return s.root.frame.flow.Limits.Steps }

// mayStart reports whether n may have one more child, and stops the run if not.
func (s *State) mayStart(n *node) bool {
	return s.stepCount < s.stepLimit() ||
		s.mayExceedStepLimit(n, 1, failure("the run has started %d steps, which is its limit; raise limits.steps if it needs more", s.stepLimit()))
}

// mayStartLoop reports whether all passes of a for step can fit within the limit on steps, and stops the run if not.
func (s *State) mayStartLoop(n *node, loop *flow.For) bool {
	needed, left := len(n.items())*loop.MinPassSteps, max(s.stepLimit()-s.stepCount, 0)
	return needed <= left || s.mayExceedStepLimit(n, needed, failure(
		"step %s needs at least %d steps and passes for its %d items, and the run has %d left of its limit of %d; raise limits.steps, or use fewer items",
		n.Path, needed, len(n.items()), left, s.stepLimit()))
}

// mayExceedStepLimit reports whether n is inside finally steps whose allowance covers the needed steps. If not, it
// stops those finally steps, or the whole run, with tooMany.
func (s *State) mayExceedStepLimit(n *node, needed int, tooMany Outcome) bool {
	for b := n; b != nil; b = b.parent {
		if b.Progress.InFinally {
			if s.stepCount+needed <= s.stepLimit()+finallyAllowance {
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
	s.markDirty(n)
}

func (s *State) markRunning(n *node, detail trace.Detail) {
	n.Status, detail.Kind = Running, n.Kind
	if n.Started.IsZero() {
		n.Started = s.now
	}
	s.markDirty(n)
	s.record(trace.StepStarted, n.Path, detail)
}

// end sets the outcome of a step or a block, and lets its parent advance.
func (s *State) end(n *node, outcome Outcome) {
	s.outputBytes += len(outcome.Output)
	if len(outcome.Output) > maxValue {
		outcome = failure("the output is over the limit of %d MiB; keep large data in files", maxValue>>20)
	} else if s.outputBytes > maxRunOutput && len(outcome.Output) > 0 {
		outcome = failure("the run's outputs are over the limit of %d MiB in all; keep large data in files", maxRunOutput>>20)
	}
	n.Outcome, n.Ended = outcome, s.now
	n.Progress.PendingOutcome, n.Progress.Args = nil, nil
	s.setDue(n, time.Time{})
	s.closeStepQuestions(n)
	delete(s.leaves, n)
	if s.ownsCheckout(n) {
		s.change.EndedCheckouts = append(s.change.EndedCheckouts, s.checkoutOf(n))
	}
	ended := trace.Detail{Status: string(n.Status), Error: n.Error}

	if n == s.root {
		s.Run.Outcome, s.Run.Ended = outcome, s.now
		s.record(trace.RunEnded, "", ended)
		s.postOutcome()
		return
	}
	if n.Kind != Block {
		s.record(trace.StepEnded, n.Path, ended)
	}
	n.parent.activeChildren--
	s.worklist = append(s.worklist, n.parent)
	if n.Kind == Block && n.parent.Progress.PendingOutcome == nil {
		s.blockEnded(n.parent, n)
	}
}

// stop sets the pending outcome of n, unless it has one, and cancels its children except finally steps. n
// ends when its children have ended.
func (s *State) stop(n *node, outcome Outcome) {
	if n.Progress.PendingOutcome == nil {
		n.Progress.PendingOutcome = &outcome
	}
	s.setDue(n, time.Time{})
	s.worklist = append(s.worklist, n)
	s.closeStepQuestions(n)
	if n.Status == Queued || n.Progress.InFlight {
		s.change.Aborts = append(s.change.Aborts, n.Path)
	}
	if n.Progress.InFinally && !s.Run.Metadata.SkipFinally {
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

// success returns a successful outcome with data as its output.
func success(data any) Outcome {
	output, err := flow.Encode(data)
	if err != nil {
		return failure("%v", err)
	}
	return Outcome{Status: Succeeded, Output: output}
}

// compute evaluates value in the scope of n, and returns the result as an outcome.
func (s *State) compute(n *node, value *flow.Value) Outcome {
	data, err := value.Eval(scope{s, n})
	if err != nil {
		return failure("%v", err)
	}
	return success(data)
}

// NextDue returns when the run next needs a Tick, or the zero time.
func (s *State) NextDue() (next time.Time) {
	consider := func(due time.Time) {
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	for n := range s.timed {
		consider(n.Progress.Due)
	}
	for _, q := range s.questions {
		consider(q.Expires)
	}
	return next
}

// armTimeout starts the timeout of a control step. The runner times commands and turns itself.
func (s *State) armTimeout(n *node) {
	if n.def != nil && n.def.Timeout > 0 && n.Progress.PendingOutcome == nil {
		s.setDue(n, s.now.Add(n.def.Timeout))
	}
}

// Tick triggers the retries, timeouts and question expiries that are due.
type Tick struct{}

func (Tick) apply(s *State) error {
	for _, n := range inCreationOrder(s.timed) {
		switch due := n.Progress.Due; {
		case due.IsZero() || due.After(s.now):
		case n.Status == Retrying:
			s.setDue(n, time.Time{})
			s.enqueue(n)
		default:
			s.stop(n, failure("timed out after %s", n.def.Timeout))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.questions)) {
		if q := s.questions[id]; q != nil && !q.Expires.After(s.now) {
			s.expireQuestion(q)
		}
	}
	return nil
}
