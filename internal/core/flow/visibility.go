package flow

import "fmt"

// An exprContext identifies the step and the key that contain an expression.
type exprContext struct {
	step *Step // Nil for the flow's output.
	role exprRole
}

// An exprRole identifies the keys whose expressions have special rules about what they may read.
type exprRole int

const (
	inOtherKey exprRole = iota
	inEnv
	inIf
	inUntil
)

// enclosingStep returns the innermost step whose body is running when the expression is evaluated, or nil.
func (c exprContext) enclosingStep() *Step {
	if c.step == nil || c.role == inUntil {
		return c.step
	}
	return c.step.Parent
}

// whyHidden returns the reason why an expression cannot read steps.TARGET, or "" if it can.
func (p *parser) whyHidden(target *Step, from exprContext) string {
	if from.step == target {
		return "a step cannot read its own result"
	}
	if Encloses(target, from.step) {
		return "it holds this step, so it has not ended yet"
	}
	fromAncestor, targetAncestor := siblingAncestors(from.step, target)
	for above := target.Parent; above != targetAncestor.Parent; above = above.Parent {
		if above.Kind == "for" {
			return fmt.Sprintf("it is inside the for step %q, and visible only within its pass; read steps.%[1]s.output, which lists the passes", above.ID)
		}
	}
	const later = "it has not run by then"
	switch {
	case from.step == nil:
		if p.stepNodes[targetAncestor].finally {
			return "finally steps run after the output is computed"
		}
	case fromAncestor == nil:
		if from.role != inUntil {
			return later
		}
	case fromAncestor.Slot != targetAncestor.Slot:
		if fromAncestor.Parent.Kind == "parallel" {
			return "it is in another lane, and lanes cannot see each other"
		}
		return "it is on another route of the same branch"
	case p.stepNodes[fromAncestor].finally != p.stepNodes[targetAncestor].finally:
		if p.stepNodes[targetAncestor].finally {
			return later
		}
	case targetAncestor.Index > fromAncestor.Index:
		if loop := NearestLoop(target.Parent); loop != nil && Encloses(loop, from.step) && !isConcurrentLoop(loop) {
			return later + "; for the pass before, read previous." + target.ID
		}
		return later
	}
	return ""
}

// whyPreviousIsHidden returns the reason why an expression cannot read previous.TARGET, or "" if it can.
func whyPreviousIsHidden(target *Step, from exprContext) string {
	if NearestLoop(from.enclosingStep()) == nil {
		return "previous exists only inside a for or until step"
	}
	for loop := NearestLoop(target.Parent); loop != nil; loop = NearestLoop(loop.Parent) {
		if Encloses(loop, from.enclosingStep()) {
			if isConcurrentLoop(loop) {
				return fmt.Sprintf("the passes of %q run at the same time; remove its concurrency", loop.ID)
			}
			return ""
		}
		if loop.Kind == "for" {
			break
		}
	}
	return "it is not in the body of a loop around this step"
}

// siblingAncestors returns the ancestors of a and b that have the same parent. A step counts as its own ancestor.
// If a contains b, the first result is nil. A nil a means the whole flow. Step b must not contain a.
func siblingAncestors(a, b *Step) (*Step, *Step) {
	if Encloses(a, b) {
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

// Encloses reports whether outer is inner or contains it. A nil outer means the whole flow.
func Encloses(outer, inner *Step) bool {
	for inner != nil && inner != outer {
		inner = inner.Parent
	}
	return inner == outer
}

// NearestLoop returns step if it is a loop, or else the nearest loop that contains it, or else nil.
func NearestLoop(step *Step) *Step {
	for step != nil && !step.IsLoop() {
		step = step.Parent
	}
	return step
}

// IsLoop reports whether the step is a for or an until step.
func (s *Step) IsLoop() bool { return s.Kind == "for" || s.Kind == "until" }

func isConcurrentLoop(step *Step) bool {
	loop, ok := step.Action.(*For)
	return ok && loop.Concurrency > 1
}
