package flow

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A shape is a list of schemas that a value must all match. It is nil if nothing is known about the value.
type shape []*jsonschema.Schema

func (s *Schema) shape() shape {
	if s == nil {
		return nil
	}
	return shape(nil).add(s.compiled)
}

// add returns the shape plus a schema and the schemas that it includes through $ref and allOf.
func (s shape) add(schema *jsonschema.Schema) shape {
	if schema == nil || slices.Contains(s, schema) {
		return s
	}
	s = append(s, schema).add(schema.Ref)
	for _, part := range schema.AllOf {
		s = s.add(part)
	}
	return s
}

func (s shape) property(name string) (inner shape) {
	for _, schema := range s {
		inner = inner.add(schema.Properties[name])
	}
	return inner
}

func (s shape) item() (inner shape) {
	for _, schema := range s {
		if len(schema.PrefixItems) > 0 {
			return nil
		}
		for _, extension := range schema.Extensions {
			if items, ok := extension.(listItems); ok {
				inner = inner.add(items.schema)
			}
		}
	}
	return inner
}

// properties returns the sorted names of the declared and required properties.
func (s shape) properties() (names []string) {
	for _, schema := range s {
		names = slices.AppendSeq(names, maps.Keys(schema.Properties))
		names = append(names, schema.Required...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isUnknownProperty reports whether the shape lists its properties and name is not one of them. Unlike JSON
// Schema, it treats the list as complete unless the schema explicitly allows more, because an unlisted name is
// nearly always a typo.
func (s shape) isUnknownProperty(name string) bool {
	listed := false
	for _, schema := range s {
		open := schema.AdditionalProperties != nil && schema.AdditionalProperties != false
		hasAlternatives := len(schema.PatternProperties)+len(schema.AnyOf)+len(schema.OneOf)+len(schema.DependentSchemas) > 0 || schema.If != nil
		if open || hasAlternatives || schema.Properties[name] != nil || slices.Contains(schema.Required, name) {
			return false
		}
		listed = listed || len(schema.Properties) > 0 || schema.AdditionalProperties == false
	}
	return listed
}

// types returns the JSON types that the shape declares, or nil. It looks one level into anyOf and oneOf.
func (s shape) types() (types []string) {
	if types = s.ownTypes(); types != nil {
		return types
	}
	for _, alternative := range s.alternatives() {
		own := alternative.ownTypes()
		if own == nil {
			return nil
		}
		types = append(types, own...)
	}
	return types
}

func (s shape) ownTypes() []string {
	for _, schema := range s {
		if schema.Types != nil {
			return schema.Types.ToStrings()
		}
	}
	return nil
}

// alternatives returns the shapes of the first anyOf or oneOf.
func (s shape) alternatives() (all []shape) {
	for _, schema := range s {
		for _, part := range slices.Concat(schema.AnyOf, schema.OneOf) {
			all = append(all, shape(nil).add(part))
		}
		if all != nil {
			break
		}
	}
	return all
}

// hasEnum reports whether the shape, or one of its alternatives, has an enum or a const.
func (s shape) hasEnum() bool {
	all := slices.Concat(append(s.alternatives(), s)...)
	return slices.ContainsFunc(all, func(schema *jsonschema.Schema) bool { return schema.Enum != nil || schema.Const != nil })
}

// allows reports whether the shape accepts at least one of these JSON types.
func (s shape) allows(types ...string) bool {
	stated := s.types()
	return stated == nil || slices.ContainsFunc(types, func(t string) bool { return slices.Contains(stated, t) })
}

func (s shape) defaultValue() (any, bool) {
	for _, schema := range s {
		if schema.Default != nil {
			raw, _ := Encode(*schema.Default) // The default was decoded from JSON.
			data, err := Decode(raw)
			return data, err == nil
		}
	}
	return nil, false
}

// withDefaults returns a copy of data with the defaults added. The result is incomplete if the budget runs out.
func (s shape) withDefaults(data any, b *budget) any {
	if s == nil || b.spend(len(s)+len(s)*len(s)/32) != nil {
		return data
	}
	switch data := data.(type) {
	case []any:
		item, filled := s.item(), make([]any, len(data))
		for i := range data {
			filled[i] = item.withDefaults(data[i], b)
		}
		return filled
	case map[string]any:
		filled := make(map[string]any, len(data))
		maps.Copy(filled, data)
		for _, name := range s.properties() {
			property := s.property(name)
			if b.spend(4+len(s)+len(property)*len(property)/32) != nil {
				break
			}
			if given, ok := data[name]; ok {
				filled[name] = property.withDefaults(given, b)
			} else if value, ok := property.defaultValue(); ok {
				filled[name] = value
				_ = b.spend(objectCost + 8*deepCost(value, b.left)) // The next spend fails if this one does.
			}
		}
		return filled
	}
	return data
}
