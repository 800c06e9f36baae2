package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"errand/internal/text/redact"
)

// The validator has no limit on its work and cannot be cancelled. This file refuses schemas that are expensive for
// every value, and adds a hook to the others that stops a validation when its budget is used up.

var errSchemaTooMuchWork = errors.New("checking it against the schema needs too much work; use less data or a simpler schema")

// checkSchemaDocument refuses a decoded schema that would be slow to compile, and returns its number of objects.
func checkSchemaDocument(value any, depth int) (objects int, err error) {
	if depth > MaxValueDepth {
		return 0, fmt.Errorf("it is nested more than %d deep", MaxValueDepth)
	}
	var parts []any
	switch value := value.(type) {
	case json.Number: // The library computes with exact fractions, so 1e-999999 has a million digits.
		_, exponent, _ := strings.Cut(strings.ToLower(string(value)), "e")
		if n, _ := strconv.Atoi(exponent); n > 400 || n < -400 || len(value) > 400 {
			return 0, fmt.Errorf("the number %s is out of range", redact.Truncate(string(value), 40))
		}
	case bool: // This may be a schema.
		return 1, nil
	case []any:
		parts = value
	case map[string]any:
		objects, parts = 1, slices.Collect(maps.Values(value))
	}
	for _, part := range parts {
		n, err := checkSchemaDocument(part, depth+1)
		if err != nil {
			return 0, err
		}
		objects += n
	}
	if objects > maxSchemaParts {
		return 0, fmt.Errorf("it has more than %d parts; split it, or share parts with $ref", maxSchemaParts)
	}
	return objects, nil
}

// subschemas returns the schemas that s applies to the same value, to every item of a list, to every entry of an
// object, and to single items or properties.
func subschemas(s *jsonschema.Schema) (same, everyItem, everyEntry, single []*jsonschema.Schema) {
	schemas := func(values ...any) (found []*jsonschema.Schema) {
		for _, value := range values {
			if list, ok := value.([]*jsonschema.Schema); ok {
				found = append(found, list...)
			} else if schema, _ := value.(*jsonschema.Schema); schema != nil {
				found = append(found, schema)
			}
		}
		return found
	}
	same = schemas(s.Ref, s.Not, s.If, s.Then, s.Else, s.AllOf, s.AnyOf, s.OneOf, slices.Collect(maps.Values(s.DependentSchemas)))
	same = append(same, schemas(slices.Collect(maps.Values(s.Dependencies))...)...)
	everyItem = schemas(s.Contains, s.UnevaluatedItems)
	everyEntry = schemas(s.PropertyNames, s.UnevaluatedProperties, slices.Collect(maps.Values(s.PatternProperties)))
	single = schemas(s.Items, s.Items2020, s.AdditionalItems, s.PrefixItems, s.AdditionalProperties, slices.Collect(maps.Values(s.Properties)))
	return same, everyItem, everyEntry, single
}

// An expansion describes the schemas that apply to one value once all references are followed.
type expansion struct{ count, depth int }

// expandSchema returns the expansion of s. A reference cycle exceeds the limits.
func expandSchema(s *jsonschema.Schema, known map[*jsonschema.Schema]expansion) expansion {
	if e, ok := known[s]; ok {
		return e
	}
	known[s] = expansion{count: maxSchemaParts + 1} // Only a cycle finds this entry.
	e := expansion{1, 1}
	same, _, _, _ := subschemas(s)
	for _, sub := range same {
		inner := expandSchema(sub, known)
		e = expansion{min(e.count+inner.count, maxSchemaParts+1), max(e.depth, inner.depth+1)}
	}
	known[s] = e
	return e
}

// addBudget checks every subschema, and makes each one pay from s.budget.
func (s *Schema) addBudget() error {
	expansions, seen := map[*jsonschema.Schema]expansion{}, map[*jsonschema.Schema]bool{}
	for queue := []*jsonschema.Schema{s.compiled}; len(queue) > 0; queue = queue[1:] {
		sub := queue[0]
		if seen[sub] {
			continue
		}
		seen[sub] = true
		if sub.DynamicRef != nil || sub.RecursiveRef != nil {
			return errors.New("$dynamicRef and $recursiveRef are not supported, since their work has no bound; use $ref")
		}
		if e := expandSchema(sub, expansions); e.count > maxSchemaParts || e.depth > maxSchemaChain {
			return fmt.Errorf("it needs too much work: its references form a cycle, or apply more than %d schemas or a chain of more than %d to one value; simplify them",
				maxSchemaParts, maxSchemaChain)
		}
		same, everyItem, everyEntry, single := subschemas(sub)
		queue = append(queue, slices.Concat(same, everyItem, everyEntry, single)...)
	}
	for sub := range seen {
		s.addHook(sub)
	}
	return nil
}

// addHook makes sub pay before it is applied to a value. It uses the format check, which is the only code of ours
// that the validator calls before it descends. A schema also pays for entering its subschemas, because a subschema
// with the wrong type fails before its own hook.
func (s *Schema) addHook(sub *jsonschema.Schema) {
	var choices []any
	if sub.Enum != nil {
		choices = sub.Enum.Values
	}
	if sub.Const != nil {
		choices = append(slices.Clip(choices), *sub.Const)
	}
	if choices != nil { // The validator checks these before the format. Move them behind the hook.
		sub.AllOf = append(sub.AllOf, &jsonschema.Schema{Enum: sub.Enum, Const: sub.Const})
		sub.Enum, sub.Const = nil, nil
	}
	unique := sub.UniqueItems
	if unique {
		sub.UniqueItems, sub.Extensions = false, append(sub.Extensions, uniqueItems{})
	}
	s.installEarlyStopChecks(sub)
	same, everyItem, everyEntry, _ := subschemas(sub)
	required := slices.Concat(append(slices.Collect(maps.Values(sub.DependentRequired)), sub.Required)...)
	for _, dependency := range sub.Dependencies {
		names, _ := dependency.([]string)
		required = append(required, names...)
	}
	choicesCost, format := deepCost(choices, maxWork), sub.Format

	sub.Format = &jsonschema.Format{Validate: func(value any) error {
		visits, cost := len(same), textCost(value, 0)
		switch value := value.(type) {
		case int, float64: // The library converts numbers to fractions to compare them.
			cost += 20 * choicesCost
		case string:
			if format != nil {
				cost += len(value)
			}
		case []any:
			visits += len(value) * (1 + len(everyItem))
		case map[string]any:
			visits += len(value) * (1 + len(everyEntry))
			cost += len(required) + len(sub.Dependencies) + len(sub.DependentRequired)
			for key := range value {
				cost += len(key) / 64
			}
			for _, name := range required {
				if _, present := value[name]; !present {
					visits++
				}
			}
		}
		if choices != nil || unique { // Comparing, and quoting a mismatch, read the whole value.
			cost += choicesCost + 8*deepCost(value, s.budget.left)
		}
		abortOnError(s.budget.spend(cost + visits*s.visitCost))
		if format == nil {
			return nil
		}
		return format.Validate(value)
	}}
	if format != nil {
		sub.Format.Name = format.Name
	}
}

// abortOnError leaves the validator by a panic, which Schema.validate recovers.
func abortOnError(err error) {
	if err != nil {
		panic(errSchemaTooMuchWork)
	}
}

// validate applies s.compiled, or one of its subschemas, to data. It returns nil, a *jsonschema.ValidationError or
// errSchemaTooMuchWork.
func (s *Schema) validate(sub *jsonschema.Schema, data any, b *budget) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if r := recover(); r != nil && r != any(errSchemaTooMuchWork) {
			panic(r)
		}
		if b.left < 0 {
			err = errSchemaTooMuchWork
		}
	}()
	s.budget, s.badItems, s.visitCost = b, 0, 10+nesting(data) // Each mismatch stores a copy of its path.
	return sub.Validate(data)
}

// nesting returns how deep the lists and objects of data are nested.
func nesting(data any) (depth int) {
	switch data := data.(type) {
	case []any:
		for _, item := range data {
			depth = max(depth, 1+nesting(item))
		}
	case map[string]any:
		for _, item := range data {
			depth = max(depth, 1+nesting(item))
		}
	}
	return depth
}

// A schemaPattern is a pattern that pays from its schema's budget. It implements jsonschema.Regexp.
type schemaPattern struct {
	*pattern
	schema *Schema
}

func (p *schemaPattern) String() string { return p.re.String() }

func (p *schemaPattern) MatchString(text string) bool {
	matched, err := p.match(text, p.schema.budget)
	abortOnError(err)
	return matched
}

// uniqueItems replaces the library's check, which takes quadratic time on items such as [1,-1] and [-1,1] because
// they have the same hash.
type uniqueItems struct{}

func (uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	seen := make(map[string]int, len(items))
	for i, item := range items {
		raw, _ := Encode(item) // Data can always be encoded.
		if first, repeated := seen[string(raw)]; repeated {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[string(raw)] = i
	}
}
