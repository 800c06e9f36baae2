package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

type subflowRef struct {
	name    string
	version int
}

func (p *parser) parseUse(n *node, where exprContext) *Use {
	ref, with := n.Get("use"), n.Get("with")
	use := &Use{With: p.parseValue(with, where)}
	if with != nil && with.Kind != yamlfile.Map {
		if _, computed := use.With.root.(*expression); !computed {
			p.addFault(with, "with must map each input to its value, or be one whole {{ }}")
		}
	}
	word := p.parseWord(ref, "use")
	if word == "" {
		return use
	}
	var err error
	if use.Name, use.Version, err = SplitRef(word); err != nil {
		p.addFault(ref, "%v", err)
	} else if use.Name == p.flow.Name {
		p.addFault(ref, "a flow cannot use itself; to repeat steps, use until or for")
	} else if use.Flow = p.loadSubflow(ref, subflowRef{use.Name, use.Version}); use.Flow != nil {
		p.checkWith(ref, with, use)
	}
	return use
}

// loadSubflow returns the published flow that n names, or nil. It checks for cycles and for too deep a chain.
func (p *parser) loadSubflow(n *node, ref subflowRef) *Flow {
	if p.env.Published == nil || p.lookupErr != nil {
		return nil
	}
	sub, cached := p.subflows[ref]
	if !cached {
		var err error
		if sub, err = p.env.Published(ref.name, ref.version); errors.Is(err, ErrNotPublished) {
			sub = nil
		} else if err != nil {
			p.lookupErr = fmt.Errorf("load the sub-flow %s: %w", n.Text, err)
			return nil
		}
		p.subflows[ref] = sub
	}
	if sub == nil {
		p.addFault(n, "the flow %q is not published; see errand flow list, or publish it first", n.Text)
	} else if below := p.inspectSubflow(sub); below.cycle != nil {
		p.addFault(n, "flows cannot use each other in a cycle: %s uses %s", p.flow.Name, strings.Join(below.cycle, ", which uses "))
	} else if below.depth > MaxUseDepth {
		p.addFault(n, "this makes a chain of %d sub-flows, and the limit is %d", below.depth, MaxUseDepth)
	}
	return sub
}

// A subflowInfo summarizes a sub-flow and all the flows that it uses.
type subflowInfo struct {
	depth int
	cycle []string // The chain of flows that leads back to the flow being parsed, or nil.
}

func (p *parser) inspectSubflow(sub *Flow) subflowInfo {
	found, known := p.subflowInfos[sub]
	if known {
		return found
	}
	if sub.Name == p.flow.Name {
		return subflowInfo{1, []string{sub.Name}}
	}
	found.depth = 1
	p.subflowInfos[sub] = found
	for step := range sub.Walk {
		if use, ok := step.Action.(*Use); ok && use.Flow != nil {
			below := p.inspectSubflow(use.Flow)
			found.depth = max(found.depth, below.depth+1)
			if found.cycle == nil && below.cycle != nil {
				found.cycle = append([]string{sub.Name}, below.cycle...)
			}
		}
	}
	p.subflowInfos[sub] = found
	return found
}

// checkWith checks a use step's with values against the sub-flow's input schema.
func (p *parser) checkWith(ref, with *node, use *Use) {
	if with != nil && with.Kind != yamlfile.Map {
		return
	}
	inputs := use.Flow.Inputs.shape()
	var missing []string
	for _, schema := range inputs {
		for _, name := range schema.Required {
			if _, defaulted := inputs.property(name).defaultValue(); !defaulted && with.Get(name) == nil && !slices.Contains(missing, name) {
				missing = append(missing, name)
			}
		}
	}
	if missing != nil {
		p.addFault(ref, "the flow %q needs a value under with for %s", use.Name, strings.Join(missing, ", "))
	}
	if with == nil {
		return
	}
	for i, entry := range use.With.root.(objectTerm) {
		if inputs.isUnknownProperty(entry.key) {
			p.addFault(with.Entries[i].Key, "the flow %q has no input %q%s", use.Name, entry.key, suggestOrList(entry.key, inputs.properties()))
		} else if fixed, ok := entry.value.(constant); ok {
			for _, schema := range inputs.property(entry.key) {
				if err := describeMismatches(use.Flow.Inputs.validate(schema, fixed.data, p.compiler.budget)); err != nil {
					p.addFault(with.Entries[i].Value, "this does not fit the input %s of %q: %v", entry.key, use.Name, err)
				}
			}
		}
	}
}
