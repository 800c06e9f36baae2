package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A locatedReference is a reference in its place in the file.
type locatedReference struct {
	*reference
	exprContext
	at position
}

// checkReferences checks what each expression reads, now that all the steps are known.
func (p *parser) checkReferences() {
	statusTested := map[*Step]bool{}
	for _, m := range p.references {
		if p.stopped {
			return
		}
		if problem := p.referenceProblem(m); problem != "" {
			p.addFaultAt(m.at, "%s", problem)
		} else if field, _ := m.field(1); m.root == "steps" && field == "status" && (m.role == inIf || m.role == inUntil) {
			id, _ := m.field(0)
			statusTested[p.flow.ByID[id]] = true
		}
	}
	for step := range p.flow.Walk {
		if _, ok := step.Action.(*Approve); ok && step.ContinueOnError && !statusTested[step] {
			p.addFault(p.stepNodes[step].Get("on_error"),
				"with on_error: continue a denial would let the flow go on; test steps.%s.status in a later if or until", step.ID)
		}
	}
}

// referenceProblem says what is wrong with a mention, or is empty.
func (p *parser) referenceProblem(m locatedReference) string {
	name, _ := m.field(0)
	switch m.root {
	case "input":
		return missingFieldProblem("input", p.flow.Inputs.shape(), m.path)
	case "resources":
		kind, declared := p.flow.Resources[name]
		if !declared {
			return fmt.Sprintf("the resource %q is not declared under resources%s", name, p.suggest(name, maps.Keys(p.flow.Resources)))
		}
		if kind == Secret && m.role != inEnv {
			return fmt.Sprintf("%s is a secret, and can be used only in the env of a run step", name)
		}
		return ""
	case "steps", "previous":
		return p.stepReferenceProblem(m, name)
	}
	names := []string{"input", "resources", "steps"}
	for loop := nearestLoop(m.enclosingStep()); loop != nil; loop = nearestLoop(loop.Parent) {
		names = append(names, "index", "previous")
		if each, ok := loop.Action.(*For); ok {
			names = append(names, each.As)
		}
	}
	switch {
	case slices.Contains(names, m.root):
		return ""
	case m.root == "index":
		return "index exists only inside a for or until step"
	case m.root == "item":
		return "item exists only inside a for step that does not rename it with as"
	case p.flow.ByID[m.root] != nil:
		return fmt.Sprintf("unknown name %q; did you mean steps.%s.output?", m.root, m.root)
	case p.flow.Inputs.shape().property(m.root) != nil:
		return fmt.Sprintf("unknown name %q; did you mean input.%s?", m.root, m.root)
	}
	return fmt.Sprintf("unknown name %q%s", m.root, suggestClosest(m.root, names))
}

func (p *parser) stepReferenceProblem(m locatedReference, id string) string {
	target := p.flow.ByID[id]
	if target == nil {
		return fmt.Sprintf("there is no step %q%s", id, p.suggest(id, maps.Keys(p.flow.ByID)))
	}
	reason := p.whyHidden(target, m.exprContext)
	if m.root == "previous" {
		reason = whyPreviousIsHidden(target, m.exprContext)
	}
	subject := m.root + "." + id
	if reason != "" {
		return fmt.Sprintf("%s cannot be read here: %s", subject, reason)
	}
	if len(m.path) < 2 || target.Action == nil {
		return ""
	}
	_, isRun := target.Action.(*Run)
	switch field := fmt.Sprint(m.path[1]); field {
	case "output":
		return p.outputReferenceProblem(subject+".output", target, m.path[2:])
	case "status", "error":
	case "stderr", "exit_code":
		if !isRun {
			return fmt.Sprintf("%s has no %s: only a run step does", subject, field)
		}
	default:
		fields := []string{"output", "status", "error"}
		if isRun {
			fields = append(fields, "stderr", "exit_code")
		}
		return fmt.Sprintf("%s has no field %q%s", subject, field, suggestOrList(field, fields))
	}
	return ""
}

func (p *parser) outputReferenceProblem(subject string, target *Step, path []any) string {
	if len(path) == 0 {
		return ""
	}
	var schema *Schema
	name, named := path[0].(string)
	switch action := target.Action.(type) {
	case *Agent:
		schema = action.Schema
	case *Run:
		schema = action.Schema
	case *Ask:
		schema = action.Schema
	case *Use:
		if action.Flow == nil {
			return ""
		}
		return missingFieldProblem(subject, action.Flow.Outputs.shape(), path)
	case *Parallel:
		if slices.ContainsFunc(action.Lanes, func(lane *Lane) bool { return lane.Name == name }) {
			return ""
		}
		var lanes []string
		for _, lane := range action.Lanes {
			lanes = append(lanes, lane.Name)
		}
		return fmt.Sprintf("%s has no lane %s%s", subject, briefJSON(path[0]), suggestOrList(name, lanes))
	case *For:
		if named {
			return fmt.Sprintf("%s is a list with an item for each pass, and has no field %q", subject, name)
		}
		return ""
	case *Branch:
		return subject + " is the name of the case that was taken, and has no fields"
	default:
		return ""
	}
	if p.stepNodes[target].Get("schema") == nil {
		return fmt.Sprintf("%s is text, and has no field %s; give that step a schema", subject, briefJSON(path[0]))
	}
	return missingFieldProblem(subject, schema.shape(), path)
}

// missingFieldProblem says where path leaves a shape, or is empty.
func missingFieldProblem(subject string, s shape, path []any) string {
	for _, key := range path {
		name, named := key.(string)
		switch {
		case named && !s.allows("object"), !named && !s.allows("array", "object"):
			return fmt.Sprintf("%s has type %s in its schema, so it has no field %s", subject, strings.Join(s.types(), " or "), briefJSON(key))
		case !named:
			s, subject = s.item(), fmt.Sprintf("%s[%d]", subject, key)
		case s.isUnknownProperty(name):
			return fmt.Sprintf("%s has no field %q in its schema%s", subject, name, suggestOrList(name, s.properties()))
		default:
			s, subject = s.property(name), subject+"."+name
		}
	}
	return ""
}
