package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use, and the work of each method is limited.
type Schema struct {
	// JSON is the schema's compact text.
	JSON     json.RawMessage
	compiled *jsonschema.Schema

	// mu allows one validation at a time. The validator passes no state to its hooks, so they read the fields below.
	mu        sync.Mutex
	budget    *budget
	visitCost int // the cost of applying one subschema to one value
	badItems  int // the number of items and properties that did not match so far
}

const schemaLocation = "errand:///schema"

// NewSchema compiles a schema. The schema must not refer to anything outside itself.
func NewSchema(raw json.RawMessage) (*Schema, error) { return compileSchema(raw, newBudget()) }

func compileSchema(raw json.RawMessage, b *budget) (*Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	parts, err := checkSchemaDocument(document, 0)
	if err != nil {
		return nil, err
	}
	if b.spend(parts*parts/2) != nil { // The compiler searches a list of all parts for each part.
		return nil, errors.New("the flow's schemas need too much work to compile; make them smaller")
	}
	s := &Schema{JSON: raw, budget: b}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) {
		compiled, err := compilePattern(source, s.budget)
		return &schemaPattern{compiled, s}, err
	})
	if err := compiler.AddResource(schemaLocation, document); err != nil {
		return nil, err
	}
	s.compiled, err = compiler.Compile(schemaLocation)
	if b.left < 0 {
		return nil, errors.New("its patterns need too much work to compile; make them shorter")
	}
	if err != nil {
		return nil, err
	}
	if err := s.addBudget(); err != nil {
		return nil, err
	}
	return s, nil
}

// WithDefaults returns a copy of data in which each missing property, at any depth, has its default.
// Nil counts as an empty object if the schema has defaults.
func (s *Schema) WithDefaults(data any) (any, error) {
	b := newBudget()
	if data == nil {
		if filled, _ := s.shape().withDefaults(map[string]any{}, b).(map[string]any); len(filled) > 0 {
			data = filled
		}
	} else {
		data = s.shape().withDefaults(data, b)
	}
	if b.left < 0 {
		return nil, errSchemaTooMuchWork
	}
	return data, nil
}
