package flow

import "slices"

// Walk yields every step of the flow in file order. A step comes before the steps inside it, and finally steps
// come last. Walk does not enter sub-flows.
func (f *Flow) Walk(yield func(*Step) bool) {
	_ = walk(f.Steps, yield) && walk(f.Finally, yield)
}

func walk(steps []*Step, yield func(*Step) bool) bool {
	for _, step := range steps {
		if !yield(step) {
			return false
		}
		for _, inner := range childLists(step.Action) {
			if !walk(inner, yield) {
				return false
			}
		}
	}
	return true
}

// childLists returns the lists of steps inside an action.
func childLists(action Action) (all [][]*Step) {
	switch action := action.(type) {
	case *Branch:
		for _, route := range action.Routes {
			all = append(all, route.Steps)
		}
	case *Parallel:
		for _, lane := range action.Lanes {
			all = append(all, lane.Steps)
		}
	case *For:
		all = append(all, action.Steps, action.Finally)
	case *Until:
		all = append(all, action.Steps)
	}
	return all
}

// minSteps returns the fewest steps and loop passes that a run starts if the given steps succeed. To avoid an
// overflow, it counts only to just above MaxStepLimit.
func minSteps(steps []*Step) (total int) {
	for _, step := range steps {
		mayEnd := !walk([]*Step{step}, func(inner *Step) bool { return inner.Kind != "end" })
		if mayEnd { // The rest of this step, and the steps after it, may never start.
			return total + 1
		}
		total = min(total+1+minInnerSteps(step.Action), MaxStepLimit+1)
	}
	return total
}

func minInnerSteps(action Action) int {
	switch action := action.(type) {
	case *For:
		if action.Items != nil {
			items, _ := action.Items.root.(listTerm) // A computed list may be empty.
			return len(items) * action.MinPassSteps
		}
	case *Until:
		return 1 + minSteps(action.Steps)
	case *Use:
		if action.Flow != nil {
			return action.Flow.minSteps
		}
	case *Branch, *Parallel:
		var counts []int
		total := 0
		for _, steps := range childLists(action) {
			counts = append(counts, minSteps(steps))
			total += counts[len(counts)-1]
		}
		if parallel, ok := action.(*Parallel); ok && !parallel.Any || counts == nil {
			return total
		}
		return slices.Min(counts)
	}
	return 0
}
