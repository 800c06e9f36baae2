package flow

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/vm/runtime"
)

// addFunctions registers the $ functions that the rewriter inserts. It also replaces the built-in functions whose
// results depend on map order, or that format data differently from the rest of a flow.
func addFunctions(config *conf.Config) {
	add := func(name string, function func(args ...any) (any, error), types ...reflect.Type) {
		config.Functions[name] = &builtin.Function{Name: name, Func: function, Types: types}
	}
	add("$read", func(args ...any) (any, error) { return args[1].(*reference).read(args[0].(*evaluation).scope) })
	add("$member", func(args ...any) (any, error) { return member(args[0], args[1]) })
	add("$slice", func(args ...any) (any, error) { return slice(args[0], args[1], args[2]) })
	add("$matches", func(args ...any) (any, error) { return args[0].(*evaluation).matches(args[1], args[2]) })
	// The next three functions return their second argument unchanged. They only charge for work.
	add("$pay", func(args ...any) (any, error) {
		b := args[0].(*evaluation).budget
		return args[1], b.spend(args[2].(*charge).cost(args[1], b.left))
	})
	add("$hold", func(args ...any) (any, error) {
		run := args[0].(*evaluation)
		run.firstOperands = append(run.firstOperands, args[1])
		return args[1], nil
	})
	add("$payPair", func(args ...any) (any, error) {
		run := args[0].(*evaluation)
		last := len(run.firstOperands) - 1
		first := run.firstOperands[last]
		run.firstOperands = run.firstOperands[:last]
		return args[1], run.budget.spend(args[2].(*price).pair(first, args[1], run.budget.left))
	})

	replace := func(name string, function func(data any) (any, error)) {
		add(name, func(args ...any) (any, error) {
			bytesLeft := MaxValueSize
			data, _, err := normalize(args[0], &bytesLeft, 0)
			if err == nil {
				data, err = function(data)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return data, nil
		}, reflect.TypeFor[func(any) any]())
	}
	replace("keys", inKeyOrder(func(key string, _ any) any { return key }))
	replace("values", inKeyOrder(func(_ string, value any) any { return value }))
	replace("toPairs", inKeyOrder(func(key string, value any) any { return []any{key, value} }))
	replace("uniq", unique)
	replace("string", func(data any) (any, error) { return Text(data), nil })
	replace("toJSON", func(data any) (any, error) {
		raw, err := Encode(data)
		return string(raw), err
	})
	replace("fromJSON", func(data any) (any, error) {
		text, ok := data.(string)
		if !ok {
			return nil, fmt.Errorf("text is needed, not %s", describeType(data))
		}
		return Decode([]byte(text))
	})
}

// matches implements the matches operator. The pattern is a *pattern if it is a constant, and otherwise text.
func (e *evaluation) matches(subject, source any) (matched bool, err error) {
	if subject == nil || source == nil {
		return false, nil
	}
	if raw, ok := subject.([]byte); ok {
		subject = string(raw)
	}
	compiled, isConstant := source.(*pattern)
	if !isConstant {
		if e.lastPattern == nil || e.lastPattern.re.String() != source.(string) {
			if e.lastPattern, err = compilePattern(source.(string), e.budget); err != nil {
				return false, err
			}
		}
		compiled = e.lastPattern
	}
	return compiled.match(subject.(string), e.budget)
}

// member returns data.key or data[key]. Any field of null is null.
func member(data, key any) (any, error) {
	name, named := key.(string)
	switch data := data.(type) {
	case nil:
		return nil, nil
	case map[string]any:
		if !named {
			name = Text(key)
		}
		return data[name], nil
	default:
		if kind := reflect.TypeOf(data).Kind(); kind == reflect.Map || !named && kind == reflect.Slice {
			return runtime.Fetch(data, key), nil
		}
	}
	return nil, fmt.Errorf("%s has no field %s", describeType(data), briefJSON(key))
}

// slice returns data[from:to]. For text, the indexes count characters.
func slice(data, from, to any) (any, error) {
	if data == nil {
		return nil, nil
	}
	text, isText := data.(string)
	if isText {
		data = []rune(text)
	} else if reflect.TypeOf(data).Kind() != reflect.Slice {
		return nil, fmt.Errorf("%s cannot be sliced", describeType(data))
	}
	data = runtime.Slice(data, cmp.Or(from, 0), cmp.Or[any](to, runtime.Len(data)))
	if isText {
		return string(data.([]rune)), nil
	}
	return data, nil
}

// inKeyOrder returns a function that converts an object to a list, with one item for each key in sorted order.
func inKeyOrder(entry func(key string, value any) any) func(any) (any, error) {
	return func(data any) (any, error) {
		object, ok := data.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("an object is needed, not %s", describeType(data))
		}
		list := make([]any, 0, len(object))
		for _, key := range slices.Sorted(maps.Keys(object)) {
			list = append(list, entry(key, object[key]))
		}
		return list, nil
	}
}

// unique implements uniq in linear time.
func unique(data any) (any, error) {
	list, ok := data.([]any)
	if !ok {
		return nil, fmt.Errorf("a list is needed, not %s", describeType(data))
	}
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool {
		raw, _ := Encode(item) // Normalized data can always be encoded.
		repeated := seen[string(raw)]
		seen[string(raw)] = true
		return repeated
	}), nil
}
