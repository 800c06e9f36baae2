package flow

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/text/redact"
)

// A CheckEnv describes the agents, channels and published flows that a flow may refer to.
type CheckEnv struct {
	// Agents maps each enabled agent to its effects. If it is nil, agents are not checked.
	Agents map[string][]string
	// Channels lists the configured channels. If it is nil, channels are not checked.
	Channels []string
	// Published returns a loaded flow, or ErrNotPublished. Version 0 means the newest. Load calls it once for each
	// name and version. If it is nil, sub-flows are not loaded or checked.
	Published func(name string, version int) (*Flow, error)
	// Stored is true for a flow that was accepted earlier. It skips the checks for likely typing mistakes, so a
	// published flow or an unfinished run still loads when those checks become stricter.
	Stored bool
}

// ErrNotPublished is returned by CheckEnv.Published if the flow or the version does not exist.
var ErrNotPublished = errors.New("not published")

// Load parses a flow, checks it against env, and sets each Use.Flow. The error is a yamlfile.Faults with every
// fault, unless env.Published failed.
func Load(file string, data []byte, env CheckEnv) (*Flow, error) {
	root, faults := yamlfile.Parse(file, data)
	if root == nil {
		return nil, faults.Err()
	}
	text, _ := yamlfile.DecodeText(data) // The parser has already decoded it without an error.
	p := &parser{
		file: file, lines: splitLines(text), env: env, faults: faults,
		flow:         &Flow{ByID: map[string]*Step{}, Limits: Limits{Concurrency: DefaultConcurrency, Steps: DefaultSteps}},
		stepNodes:    map[*Step]stepNode{},
		compiler:     newExprCompiler(),
		schemas:      map[string]*Schema{},
		subflows:     map[subflowRef]*Flow{},
		subflowInfos: map[*Flow]subflowInfo{},
	}
	if !env.Stored {
		for _, item := range yamlfile.JoinedItems(root) {
			p.addFault(item, "%s", yamlfile.JoinedItemProblem)
		}
	}
	p.parseFlow(root)
	if !p.stopped {
		p.checkReferences()
		p.checkSessions()
	}
	if p.lookupErr != nil {
		return nil, p.lookupErr
	}
	if err := p.faults.Err(); err != nil {
		return nil, err
	}
	return p.flow, nil
}

type node = yamlfile.Node

// A parser builds one flow. It continues after a fault, so the flow may be incomplete, for example with a step
// that has no Action. Its methods accept a nil node for a missing key.
type parser struct {
	file  string
	lines [][]rune
	env   CheckEnv

	flow       *Flow
	stepNodes  map[*Step]stepNode
	references []locatedReference

	faults    yamlfile.Faults
	lookupErr error // An error from env.Published.
	stopped   bool  // True once a limit is exceeded. The rest of the file is skipped.

	compiler       exprCompiler
	expressionSize int
	schemas        map[string]*Schema
	subflows       map[subflowRef]*Flow
	subflowInfos   map[*Flow]subflowInfo
}

// A stepNode is the YAML node of a step.
type stepNode struct {
	*node
	finally bool // True if the step is directly in a list of finally steps.
}

func (p *parser) addFault(n *node, format string, args ...any) {
	p.addFaultAt(position{n.Line, n.Column}, format, args...)
}

func (p *parser) addFaultAt(at position, format string, args ...any) {
	if p.stopped {
		return
	}
	problem := redact.Truncate(fmt.Sprintf(format, args...), 600)
	if len(p.faults) >= MaxFaults {
		problem, p.stopped = fmt.Sprintf("checking stops here, after %d faults", MaxFaults), true
	}
	p.faults = append(p.faults, yamlfile.Fault{File: p.file, Line: at.line, Column: at.column, Problem: problem})
}

func (p *parser) parseFlow(n *node) {
	if n.Kind == yamlfile.Null {
		p.addFault(n, "the file is empty; a flow needs steps")
		return
	}
	if !p.expectMap(n, "a flow", flowKeys) {
		return
	}
	f := p.flow
	f.Name = p.parseFlowName(n.Get("name"))
	f.Description = p.parseOptionalText(n.Get("description"), "description")
	f.Inputs = p.parseSchema(n.Get("inputs"), "inputs")
	if !f.Inputs.shape().allows("object") {
		p.addFault(n.Get("inputs"), "inputs must be the schema of an object, with a property for each input")
	}
	f.Outputs = p.parseSchema(n.Get("outputs"), "outputs")
	f.Project = p.parseProject(n.Get("project"))
	f.Resources = p.parseResources(n.Get("resources"))
	if limits := n.Get("limits"); p.expectMap(limits, "limits", limitKeys) {
		f.Limits.Concurrency = p.parseNumber(limits, "concurrency", 1, MaxConcurrency, DefaultConcurrency)
		f.Limits.Steps = p.parseNumber(limits, "steps", 1, MaxStepLimit, DefaultSteps)
	}
	f.Steps = p.parseBody(p.requireKey(n, "a flow", "steps"), "steps", listPosition{})
	f.Finally = p.parseSteps(n.Get("finally"), "finally", listPosition{finally: true})
	f.Output = p.parseValue(n.Get("output"), exprContext{})
	f.minSteps = minSteps(f.Steps) + minSteps(f.Finally)
}

func (p *parser) parseFlowName(n *node) string {
	if n == nil {
		base := filepath.Base(p.file)
		name := strings.TrimSuffix(base, filepath.Ext(base))
		if err := checkName(name); err != nil {
			p.addFaultAt(position{1, 1}, "add a name, since the file's will not do: %v", err)
		}
		return name
	}
	name := p.parseWord(n, "name")
	if err := checkName(name); err != nil && name != "" {
		p.addFault(n, "%v", err)
	}
	return name
}

func (p *parser) parseResources(n *node) map[string]ResourceKind {
	if !p.expectKind(n, yamlfile.Map, "resources") {
		return nil
	}
	resources := make(map[string]ResourceKind, len(n.Entries))
	for _, entry := range n.Entries {
		name := entry.Key.Text
		if !config.IsVariableName(name) || len(name) > MaxNameLength {
			p.addFault(entry.Key, "%q cannot name a resource; use up to %d letters, digits and _", name, MaxNameLength)
		}
		resources[name] = ResourceKind(p.parseChoice(entry.Value, name, string(Folder), string(Secret)))
	}
	return resources
}

// suggestOrList ends a message about an unknown name with a similar name, or else with all the known names.
func suggestOrList(name string, known []string) string {
	return "; " + redact.Truncate(yamlfile.Suggest(name, known), 300)
}

// suggestClosest suggests a similar name, or returns "". Use it if there are too many known names to list.
func suggestClosest(name string, known []string) string {
	if closest := yamlfile.Closest(name, known); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// suggest is suggestClosest for names that the file defines. It makes suggestions only for the first faults,
// because each search compares all the names.
func (p *parser) suggest(name string, known iter.Seq[string]) string {
	if len(p.faults) > 50 {
		return ""
	}
	return suggestClosest(name, slices.Collect(known))
}
