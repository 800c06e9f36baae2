package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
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

// FromText converts text that a person typed to the schema's type, and validates it. A boolean may be written as
// yes or no. A nil Schema returns the text unchanged.
func (s *Schema) FromText(text string) (any, error) {
	if s == nil {
		return text, nil
	}
	data := s.convert(s.shape(), strings.TrimSpace(text), newBudget())
	if err := s.Check(data); err != nil {
		return nil, err
	}
	return data, nil
}

// ParseInputs converts KEY=VALUE pairs to the types of the schema's properties. It rejects a key that the schema
// does not list. A value stays text if its property has no type. It does not add defaults or report missing keys:
// use WithDefaults and Check for that.
func (s *Schema) ParseInputs(pairs map[string]string) (map[string]any, error) {
	var problems []error
	b := newBudget()
	object, input := s.shape(), make(map[string]any, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		property := object.property(key)
		value := s.convert(property, pairs[key], b)
		switch {
		case b.left < 0:
			return nil, errSchemaTooMuchWork
		case object.isUnknownProperty(key):
			problems = append(problems, fmt.Errorf("unknown input %q%s", key, suggestOrList(key, object.properties())))
		case typeOf(value) == "string" && !property.allows("string"):
			problems = append(problems, fmt.Errorf("input %s must be %s, not %s", key, strings.Join(property.types(), " or "), briefJSON(value)))
		}
		input[key] = value
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return input, nil
}

// convert converts text to the first type that matches want. If the text already matches, it stays text.
func (s *Schema) convert(want shape, text string, b *budget) any {
	fits := func(data any) bool {
		return !slices.ContainsFunc(want, func(sub *jsonschema.Schema) bool { return s.validate(sub, data, b) != nil })
	}
	if fits(text) {
		return text
	}
	var candidates []any
	word := strings.ToLower(strings.TrimSpace(text))
	if data, err := Decode([]byte(text)); err == nil && word != "" && typeOf(data) != "number" {
		candidates = append(candidates, data)
	} else if whole, err := strconv.Atoi(word); err == nil {
		candidates = append(candidates, whole)
	} else if number, err := strconv.ParseFloat(word, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
		candidates = append(candidates, intIfWhole(number))
	}
	switch word {
	case "yes", "y", "true", "是", "是的", "对":
		candidates = append(candidates, true)
	case "no", "n", "false", "否", "不", "不是":
		candidates = append(candidates, false)
	}
	if i := slices.IndexFunc(candidates, fits); i >= 0 {
		return candidates[i]
	}
	if len(candidates) > 0 && !want.allows("string") {
		return candidates[0] // The error then describes the converted value, not the wrong type.
	}
	return text
}
