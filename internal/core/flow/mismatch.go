package flow

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// The error of Check spells out this many mismatches, in this many bytes each, and counts the rest.
const (
	maxMismatches     = 20
	maxMismatchLength = 240
	// maxCollected is how many mismatches are counted.
	maxCollected = 10_000
)

// Check returns an error that lists each way in which data does not fit, by field. A nil Schema
// fits all.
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

// A mismatch is one way in which the value at path does not fit.
type mismatch struct {
	path    []string
	problem string
}

func (m mismatch) String() string {
	var path strings.Builder
	for _, part := range m.path[:min(len(m.path), maxMismatchLength/4)] { // A longer path would be cut off below.
		part = clip(part, maxMismatchLength/2)
		if _, err := strconv.Atoi(part); err == nil {
			path.WriteString("[" + part + "]")
		} else if quoted := strconv.Quote(part); len(quoted) != len(part)+2 {
			path.WriteString("[" + quoted + "]")
		} else {
			path.WriteString("." + part)
		}
	}
	subject := strings.TrimPrefix(path.String(), ".")
	if subject == "" {
		subject = "the value"
	}
	return clip(clip(subject, maxMismatchLength/2)+" "+m.problem, maxMismatchLength)
}

// appendMismatches appends the mismatches of an error and its causes, until there are maxCollected.
func appendMismatches(found []mismatch, invalid *jsonschema.ValidationError) []mismatch {
	if len(found) >= maxCollected {
		return found
	}
	start := len(found)
	here := func(format string, args ...any) []mismatch {
		return append(found[:start], mismatch{invalid.InstanceLocation, clip(fmt.Sprintf(format, args...), maxMismatchLength)})
	}
	each := func(names []string, problem string) []mismatch {
		for _, name := range names {
			found = append(found, mismatch{append(slices.Clip(invalid.InstanceLocation), name), problem})
		}
		return found
	}
	switch k := invalid.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, "is missing")
	case *kind.AdditionalProperties:
		return each(k.Properties, "is not allowed")
	case *kind.FalseSchema:
		return here("is not allowed")
	case *kind.Type:
		return here("must be %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return here("is %s but must be one of %s", brief(k.Got), Text(k.Want))
	case *kind.Const:
		return here("is %s but must be %s", brief(k.Got), brief(k.Want))
	case *kind.Pattern:
		return here("is %s but must match %s", brief(k.Got), k.Want)
	case *kind.Minimum:
		return here("is %s but must be at least %s", decimal(k.Got), decimal(k.Want))
	case *kind.Maximum:
		return here("is %s but must be at most %s", decimal(k.Got), decimal(k.Want))
	case *kind.MinLength:
		return here("is too short: its length is %d and must be at least %d", k.Got, k.Want)
	case *kind.MaxLength:
		return here("is too long: its length is %d and must be at most %d", k.Got, k.Want)
	case *kind.MinItems:
		return here("has too few items: it has %d and needs at least %d", k.Got, k.Want)
	case *kind.MaxItems:
		return here("has too many items: it has %d and may have at most %d", k.Got, k.Want)
	}
	for _, cause := range invalid.Causes {
		found = appendMismatches(found, cause)
	}
	if len(found) == start {
		return here("breaks a rule (%s)", invalid.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
	}
	switch invalid.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		var reasons []string
		for _, m := range found[start:min(len(found), start+maxMismatches)] {
			m.path = m.path[min(len(m.path), len(invalid.InstanceLocation)):]
			reasons = append(reasons, m.String())
		}
		slices.Sort(reasons)
		return here("fits none of its alternatives (%s)", strings.Join(slices.Compact(reasons), ", or "))
	}
	return found
}

func decimal(number *big.Rat) string {
	if number.IsInt() {
		return number.RatString()
	}
	nearest, _ := number.Float64()
	return Text(nearest)
}

// brief returns the start of data as JSON, for a message.
func brief(data any) string {
	if text, ok := data.(string); ok {
		data = clip(text, 64)
	}
	raw, err := Encode(data)
	if err != nil {
		return fmt.Sprintf("a %T", data)
	}
	return clip(string(raw), 60)
}

// clip shortens text to about limit bytes, and shows where it did.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
