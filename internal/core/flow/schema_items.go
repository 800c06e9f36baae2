package flow

import (
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// limitMismatches replaces the library's checks of "items" and "additionalProperties" in sub. The library keeps an
// error of about 370 bytes for every item that does not match, so refusing a long list would take seconds.
func (s *Schema) limitMismatches(sub *jsonschema.Schema) {
	if item, ok := sub.Items.(*jsonschema.Schema); ok { // This is the form of draft 7 and older.
		sub.Items, sub.Items2020 = nil, item
	}
	if sub.Items2020 != nil {
		sub.Items2020, sub.Extensions = nil, append(sub.Extensions, listItems{s, sub.Items2020, len(sub.PrefixItems)})
	}
	if rest, ok := sub.AdditionalProperties.(*jsonschema.Schema); ok && len(sub.PatternProperties) == 0 {
		// The value true tells shape that the object may still have other properties.
		sub.AdditionalProperties, sub.Extensions = true, append(sub.Extensions, additionalProperties{s, rest, sub.Properties})
	}
}

// validateItem validates one item or property, and reports whether the caller should go on to the next. After more
// than maxCollected mismatches, each list or object stops at its next mismatch.
func (s *Schema) validateItem(ctx *jsonschema.ValidatorContext, schema *jsonschema.Schema, key string, item any) bool {
	before := s.badItems
	err := ctx.Validate(schema, item, []string{key})
	if err == nil {
		return true
	}
	ctx.AddErr(err)
	s.badItems = max(s.badItems, before+1) // An inner list has already counted its own items.
	return s.badItems <= maxCollected
}

// listItems implements the keyword "items".
type listItems struct {
	owner  *Schema
	schema *jsonschema.Schema
	first  int // Earlier items belong to prefixItems.
}

func (l listItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	for i := l.first; i < len(items); i++ {
		if !l.owner.validateItem(ctx, l.schema, strconv.Itoa(i), items[i]) {
			return
		}
	}
}

// additionalProperties implements the keyword of that name, for a schema with no patternProperties.
type additionalProperties struct {
	owner    *Schema
	schema   *jsonschema.Schema
	declared map[string]*jsonschema.Schema
}

func (a additionalProperties) Validate(ctx *jsonschema.ValidatorContext, value any) {
	object, _ := value.(map[string]any)
	for key, item := range object {
		if a.declared[key] == nil && !a.owner.validateItem(ctx, a.schema, key, item) {
			return
		}
	}
}
