package config

import (
	"encoding/json"

	"errand/internal/config/yamlfile"
)

// FlowInputs holds a flow's inputs as text. Lists and maps are encoded as JSON.
type FlowInputs map[string]string

func (d *decoder) decodeFlowInputs(p property) FlowInputs {
	fields := FlowInputs{}
	if !d.expectKind(p, yamlfile.Map) {
		return nil
	}
	for _, e := range p.value.Entries {
		if e.Value.Kind == yamlfile.Scalar {
			fields[e.Key.Text], _ = d.decodeText(propertyOf(e))
		} else if e.Value.Kind != yamlfile.Null {
			text, _ := json.Marshal(d.jsonValue(e.Value)) // Every result of jsonValue can be encoded.
			fields[e.Key.Text] = string(text)
		}
	}
	return fields
}

// jsonValue converts a node to a value that encoding/json can encode. Unquoted text that is a valid JSON number or
// boolean keeps that type.
func (d *decoder) jsonValue(n *yamlfile.Node) any {
	switch n.Kind {
	case yamlfile.Scalar:
		text, _ := d.expandVariables(n, n.Text)
		if !n.Quoted && text == n.Text && json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
		return text
	case yamlfile.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = d.jsonValue(item)
		}
		return items
	case yamlfile.Map:
		object := map[string]any{}
		for _, e := range n.Entries {
			object[e.Key.Text] = d.jsonValue(e.Value)
		}
		return object
	}
	return nil
}
