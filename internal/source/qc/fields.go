package qc

import (
	"fmt"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

type node = yamlfile.Node

// maxFaults limits how many faults, and how many warnings, are reported.
const maxFaults = 1000

// A parser collects a plan's faults and warnings. Its methods treat a nil node as a missing value.
type parser struct {
	file string
	// isJSON means that only quoted values are text. In YAML, any scalar is text.
	isJSON           bool
	faults, warnings yamlfile.Faults
}

func (p *parser) record(list *yamlfile.Faults, n *node, format string, args []any) {
	if len(*list) < maxFaults {
		*list = append(*list, yamlfile.Fault{File: p.file, Line: max(n.Line, 1), Column: max(n.Column, 1), Problem: fmt.Sprintf(format, args...)})
	}
}

func (p *parser) fault(n *node, format string, args ...any) { p.record(&p.faults, n, format, args) }

func (p *parser) warn(n *node, format string, args ...any) { p.record(&p.warnings, n, format, args) }

// hasKind reports whether n exists and has the given kind. It records a fault if n has another kind.
func (p *parser) hasKind(n *node, kind yamlfile.Kind, what string) bool {
	if n != nil && n.Kind != kind {
		p.fault(n, "%s must be %s, not %s", what, kind, n.Kind)
	}
	return n != nil && n.Kind == kind
}

// object reports whether n is a map, and records a fault for each missing required key. The format allows
// unknown keys, so an unknown key gets a warning only if it looks like a typo.
func (p *parser) object(n *node, what string, required, optional []string) bool {
	if !p.hasKind(n, yamlfile.Map, what) {
		return false
	}
	known, typos := slices.Concat(required, optional), map[string]*node{}
	for _, entry := range n.Entries {
		if key := entry.Key; !slices.Contains(known, key.Text) && len(p.faults) < maxFaults {
			typos[yamlfile.Closest(key.Text, known)] = key
		}
	}
	for _, key := range known {
		switch typo, needed := typos[key], slices.Contains(required, key); {
		case n.Get(key) != nil:
		case typo != nil && needed:
			p.fault(typo, "%s needs %q; is %q meant to be that?", what, key, typo.Text)
		case typo != nil:
			p.warn(typo, "%q means nothing to Errand; did you mean %q?", typo.Text, key)
		case needed:
			p.fault(n, "%s needs %q", what, key)
		}
	}
	return true
}

// optional returns the value of a key, or nil. In YAML, a key without a value counts as missing.
func (p *parser) optional(n *node, key string) *node {
	if value := n.Get(key); value != nil && (p.isJSON || !value.IsNull()) {
		return value
	}
	return nil
}

func (p *parser) isText(n *node, what string) bool {
	if !p.hasKind(n, yamlfile.Scalar, what) {
		return false
	}
	if p.isJSON && !n.Quoted {
		p.fault(n, "%s must be text; put it in quotes", what)
		return false
	}
	return true
}

// text reads text that may be empty.
func (p *parser) text(n *node, what string) string {
	if !p.isText(n, what) {
		return ""
	}
	return n.Text
}

// nonBlank reads text that must not be blank. It returns "" after a fault.
func (p *parser) nonBlank(n *node, what string) string {
	if !p.isText(n, what) {
		return ""
	}
	if strings.TrimSpace(n.Text) == "" {
		p.fault(n, "%s needs a value", what)
		return ""
	}
	return n.Text
}

// A textReader reads one text value. The argument what names the value in error messages.
type textReader func(n *node, what string) string

func (p *parser) oneOf(choices []string) textReader {
	return func(n *node, what string) string {
		word := p.nonBlank(n, what)
		if word != "" && !slices.Contains(choices, word) {
			p.fault(n, "%s cannot be %.60q; %s", what, word, yamlfile.Suggest(word, choices))
			return ""
		}
		return word
	}
}

// items returns a list's items. It records a fault unless there are between minItems and maxItems.
func (p *parser) items(n *node, what string, minItems, maxItems int) []*node {
	switch {
	case !p.hasKind(n, yamlfile.List, what):
	case len(n.Items) < minItems:
		p.fault(n, "%s needs at least one item", what)
	case len(n.Items) > maxItems:
		p.fault(n, "%s has %d items, and the limit is %d", what, len(n.Items), maxItems)
	default:
		return n.Items
	}
	return nil
}

func (p *parser) list(n *node, what string, minItems int, read textReader) (texts []string) {
	for _, item := range p.items(n, what, minItems, MaxItems) {
		texts = append(texts, read(item, "an item of "+what))
	}
	return texts
}
