package flow

import "fmt"

// A site is where an expression stands.
type site struct {
	step *Step // nil for the flow's output
	role role
}

// A role is what a step uses an expression for, where that changes what it may read.
type role int

const (
	ordinary role = iota
	inEnv
	inIf
	inUntil
)

// holder returns the innermost step that is under way around the site, or nil.
func (s site) holder() *Step {
	if s.step == nil || s.role == inUntil {
		return s.step
	}
	return s.step.Parent
}

// hidden says why target's result cannot be read from a site, or is empty if it can.
func (p *parser) hidden(target *Step, from site) string {
	if from.step == target {
		return "a step cannot read its own result"
	}
	if encloses(target, from.step) {
		return "it holds this step, so it has not ended yet"
	}
	mine, theirs := diverge(from.step, target)
	for above := target.Parent; above != theirs.Parent; above = above.Parent {
		if _, ok := above.Action.(*For); ok {
			return fmt.Sprintf("it is inside the for step %q, and visible only within its pass; read steps.%[1]s.output, which lists the passes", above.ID)
		}
	}
	const later = "it has not run by then"
	switch {
	case from.step == nil:
		if p.written[theirs].finally {
			return "finally steps run after the output is computed"
		}
	case mine == nil:
		if from.role != inUntil {
			return later
		}
	case mine.Slot != theirs.Slot:
		if _, ok := mine.Parent.Action.(*Parallel); ok {
			return "it is in another lane, and lanes cannot see each other"
		}
		return "it is on another route of the same branch"
	case p.written[mine].finally != p.written[theirs].finally:
		if p.written[theirs].finally {
			return later
		}
	case theirs.Index > mine.Index:
		if loop := loopAround(target.Parent); loop != nil && encloses(loop, from.step) && !concurrent(loop) {
			return later + "; for the pass before, read previous." + target.ID
		}
		return later
	}
	return ""
}

// hiddenBefore is like hidden, for target's result in the pass before.
func hiddenBefore(target *Step, from site) string {
	if loopAround(from.holder()) == nil {
		return "previous exists only inside a for or until step"
	}
	for loop := loopAround(target.Parent); loop != nil; loop = loopAround(loop.Parent) {
		if encloses(loop, from.holder()) {
			if concurrent(loop) {
				return fmt.Sprintf("the passes of %q run at the same time; remove its concurrency", loop.ID)
			}
			return ""
		}
		if _, ok := loop.Action.(*For); ok {
			break
		}
	}
	return "it is not in the body of a loop around this step"
}

// diverge returns the two steps with one parent that are, or hold, a and b. The first is nil where
// a holds b. A nil a stands for the flow; b must not hold a.
func diverge(a, b *Step) (*Step, *Step) {
	if encloses(a, b) {
		for b.Parent != a {
			b = b.Parent
		}
		return nil, b
	}
	for depthA, depthB := depth(a), depth(b); a.Parent != b.Parent; {
		if depthA >= depthB {
			a, depthA = a.Parent, depthA-1
		} else {
			b, depthB = b.Parent, depthB-1
		}
	}
	return a, b
}

func depth(step *Step) (n int) {
	for ; step != nil; step = step.Parent {
		n++
	}
	return n
}

// encloses reports whether outer is inner or holds it. Nil, the flow, holds everything.
func encloses(outer, inner *Step) bool {
	for inner != nil && inner != outer {
		inner = inner.Parent
	}
	return inner == outer
}

// loopAround returns step if it is a loop, or else the nearest loop that holds it, or nil.
func loopAround(step *Step) *Step {
	for ; step != nil; step = step.Parent {
		switch step.Action.(type) {
		case *For, *Until:
			return step
		}
	}
	return nil
}

func concurrent(step *Step) bool {
	loop, ok := step.Action.(*For)
	return ok && loop.Concurrency > 1
}
