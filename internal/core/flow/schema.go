package flow

import (
	"bytes"
	"encoding/json"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Schema is a compiled JSON Schema.
type Schema struct {
	// JSON is the schema's compact text.
	JSON     json.RawMessage
	compiled *jsonschema.Schema
}

const schemaLocation = "errand:///schema"

// NewSchema compiles a schema, which may refer to nothing outside itself.
func NewSchema(raw json.RawMessage) (*Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(schemaLocation, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(schemaLocation)
	if err != nil {
		return nil, err
	}
	return &Schema{JSON: raw, compiled: compiled}, nil
}

// WithDefaults returns data with the default of each property that it leaves out, at any depth.
// Nil counts as an empty object where the schema has defaults to give. Data itself is not changed.
func (s *Schema) WithDefaults(data any) any {
	if data == nil {
		if filled, _ := s.shape().fill(map[string]any{}).(map[string]any); len(filled) > 0 {
			return filled
		}
	}
	return s.shape().fill(data)
}
