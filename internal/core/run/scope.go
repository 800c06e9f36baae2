package run

import (
	"encoding/json"
	"fmt"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/text/redact"
)

// A scope is the run's data as the expressions of one step or block see it. The cost of a lookup depends on
// the flow's depth, not on the run's size.
type scope struct {
	state *State
	from  *node
}

// Variable implements flow.Scope.
func (v scope) Variable(name string) any {
	switch name {
	case "input":
		return v.from.frame.input
	case "resources":
		bound := map[string]any{}
		for resource := range v.from.frame.flow.Resources {
			bound[resource] = v.state.Env.Resources[resource]
		}
		return bound
	}
	for pass := range v.passes {
		if name == "index" {
			return pass.Progress.Slot
		}
		if loop, ok := pass.parent.def.Action.(*flow.For); ok && loop.As == name {
			return pass.parent.items()[pass.Progress.Slot]
		}
	}
	if name == "files" && v.from.frame.root == v.state.root {
		return v.state.fileValues("")
	} else if name == "files" { // A sub-flow gets files through its input.
		return []any{}
	}
	return nil
}

// Step implements flow.Scope.
func (v scope) Step(id string) any {
	return v.state.stepFields(v.from.frame.flow.ByID[id], v.find)
}

// Previous implements flow.Scope.
func (v scope) Previous(id string) any {
	def := v.from.frame.flow.ByID[id]
	for before := range v.earlierPasses(def) {
		return v.state.stepFields(def, before.find)
	}
	return nil
}

// passes yields the loop passes that enclose the step within its own flow, innermost first.
func (v scope) passes(yield func(*node) bool) {
	for n := v.from; n != v.from.frame.root; n = n.parent {
		if n.Kind == Block && n.parent.def.IsLoop() && !yield(n) {
			return
		}
	}
}

// earlierPasses yields the earlier passes, latest first, of the innermost enclosing loop that also contains def.
func (v scope) earlierPasses(def *flow.Step) func(yield func(scope) bool) {
	return func(yield func(scope) bool) {
		for pass := range v.passes {
			if !flow.Encloses(pass.parent.def, def.Parent) {
				continue
			}
			for slot := pass.Progress.Slot - 1; slot >= 0; slot-- {
				if !yield(scope{v.state, pass.parent.children[slot]}) {
					break
				}
			}
			return
		}
	}
}

// find returns the execution of def that is visible from this scope, or nil. Inside a loop, that is the
// execution in the same pass. Outside the loop, it is the execution in the last pass.
func (v scope) find(def *flow.Step) *node {
	loop := flow.NearestLoop(def.Parent)
	if loop == nil {
		return v.state.nodes[v.from.frame.root.prefix+def.ID]
	}
	for pass := range v.passes {
		if pass.parent.def == loop {
			return v.state.nodes[pass.prefix+def.ID]
		}
	}
	if ended := v.find(loop); ended != nil && ended.lastChild() != nil {
		return v.state.nodes[ended.lastChild().prefix+def.ID]
	}
	return nil
}

// stepFields returns the value of the expression steps.ID. A step that never started has no row. Its status
// is cancelled if its lane was cancelled, and skipped otherwise.
func (s *State) stepFields(def *flow.Step, find func(*flow.Step) *node) any {
	fields := map[string]any{"status": string(Skipped), "output": nil, "error": nil}
	n := find(def)
	if n == nil {
		for inner := def; inner.Parent != nil; inner = inner.Parent {
			outer := find(inner.Parent)
			if outer == nil {
				continue
			}
			for _, block := range outer.children {
				if block.Progress.Slot == inner.Slot && block.Status == Cancelled {
					fields["status"] = string(Cancelled)
				}
			}
			break
		}
		return fields
	}
	fields["status"], fields["output"] = string(n.Status), n.output.decode(n.Output)
	if n.Error != "" {
		fields["error"] = n.Error
	}
	if def.Keep != nil {
		fields["files"] = s.fileValues(n.Path)
	}
	if def.Kind == "run" {
		fields["stderr"] = n.Progress.Stderr
		if code := n.Progress.ExitCode; code != nil {
			fields["exit_code"] = *code
		}
	}
	return fields
}

func (v scope) evalText(value *flow.Value) (string, error) {
	data, err := value.Eval(v)
	return flow.Text(data), err
}

func (v scope) evalCondition(condition *flow.Value) (bool, error) {
	data, err := condition.Eval(v)
	if err != nil {
		return false, err
	}
	holds, ok := data.(bool)
	if !ok {
		return false, fmt.Errorf("the condition gave %s, not true or false; compare it with something", excerpt(data))
	}
	return holds, nil
}

func (v scope) evalList(value *flow.Value) (json.RawMessage, error) {
	data, err := value.Eval(v)
	if err != nil {
		return nil, err
	}
	items, ok := data.([]any)
	if !ok {
		return nil, fmt.Errorf("for needs a list, and got %s; split(TEXT, \"\\n\") or a schema makes one", excerpt(data))
	}
	if len(items) > flow.MaxItems {
		return nil, fmt.Errorf("the list has %d items, and the limit is %d", len(items), flow.MaxItems)
	}
	return flow.Encode(items)
}

func (v scope) evalInput(use *flow.Use) (json.RawMessage, error) {
	data, err := use.With.Eval(v)
	if err != nil {
		return nil, err
	}
	return CheckInput(use.Flow, data)
}

// CheckInput fills in the defaults of a flow's input, validates it, and returns it as JSON.
func CheckInput(f *flow.Flow, data any) (json.RawMessage, error) {
	if data == nil {
		data = map[string]any{}
	}
	data, err := f.Inputs.WithDefaults(data)
	if err == nil {
		err = f.Inputs.Check(data)
	}
	if err != nil {
		return nil, errs.Refuse(errs.ErrInvalid, "the input does not fit flow %s: %v", f.Name, err)
	}
	return flow.Encode(data)
}

// excerpt returns the start of data as JSON, for an error message.
func excerpt(data any) string {
	raw, _ := flow.Encode(data)
	return redact.Excerpt(string(raw), 80)
}
