package flow

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"errand/internal/config/yamlfile"
)

// CheckEnv are what a flow may name outside its file.
type CheckEnv struct {
	// Agents maps each enabled agent to its effects. Nil skips the checks of agents.
	Agents map[string][]string
	// Channels are the configured channels. Nil skips the checks of channels.
	Channels []string
	// Published returns a linked flow, the newest for version 0, or ErrNotPublished. It is asked once
	// for each name and version. Nil leaves sub-flows unchecked and unlinked.
	Published func(name string, version int) (*Flow, error)
	// Stored is true for a flow that was accepted earlier. It skips the checks for likely typing mistakes, so a
	// published flow or an unfinished run still loads when those checks become stricter.
	Stored bool
}

// ErrNotPublished is how Surroundings.Published says that there is no such flow or version.
var ErrNotPublished = errors.New("not published")

// Parse reads a flow, and checks all that needs no knowledge from outside the file. The error is a
// yamlfile.Faults with every fault.
func Parse(file string, data []byte) (*Flow, error) {
	return Load(file, data, CheckEnv{})
}

// Load is Parse that also checks the flow against its surroundings and sets each Use.Flow. The
// error is a yamlfile.Faults, unless Published itself failed.
func Load(file string, data []byte, around CheckEnv) (*Flow, error) {
	root, faults := yamlfile.Parse(file, data)
	if root == nil {
		return nil, faults.Err()
	}
	text, _ := yamlfile.DecodeText(data) // it has just been parsed
	p := &parser{
		file: file, lines: splitLines(text), around: around, faults: faults,
		flow:     &Flow{ByID: map[string]*Step{}, Limits: Limits{Concurrency: DefaultConcurrency, Steps: DefaultSteps}},
		written:  map[*Step]written{},
		dialect:  newDialect(),
		schemas:  map[string]*Schema{},
		subflows: map[subflowRef]*Flow{},
		reaches:  map[*Flow]reach{},
	}
	if !around.Stored {
		for _, item := range yamlfile.JoinedItems(root) {
			p.fault(item, "%s", yamlfile.JoinedItemProblem)
		}
	}
	p.top(root)
	if !p.cutShort {
		p.checkReads()
		p.checkSessions()
	}
	if p.failure != nil {
		return nil, p.failure
	}
	if err := p.faults.Err(); err != nil {
		return nil, err
	}
	return p.flow, nil
}

type node = yamlfile.Node

// A parser builds one flow. It goes on after a fault, so what it builds may have holes, such as a
// step with no Action. Its methods take a nil node for a key that is absent.
type parser struct {
	file   string
	lines  [][]rune
	around CheckEnv

	flow     *Flow
	written  map[*Step]written
	mentions []mention

	faults   yamlfile.Faults
	failure  error // from Published
	cutShort bool  // a limit was passed, and the rest is not read

	dialect        dialect
	expressionSize int
	schemas        map[string]*Schema
	subflows       map[subflowRef]*Flow
	reaches        map[*Flow]reach
}

// written is how a step stands in the file.
type written struct {
	*node
	finally bool // it is directly in a list of finally steps
}

func (p *parser) fault(n *node, format string, args ...any) {
	p.faultAt(position{n.Line, n.Column}, format, args...)
}

func (p *parser) faultAt(at position, format string, args ...any) {
	if p.cutShort {
		return
	}
	problem := clip(fmt.Sprintf(format, args...), 600)
	if len(p.faults) >= MaxFaults {
		problem, p.cutShort = fmt.Sprintf("checking stops here, after %d faults", MaxFaults), true
	}
	p.faults = append(p.faults, yamlfile.Fault{File: p.file, Line: at.line, Column: at.column, Problem: problem})
}

func (p *parser) top(n *node) {
	if n.Kind == yamlfile.Null {
		p.fault(n, "the file is empty; a flow needs steps")
		return
	}
	if !p.object(n, "a flow", flowKeys) {
		return
	}
	f := p.flow
	f.Name = p.flowName(n.Get("name"))
	f.Description = p.prose(n.Get("description"), "description")
	f.Inputs = p.schema(n.Get("inputs"), "inputs")
	if !f.Inputs.shape().allows("object") {
		p.fault(n.Get("inputs"), "inputs must be the schema of an object, with a property for each input")
	}
	f.Outputs = p.schema(n.Get("outputs"), "outputs")
	f.Resources = p.resources(n.Get("resources"))
	if limits := n.Get("limits"); p.object(limits, "limits", limitKeys) {
		f.Limits.Concurrency = p.number(limits, "concurrency", 1, MaxConcurrency, DefaultConcurrency)
		f.Limits.Steps = p.number(limits, "steps", 1, MaxStepLimit, DefaultSteps)
	}
	f.Steps = p.body(p.need(n, "a flow", "steps"), "steps", place{})
	f.Finally = p.steps(n.Get("finally"), "finally", place{finally: true})
	f.Output = p.data(n.Get("output"), site{})
	f.minSteps = minSteps(f.Steps) + minSteps(f.Finally)
}

func (p *parser) flowName(n *node) string {
	if n == nil {
		base := filepath.Base(p.file)
		name := strings.TrimSuffix(base, filepath.Ext(base))
		if err := checkName(name); err != nil {
			p.faultAt(position{1, 1}, "add a name, since the file's will not do: %v", err)
		}
		return name
	}
	name := p.word(n, "name")
	if err := checkName(name); err != nil && name != "" {
		p.fault(n, "%v", err)
	}
	return name
}

func (p *parser) resources(n *node) map[string]ResourceKind {
	if !p.is(n, yamlfile.Map, "resources") {
		return nil
	}
	resources := make(map[string]ResourceKind, len(n.Entries))
	for _, entry := range n.Entries {
		name := entry.Key.Text
		if !isVariable(name) || len(name) > MaxNameLength {
			p.fault(entry.Key, "%q cannot name a resource; use up to %d letters, digits and _", name, MaxNameLength)
		}
		resources[name] = ResourceKind(p.choice(entry.Value, name, string(Folder), string(Secret)))
	}
	return resources
}
