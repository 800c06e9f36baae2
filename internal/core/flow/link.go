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

func (p *parser) use(n *node, here site) *Use {
	ref, with := n.Get("use"), n.Get("with")
	use := &Use{With: p.data(with, here)}
	if with != nil && with.Kind != yamlfile.Map {
		if _, computed := use.With.root.(*expression); !computed {
			p.fault(with, "with must map each input to its value, or be one whole {{ }}")
		}
	}
	word := p.word(ref, "use")
	if word == "" {
		return use
	}
	var err error
	if use.Name, use.Version, err = SplitRef(word); err != nil {
		p.fault(ref, "%v", err)
	} else if use.Name == p.flow.Name {
		p.fault(ref, "a flow cannot use itself; to repeat steps, use until or for")
	} else if use.Flow = p.link(ref, subflowRef{use.Name, use.Version}); use.Flow != nil {
		p.checkWith(ref, with, use)
	}
	return use
}

// link returns the published flow that n names, or nil.
func (p *parser) link(n *node, ref subflowRef) *Flow {
	if p.around.Published == nil || p.failure != nil {
		return nil
	}
	sub, asked := p.subflows[ref]
	if !asked {
		var err error
		if sub, err = p.around.Published(ref.name, ref.version); errors.Is(err, ErrNotPublished) {
			sub = nil
		} else if err != nil {
			p.failure = fmt.Errorf("load the sub-flow %s: %w", n.Text, err)
			return nil
		}
		p.subflows[ref] = sub
	}
	if sub == nil {
		p.fault(n, "the flow %q is not published; see errand flow list, or publish it first", n.Text)
	} else if below := p.reach(sub); below.cycle != nil {
		p.fault(n, "flows cannot use each other in a cycle: %s uses %s", p.flow.Name, strings.Join(below.cycle, ", which uses "))
	} else if below.depth > MaxUseDepth {
		p.fault(n, "this makes a chain of %d sub-flows, and the limit is %d", below.depth, MaxUseDepth)
	}
	return sub
}

// A reach is what lies at and below a sub-flow.
type reach struct {
	depth int
	cycle []string // the names that lead back to the flow being parsed, if any do
}

func (p *parser) reach(sub *Flow) reach {
	found, known := p.reaches[sub]
	if known {
		return found
	}
	if sub.Name == p.flow.Name {
		return reach{1, []string{sub.Name}}
	}
	found.depth = 1
	p.reaches[sub] = found
	for step := range sub.Walk {
		if use, ok := step.Action.(*Use); ok && use.Flow != nil {
			below := p.reach(use.Flow)
			found.depth = max(found.depth, below.depth+1)
			if found.cycle == nil && below.cycle != nil {
				found.cycle = append([]string{sub.Name}, below.cycle...)
			}
		}
	}
	p.reaches[sub] = found
	return found
}

// checkWith holds what a use step passes against the sub-flow's inputs.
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
		p.fault(ref, "the flow %q needs a value under with for %s", use.Name, strings.Join(missing, ", "))
	}
	if with == nil {
		return
	}
	for i, entry := range use.With.root.(objectTerm) {
		if inputs.lacks(entry.key) {
			p.fault(with.Entries[i].Key, "the flow %q has no input %q%s", use.Name, entry.key, hint(entry.key, inputs.properties()))
		} else if fixed, ok := entry.value.(constant); ok {
			for _, schema := range inputs.property(entry.key) {
				if err := describeMismatches(use.Flow.Inputs.validate(schema, fixed.data, p.dialect.budget)); err != nil {
					p.fault(with.Entries[i].Value, "this does not fit the input %s of %q: %v", entry.key, use.Name, err)
				}
			}
		}
	}
}
