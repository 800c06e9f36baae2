package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Variables is a Scope for expressions outside a flow, which have no steps.
type Variables map[string]any

// Variable implements Scope.
func (v Variables) Variable(name string) any { return v[name] }

// Step implements Scope.
func (Variables) Step(string) any { return nil }

// Previous implements Scope.
func (Variables) Previous(string) any { return nil }

// Template compiles data whose texts are templates. They may read only these variables.
func (v Variables) Template(data any) (*Value, error) {
	root, err := v.term(data)
	return &Value{root}, err
}

// Condition compiles one expression that yields true or false. Its {{ }} are optional.
func (v Variables) Condition(text string) (*Value, error) {
	if segments, _ := splitTemplate(strings.TrimSpace(text)); len(segments) == 1 {
		text = segments[0].text
	}
	compiled, err := v.compile(text)
	return &Value{typedTerm{compiled, "boolean", "true or false"}}, err
}

// Explain says what a Condition's variables are, as in `event.action is "closed"`.
func (v Variables) Explain(condition *Value) string {
	var facts []string
	for _, ref := range condition.root.(typedTerm).reads {
		names := []string{ref.root}
		for _, key := range ref.path {
			names = append(names, fmt.Sprint(key))
		}
		data, _ := ref.read(v) // What cannot be read is null.
		if fact := strings.Join(names, ".") + " is " + briefJSON(data); !slices.Contains(facts, fact) {
			facts = append(facts, fact)
		}
	}
	return strings.Join(facts, ", ")
}

func (v Variables) term(data any) (term, error) {
	switch data := data.(type) {
	case string:
		return v.textTerm(data)
	case []any:
		var list listTerm
		for _, item := range data {
			value, err := v.term(item)
			if err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		return list, nil
	case map[string]any:
		var object objectTerm
		for _, key := range slices.Sorted(maps.Keys(data)) {
			value, err := v.term(data[key])
			if err != nil {
				return nil, err
			}
			object = append(object, objectEntry{key, value})
		}
		return object, nil
	}
	return constant{data}, nil
}

func (v Variables) textTerm(text string) (_ term, err error) {
	segments, unclosed := splitTemplate(text)
	if unclosed >= 0 {
		return nil, errors.New("a {{ is never closed; check its quotes and braces")
	}
	parts := make(textTerm, len(segments))
	for i, piece := range segments {
		if !piece.isExpression {
			parts[i] = constant{piece.text}
		} else if parts[i], err = v.compile(piece.text); err != nil {
			return nil, err
		}
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return parts, nil
}

func (v Variables) compile(source string) (*expression, error) {
	compiled, problems := newExprCompiler().compile(source)
	if len(problems) > 0 {
		return nil, errors.New(problems[0].message)
	}
	for _, ref := range compiled.reads {
		if _, known := v[ref.root]; !known {
			return nil, fmt.Errorf("unknown name %q; an expression here can read %s", ref.root, strings.Join(slices.Sorted(maps.Keys(v)), " and "))
		}
	}
	return compiled, nil
}
