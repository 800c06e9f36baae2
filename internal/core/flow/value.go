package flow

import (
	"fmt"
	"strings"
	"unicode"
)

// A Value is a part of a flow that is computed when its step runs. It is a constant, an expression, a text
// template, or a list or a map of Values.
//
// Its inputs and its result use the types that Decode returns: nil, bool, int, float64, string, []any and
// map[string]any. This package calls such values data, and never modifies them in place.
type Value struct {
	root term
}

// A Scope supplies the variables that one step's expressions can read.
type Scope interface {
	// Variable returns input, resources, index, or a loop's item by its name.
	Variable(name string) any
	// Step returns steps.ID.
	Step(id string) any
	// Previous returns previous.ID, which is nil in a loop's first pass.
	Previous(id string) any
}

// Literal returns a Value that always evaluates to data.
func Literal(data any) *Value {
	return &Value{constant{data}}
}

// Eval computes the value. It fails if the result is larger than MaxValueSize, or if it needs too much work. A nil
// Value evaluates to nil.
func (v *Value) Eval(scope Scope) (any, error) {
	if v == nil {
		return nil, nil
	}
	return v.root.eval(scope, &evalLimits{size: MaxValueSize, work: budget{maxWork}})
}

// evalLimits holds the result size and the work that one Value's expressions may still use.
type evalLimits struct {
	size int
	work budget
}

// A term is one node of a Value's tree.
type term interface {
	eval(scope Scope, left *evalLimits) (any, error)
}

type constant struct{ data any }

func (c constant) eval(Scope, *evalLimits) (any, error) { return c.data, nil }

// A textTerm concatenates its parts as text.
type textTerm []term

func (t textTerm) eval(scope Scope, left *evalLimits) (any, error) {
	var text strings.Builder
	for _, part := range t {
		data, err := part.eval(scope, left)
		if err != nil {
			return nil, err
		}
		text.WriteString(Text(data))
	}
	return text.String(), nil
}

type listTerm []term

func (l listTerm) eval(scope Scope, left *evalLimits) (_ any, err error) {
	list := make([]any, len(l))
	for i, item := range l {
		if list[i], err = item.eval(scope, left); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// An objectTerm evaluates its entries in file order, so that it always reports the same error first.
type objectTerm []objectEntry

type objectEntry struct {
	key   string
	value term
}

func (o objectTerm) eval(scope Scope, left *evalLimits) (_ any, err error) {
	object := make(map[string]any, len(o))
	for _, entry := range o {
		if object[entry.key], err = entry.value.eval(scope, left); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// A typedTerm is an expression whose result must have the JSON type want. Error messages use the description.
type typedTerm struct {
	*expression
	want, description string
}

func (t typedTerm) eval(scope Scope, left *evalLimits) (any, error) {
	data, err := t.expression.eval(scope, left)
	if err == nil && typeOf(data) != t.want {
		return nil, t.newError(fmt.Sprintf("it must yield %s, not %s", t.description, describeType(data)))
	}
	return data, err
}

// A sendersTerm yields a list of sender ids. An id has no spaces or separators, so "ann, bob" is two ids.
type sendersTerm struct{ term }

func (s sendersTerm) eval(scope Scope, left *evalLimits) (any, error) {
	data, err := s.term.eval(scope, left)
	items, isList := data.([]any)
	if !isList {
		items = []any{data}
	}
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",，、;；【】［］", r) }
	senders := []any{}
	for _, item := range items {
		for id := range strings.FieldsFuncSeq(Text(item), isSeparator) {
			senders = append(senders, id)
		}
	}
	return senders, err
}
