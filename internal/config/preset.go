package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

// A Preset holds the default settings for a known agent program. The config file may override any key.
type Preset struct {
	// Entries are YAML maps, one for each supported kind. The first is used unless the file sets another kind.
	Entries []string
	// Variables names the environment variables that are passed to the agent if they are set.
	Variables []string
	State     PresetState
}

// applyPreset merges an agent's entry over the preset that it names, if it names one. It returns false if the
// preset or its kind is unknown, because the other keys then cannot be checked.
func (d *decoder) applyPreset(entry *yamlfile.Node) (*yamlfile.Node, bool) {
	position := entry.Get("preset")
	if position.IsNull() {
		return entry, true
	}
	name, ok := d.decodeChoice("preset", position, slices.Collect(maps.Keys(d.kinds.Presets)))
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
	if n := entry.Get("kind"); !n.IsNull() {
		kind, ok := d.decodeChoice("kind for preset "+name+":", n, kinds)
		if !ok {
			return nil, false
		}
		base = bases[slices.Index(kinds, kind)]
	}
	if env := d.presetEnv(preset.Variables, position); len(env.Entries) > 0 {
		base = overlay(base, &yamlfile.Node{Kind: yamlfile.Map, Entries: []yamlfile.Entry{{Key: literalNode("env"), Value: env}}})
	}
	setPosition(base, position)
	return overlay(base, entry), true
}

// decodeChoice decodes a value that must be one of the choices.
func (d *decoder) decodeChoice(name string, n *yamlfile.Node, choices []string) (string, bool) {
	text, ok := d.decodeText(property{name, n, n})
	if ok {
		d.fieldNodes[&text] = n
		d.checkChoice(name, &text, choices...)
	}
	return text, ok && slices.Contains(choices, text)
}

// presetEnv returns an env map with those variables that have a value. The user did not refer to .env here, and
// the file may belong to another program. So its faults are ignored, and it is not read at all if there is no
// config file. The exception is a reload that would lose a variable because .env is only partly saved.
func (d *decoder) presetEnv(names []string, position *yamlfile.Node) *yamlfile.Node {
	env, envReader := &yamlfile.Node{Kind: yamlfile.Map}, decoder{file: d.file}
	for _, name := range names {
		value := os.Getenv(name)
		if d.file != "" {
			value, _ = envReader.lookupVariable(name)
		}
		if value == "" && d.oldPresetVariables[name] && !d.disabled && (len(envReader.dotEnv) == 0 || envReader.faults != nil) {
			d.addFault(position, "%s was in %s, which is now empty, missing or invalid; save it again, or write the line %[1]s= to remove the value",
				name, d.dotEnvFile())
		}
		if value != "" {
			d.presetVariables[name] = true
			env.Entries = append(env.Entries, yamlfile.Entry{Key: literalNode(name), Value: literalNode(value)})
		}
	}
	return env
}

func literalNode(text string) *yamlfile.Node {
	return &yamlfile.Node{Kind: yamlfile.Scalar, Quoted: true, Text: strings.ReplaceAll(text, "${", "$${")}
}

// overlay returns top, plus the keys that only base has. Maps that are in both are merged recursively.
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

// setPosition moves every node of a tree to one position, so that a fault in a preset points into the user's file.
func setPosition(n, position *yamlfile.Node) {
	n.Line, n.Column = position.Line, position.Column
	for _, item := range n.Items {
		setPosition(item, position)
	}
	for _, e := range n.Entries {
		setPosition(e.Key, position)
		setPosition(e.Value, position)
	}
}
