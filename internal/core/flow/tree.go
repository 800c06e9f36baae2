package flow

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Walk yields each step of the flow in the order of its file, a step before those that it holds
// and finally steps after the others. It does not enter sub-flows.
func (f *Flow) Walk(yield func(*Step) bool) {
	_ = walk(f.Steps, yield) && walk(f.Finally, yield)
}

func walk(steps []*Step, yield func(*Step) bool) bool {
	for _, step := range steps {
		if !yield(step) {
			return false
		}
		for _, inner := range lists(step.Action) {
			if !walk(inner, yield) {
				return false
			}
		}
	}
	return true
}

// lists returns the lists of steps that an action holds.
func lists(action Action) (all [][]*Step) {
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

// SplitRef splits NAME or NAME@VERSION. The version is zero where none is given.
func SplitRef(ref string) (name string, version int, err error) {
	name, number, pinned := strings.Cut(ref, "@")
	if err := checkName(name); err != nil {
		return "", 0, err
	}
	if pinned {
		if version, err = strconv.Atoi(number); err != nil || version < 1 || number[0] == '+' {
			return "", 0, fmt.Errorf("%q is not a version; write a number from 1, as in %s@1", clip(number, 40), name)
		}
	}
	return name, version, nil
}

// checkName refuses what cannot name a flow.
func checkName(name string) error {
	odd := func(r rune) bool {
		return r != '-' && r != '_' && !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Lm, unicode.Mn, unicode.Mc, unicode.Nd)
	}
	switch {
	case name == "":
		return errors.New("a flow's name cannot be empty")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("a flow's name has at most %d characters", MaxNameLength)
	case strings.ContainsFunc(name, odd) || name[0] == '-':
		return fmt.Errorf("%q cannot name a flow; use lower-case letters, digits, - and _, with no - at the start", name)
	}
	return nil
}
