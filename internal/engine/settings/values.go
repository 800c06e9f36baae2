package settings

import (
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

// minSecretLength is the length from which a known secret is looked for inside other values.
const minSecretLength = 6

// visibleValues is like writtenValues, but hides the secrets.
func visibleValues(entry *yamlfile.Node, form config.Form, secrets []string) map[string]client.SettingsValue {
	values := writtenValues(entry)
	for key, value := range values {
		texts := joinTexts(value)
		isInside := func(secret string) bool { return len(secret) >= minSecretLength && strings.Contains(texts, secret) }
		if form.IsSecret(key) || hasEmbedded(key, value) || slices.ContainsFunc(secrets, isInside) {
			values[key] = client.SettingsValue{Secret: true}
		}
	}
	return values
}

// writtenValues returns an entry's values by their keys. It leaves out what is nested deeper than a form goes.
func writtenValues(entry *yamlfile.Node) map[string]client.SettingsValue {
	values := map[string]client.SettingsValue{}
	add := func(key string, n *yamlfile.Node) {
		if n.IsNull() || n.Kind == yamlfile.Map || slices.ContainsFunc(n.Items, func(item *yamlfile.Node) bool { return item.Kind != yamlfile.Scalar }) {
			return
		}
		value := client.SettingsValue{Text: n.Text}
		for _, item := range n.Items {
			value.Items = append(value.Items, item.Text)
		}
		values[key] = value
	}
	for _, e := range entry.Entries {
		add(e.Key.Text, e.Value)
		for _, inner := range e.Value.Entries {
			add(e.Key.Text+"."+inner.Key.Text, inner.Value)
		}
	}
	return values
}

func joinTexts(value client.SettingsValue) string {
	return strings.Join(append(value.Items, value.Text), " ")
}

// toNode returns nil for an empty value.
func toNode(value client.SettingsValue) *yamlfile.Node {
	switch {
	case value.Items != nil:
		list := &yamlfile.Node{Kind: yamlfile.List}
		for _, item := range value.Items {
			list.Items = append(list.Items, scalar(item))
		}
		return list
	case value.Text != "":
		return scalar(value.Text)
	}
	return nil
}

// scalar leaves numbers and booleans plain, but quotes the words for null.
func scalar(text string) *yamlfile.Node {
	return &yamlfile.Node{Kind: yamlfile.Scalar, Text: text, Quoted: text == "~" || strings.EqualFold(text, "null")}
}

// withValue returns a copy of a map with a new value at a path. A nil value removes the key, and a map that
// becomes empty is nil.
func withValue(n, value *yamlfile.Node, path ...string) *yamlfile.Node {
	if len(path) == 0 {
		return value
	}
	if value == nil && n.Get(path[0]) == nil {
		return n
	}
	changed := &yamlfile.Node{Kind: yamlfile.Map, Multiline: true}
	if n != nil {
		changed.Entries = slices.Clone(n.Entries)
	}
	value = withValue(n.Get(path[0]), value, path[1:]...)
	switch i := slices.IndexFunc(changed.Entries, func(e yamlfile.Entry) bool { return e.Key.Text == path[0] }); {
	case i < 0:
		changed.Entries = append(changed.Entries, yamlfile.Entry{Key: scalar(path[0]), Value: value})
	case value != nil:
		changed.Entries[i].Value = value
	case len(changed.Entries) == 1:
		return nil
	default:
		changed.Entries = slices.Delete(changed.Entries, i, i+1)
	}
	return changed
}
