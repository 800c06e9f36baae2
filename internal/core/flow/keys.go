package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// The keys of the flow format. format.schema.json lists the same keys for editors.
var (
	flowKeys   = []string{"name", "description", "inputs", "outputs", "project", "resources", "limits", "steps", "finally", "output"}
	limitKeys  = []string{"concurrency", "steps"}
	routeKeys  = []string{"case", "if", "when", "steps", "source"}
	sourceKeys = []string{"file", "quote"}
	commonKeys = []string{"id", "description", "source", "on_error"}
	retryKeys  = []string{"retry", "backoff", "repeatable", "on_interrupt"}
	effects    = []string{"read", "write", "command", "network"}

	// kindKeys lists the keys that each kind of step accepts, besides commonKeys and the kind's own key.
	kindKeys = map[string][]string{
		"agent":    append([]string{"prompt", "attach", "keep", "dir", "schema", "effects", "model", "effort", "mode", "session", "sandbox", "timeout"}, retryKeys...),
		"run":      append([]string{"env", "keep", "dir", "stdin", "schema", "sandbox", "timeout"}, retryKeys...),
		"set":      {"repeatable"},
		"branch":   append([]string{"judge", "prompt", "timeout"}, retryKeys...),
		"parallel": {"join", "timeout"},
		"for":      {"steps", "as", "concurrency", "on_item_error", "checkout", "finally", "timeout"},
		"until":    {"steps", "max", "timeout"},
		"approve":  {"to", "by", "timeout"},
		"ask":      {"to", "by", "schema", "timeout"},
		"send":     {"to", "attach"},
		"git":      {"message", "retry", "backoff"},
		"use":      {"with", "timeout"},
		"end":      {},
	}
)

func stepKinds() []string { return slices.Sorted(maps.Keys(kindKeys)) }

// expectMap reports whether n is a map. It adds a fault for each unknown key.
func (p *parser) expectMap(n *node, what string, known []string) bool {
	if !p.expectKind(n, yamlfile.Map, what) {
		return false
	}
	for _, entry := range n.Entries {
		if key := entry.Key.Text; !slices.Contains(known, key) {
			p.addFault(entry.Key, "unknown key %q in %s%s", key, what, suggestOrList(key, known))
		}
	}
	return true
}

// stepKind returns the kind of step n, or "". It adds a fault for each key that the kind does not accept.
func (p *parser) stepKind(n *node) (kind string) {
	first := slices.IndexFunc(n.Entries, func(e yamlfile.Entry) bool { return kindKeys[e.Key.Text] != nil })
	if first < 0 {
		for _, entry := range n.Entries {
			if key := entry.Key.Text; kindsWithKey(key) == nil && yamlfile.Closest(key, stepKinds()) != "" {
				p.addFault(entry.Key, "unknown key %q in a step%s", key, suggestClosest(key, stepKinds()))
				return ""
			}
		}
		p.addFault(n, "this step does nothing; give it one of %s", strings.Join(stepKinds(), ", "))
		return ""
	}
	kind = n.Entries[first].Key.Text
	for _, entry := range n.Entries {
		key := entry.Key.Text
		if key != kind && !slices.Contains(commonKeys, key) && !slices.Contains(kindKeys[kind], key) {
			p.addFault(entry.Key, "%s", explainMisplacedKey(key, kind))
		}
	}
	return kind
}

// explainMisplacedKey returns the message for a key that this kind of step does not accept.
func explainMisplacedKey(key, kind string) string {
	switch others := kindsWithKey(key); {
	case kindKeys[key] != nil:
		return fmt.Sprintf("a step does one thing, and this one already has %s; move %s to a step of its own", kind, key)
	case key == "if" || key == "when":
		return key + " belongs on a route; put this step inside a branch"
	case others != nil:
		return fmt.Sprintf("%s does not apply to %s steps, only to %s", key, kind, strings.Join(others, ", "))
	}
	return fmt.Sprintf("unknown key %q in this %s step%s", key, kind, suggestOrList(key, slices.Concat(commonKeys, kindKeys[kind])))
}

// kindsWithKey returns the kinds of step that accept a key.
func kindsWithKey(key string) (kinds []string) {
	for _, kind := range stepKinds() {
		if slices.Contains(kindKeys[kind], key) || slices.Contains(commonKeys, key) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// requireKey returns the value of a required key. If the key is missing it adds a fault, unless a misspelling of
// the key has already been reported as unknown.
func (p *parser) requireKey(n *node, what, key string) *node {
	value := n.Get(key)
	isMisspelling := func(e yamlfile.Entry) bool {
		return yamlfile.Closest(e.Key.Text, []string{key}) != "" && kindsWithKey(e.Key.Text) == nil && !slices.Contains(routeKeys, e.Key.Text)
	}
	if value == nil && !slices.ContainsFunc(n.Entries, isMisspelling) {
		p.addFault(n, "%s needs %q", what, key)
	}
	return value
}

// keyNode returns the node of the key itself. The key must exist in n.
func keyNode(n *node, key string) *node {
	return n.Entries[slices.IndexFunc(n.Entries, func(e yamlfile.Entry) bool { return e.Key.Text == key })].Key
}
