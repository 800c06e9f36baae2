package flow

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
