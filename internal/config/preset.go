package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// A Preset is an agent's entry that a file takes by name, and may override key by key.
type Preset struct {
	// Entries are YAML maps, each with a kind. The first is used unless the file names another's kind.
	Entries []string
	// Variables are added to the entry's env where they are set.
	Variables []string
}

// withPreset returns an agent's entry laid over the preset that it names, if any. It reports false
// after a fault that leaves the other keys without a meaning.
func (d *decoder) withPreset(entry *yamlfile.Node) (*yamlfile.Node, bool) {
	at := entry.Get("preset")
	if at == nil || at.Kind == yamlfile.Null {
		return entry, true
	}
	name, ok := d.choice("preset", at, slices.Collect(maps.Keys(d.kinds.Presets)))
	if !ok {
		return nil, false
	}
	preset := d.kinds.Presets[name]

	var kinds []string
	var bases []*yamlfile.Node
	for _, text := range preset.Entries {
		base, faults := yamlfile.Parse(name, []byte(text))
		if len(faults) > 0 || base.Get("kind") == nil {
			panic(fmt.Sprintf("config: preset %s is not an entry with a kind: %v", name, faults))
		}
		kinds, bases = append(kinds, base.Get("kind").Text), append(bases, base)
	}
	base := bases[0]
	if n := entry.Get("kind"); n != nil && n.Kind != yamlfile.Null {
		kind, ok := d.choice("kind for preset "+name+":", n, kinds)
		if !ok {
			return nil, false
		}
		base = bases[slices.Index(kinds, kind)]
	}
	if env := d.passedOn(preset.Variables, at); len(env.Entries) > 0 {
		base = overlay(base, &yamlfile.Node{Kind: yamlfile.Map, Entries: []yamlfile.Entry{{Key: literal("env"), Value: env}}})
	}
	relocate(base, at)
	return overlay(base, entry), true
}

// choice reads a value that must be one of the choices.
func (d *decoder) choice(name string, n *yamlfile.Node, choices []string) (string, bool) {
	text, ok := d.text(place{name, n, n})
	if ok {
		d.given[&text] = n
		d.oneOf(name, &text, choices...)
	}
	return text, ok && slices.Contains(choices, text)
}

// passedOn returns those of the variables that have a value. Nobody asked for the .env here, and it
// may be another program's: so its faults do not count, and it is not read without a config file.
func (d *decoder) passedOn(names []string, at *yamlfile.Node) *yamlfile.Node {
	env, quiet := &yamlfile.Node{Kind: yamlfile.Map}, decoder{file: d.file}
	for _, name := range names {
		value := os.Getenv(name)
		if d.file != "" {
			value, _ = quiet.lookup(name)
		}
		if value == "" && d.oldPresetVariables[name] && !d.disabled && (len(quiet.dotEnv) == 0 || quiet.faults != nil) {
			d.fault(at, "%s was in %s, which is now empty, missing or invalid; save it again, or write the line %[1]s= to remove the value", name, d.dotEnvFile())
		}
		if value != "" {
			d.presetVariables[name] = true
			env.Entries = append(env.Entries, yamlfile.Entry{Key: literal(name), Value: literal(value)})
		}
	}
	return env
}

func literal(text string) *yamlfile.Node {
	return &yamlfile.Node{Kind: yamlfile.Scalar, Quoted: true, Text: strings.ReplaceAll(text, "${", "$${")}
}

// overlay returns top with the keys that only base has a value for. Maps in both are merged.
func overlay(base, top *yamlfile.Node) *yamlfile.Node {
	switch {
	case base != nil && top.Kind == yamlfile.Null:
		return base
	case base == nil || base.Kind != yamlfile.Map || top.Kind != yamlfile.Map:
		return top
	}
	merged := *top
	merged.Entries = nil
	for _, e := range top.Entries {
		merged.Entries = append(merged.Entries, yamlfile.Entry{Key: e.Key, Value: overlay(base.Get(e.Key.Text), e.Value)})
	}
	for _, e := range base.Entries {
		if top.Get(e.Key.Text) == nil {
			merged.Entries = append(merged.Entries, e)
		}
	}
	return &merged
}

// relocate puts a whole tree at one position, so that a fault in it points into the file.
func relocate(n, at *yamlfile.Node) {
	n.Line, n.Column = at.Line, at.Column
	for _, item := range n.Items {
		relocate(item, at)
	}
	for _, e := range n.Entries {
		relocate(e.Key, at)
		relocate(e.Value, at)
	}
}
