package flow

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"errand/internal/text/redact"
)

// An error from Check lists up to maxMismatches mismatches of maxMismatchLength bytes each, and counts the rest.
const (
	maxMismatches     = 20
	maxMismatchLength = 240
	// maxCollected is the number of mismatches at which counting stops.
	maxCollected = 10_000
)

// Check validates data. The error lists each mismatch with its field. A nil Schema accepts any data.
func (s *Schema) Check(data any) error {
	if s == nil {
		return nil
	}
	return describeMismatches(s.validate(s.compiled, data, newBudget()))
}

// describeMismatches rewrites the validator's error for people. It returns other errors unchanged.
func describeMismatches(err error) error {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var lines []string
	found := appendMismatches(nil, invalid)
	for _, m := range found {
		lines = append(lines, m.String())
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if len(found) >= maxCollected {
		lines = append(lines[:min(len(lines), maxMismatches)], "and many more")
	} else if rest := len(lines) - maxMismatches; rest > 0 {
		lines = append(lines[:maxMismatches], fmt.Sprintf("and %d more", rest))
	}
	return errors.New(strings.Join(lines, "; "))
}

// A mismatch is one validation failure of the value at path.
type mismatch struct {
	path    []string
	problem string
}

func (m mismatch) String() string {
	var path strings.Builder
	for _, part := range m.path[:min(len(m.path), maxMismatchLength/4)] { // A longer path would be cut off below.
		part = redact.Truncate(part, maxMismatchLength/2)
		if _, err := strconv.Atoi(part); err == nil {
			path.WriteString("[" + part + "]")
		} else if quoted := strconv.Quote(part); len(quoted) != len(part)+2 {
			path.WriteString("[" + quoted + "]")
		} else {
			path.WriteString("." + part)
		}
	}
	subject := cmp.Or(strings.TrimPrefix(path.String(), "."), "the value")
	return redact.Truncate(redact.Truncate(subject, maxMismatchLength/2)+" "+m.problem, maxMismatchLength)
}

// appendMismatches appends the mismatches of an error and its causes, until there are maxCollected.
func appendMismatches(found []mismatch, invalid *jsonschema.ValidationError) []mismatch {
	if len(found) >= maxCollected {
		return found
	}
	start := len(found)
	addOne := func(format string, args ...any) []mismatch {
		return append(found[:start], mismatch{invalid.InstanceLocation, redact.Truncate(fmt.Sprintf(format, args...), maxMismatchLength)})
	}
	addEach := func(names []string, problem string) []mismatch {
		for _, name := range names {
			found = append(found, mismatch{append(slices.Clip(invalid.InstanceLocation), name), problem})
		}
		return found
	}
	switch k := invalid.ErrorKind.(type) {
	case *kind.Required:
		return addEach(k.Missing, "is missing")
	case *kind.AdditionalProperties:
		return addEach(k.Properties, "is not allowed")
	case *kind.FalseSchema:
		return addOne("is not allowed")
	case *kind.Type:
		return addOne("must be %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return addOne("is %s but must be one of %s", briefJSON(k.Got), Text(k.Want))
	case *kind.Const:
		return addOne("is %s but must be %s", briefJSON(k.Got), briefJSON(k.Want))
	case *kind.Pattern:
		return addOne("is %s but must match %s", briefJSON(k.Got), k.Want)
	case *kind.Minimum:
		return addOne("is %s but must be at least %s", formatDecimal(k.Got), formatDecimal(k.Want))
	case *kind.Maximum:
		return addOne("is %s but must be at most %s", formatDecimal(k.Got), formatDecimal(k.Want))
	case *kind.MinLength:
		return addOne("is too short: its length is %d and must be at least %d", k.Got, k.Want)
	case *kind.MaxLength:
		return addOne("is too long: its length is %d and must be at most %d", k.Got, k.Want)
	case *kind.MinItems:
		return addOne("has too few items: it has %d and needs at least %d", k.Got, k.Want)
	case *kind.MaxItems:
		return addOne("has too many items: it has %d and may have at most %d", k.Got, k.Want)
	}
	for _, cause := range invalid.Causes {
		found = appendMismatches(found, cause)
	}
	if len(found) == start {
		return addOne("breaks a rule (%s)", invalid.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
	}
	switch invalid.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		var reasons []string
		for _, m := range found[start:min(len(found), start+maxMismatches)] {
			m.path = m.path[min(len(m.path), len(invalid.InstanceLocation)):]
			reasons = append(reasons, m.String())
		}
		slices.Sort(reasons)
		return addOne("fits none of its alternatives (%s)", strings.Join(slices.Compact(reasons), ", or "))
	}
	return found
}

func formatDecimal(number *big.Rat) string {
	if number.IsInt() {
		return number.RatString()
	}
	nearest, _ := number.Float64()
	return Text(nearest)
}

// installEarlyStopChecks replaces the library's checks of "items" and "additionalProperties" in sub. The library keeps an
// error of about 370 bytes for every item that does not match, so refusing a long list would take seconds.
func (s *Schema) installEarlyStopChecks(sub *jsonschema.Schema) {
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
