package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A locatedReference is a reference, with its context and its position in the file.
type locatedReference struct {
	*reference
	exprContext
	at position
}

// checkReferences checks every variable that the flow's expressions read. It runs after all steps are parsed.
func (p *parser) checkReferences() {
	statusTested := map[*Step]bool{}
	for _, ref := range p.references {
		if p.stopped {
			return
		}
		if problem := p.referenceProblem(ref); problem != "" {
			p.addFaultAt(ref.at, "%s", problem)
		} else if field, _ := ref.field(1); ref.root == "steps" && field == "status" && (ref.role == inIf || ref.role == inUntil) {
			id, _ := ref.field(0)
			statusTested[p.flow.ByID[id]] = true
		}
	}
	for step := range p.flow.Walk {
		if step.Kind == "approve" && step.ContinueOnError && !statusTested[step] {
			p.addFault(p.stepNodes[step].Get("on_error"),
				"with on_error: continue a denial would let the flow go on; test steps.%s.status in a later if or until", step.ID)
		}
	}
}

// referenceProblem returns a message if a reference is invalid, and otherwise "".
func (p *parser) referenceProblem(ref locatedReference) string {
	name, _ := ref.field(0)
	switch ref.root {
	case "input":
		return missingFieldProblem("input", p.flow.Inputs.shape(), ref.path)
	case "resources":
		kind, declared := p.flow.Resources[name]
		if !declared {
			return fmt.Sprintf("the resource %q is not declared under resources%s", name, p.suggest(name, maps.Keys(p.flow.Resources)))
		}
		if kind == Secret && ref.role != inEnv {
			return fmt.Sprintf("%s is a secret, and can be used only in the env of a run step", name)
		}
		return ""
	case "steps", "previous":
		return p.stepReferenceProblem(ref, name)
	}
	names := []string{"input", "resources", "steps"}
	for loop := NearestLoop(ref.enclosingStep()); loop != nil; loop = NearestLoop(loop.Parent) {
		names = append(names, "index", "previous")
		if each, ok := loop.Action.(*For); ok {
			names = append(names, each.As)
		}
	}
	switch {
	case slices.Contains(names, ref.root):
		return ""
	case ref.root == "files": // A loop may have given its item this name.
		p.flow.TakesFiles = true
		return ""
	case ref.root == "index":
		return "index exists only inside a for or until step"
	case ref.root == "item":
		return "item exists only inside a for step that does not rename it with as"
	case p.flow.ByID[ref.root] != nil:
		return fmt.Sprintf("unknown name %q; did you mean steps.%s.output?", ref.root, ref.root)
	case p.flow.Inputs.shape().property(ref.root) != nil:
		return fmt.Sprintf("unknown name %q; did you mean input.%s?", ref.root, ref.root)
	}
	return fmt.Sprintf("unknown name %q%s", ref.root, suggestClosest(ref.root, names))
}

// stepReferenceProblem is referenceProblem for steps.ID and previous.ID.
func (p *parser) stepReferenceProblem(ref locatedReference, id string) string {
	target := p.flow.ByID[id]
	if target == nil {
		return fmt.Sprintf("there is no step %q%s", id, p.suggest(id, maps.Keys(p.flow.ByID)))
	}
	reason := p.whyHidden(target, ref.exprContext)
	if ref.root == "previous" {
		reason = whyPreviousIsHidden(target, ref.exprContext)
	}
	subject := ref.root + "." + id
	if reason != "" {
		return fmt.Sprintf("%s cannot be read here: %s", subject, reason)
	}
	if len(ref.path) < 2 || target.Action == nil {
		return ""
	}
	isRun := target.Kind == "run"
	switch field := fmt.Sprint(ref.path[1]); field {
	case "output":
		if branch, ok := target.Action.(*Branch); ok && len(ref.path) == 2 && !p.env.Stored {
			return unknownCaseProblem(subject, branch, ref.comparedWith)
		}
		return p.outputReferenceProblem(subject+".output", target, ref.path[2:])
	case "status", "error":
	case "files":
		if target.Keep == nil {
			return subject + " has no files; name those that it writes under keep"
		}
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

// outputReferenceProblem is referenceProblem for a path inside the output of the target step.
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
	case *Git:
		return missingFieldProblem(subject, gitOutput().shape(), path)
	case *Use:
		if action.Flow == nil {
			return ""
		}
		return missingFieldProblem(subject, action.Flow.Outputs.shape(), path)
	case *Parallel:
		var lanes []string
		for _, lane := range action.Lanes {
			if lane.Name == name {
				return ""
			}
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

// missingFieldProblem returns a message if path names a field that the shape does not have, and otherwise "".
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
