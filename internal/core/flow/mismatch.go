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
)

// Check returns an error that lists each way in which data does not fit, by field. A nil Schema
// fits all.
func (s *Schema) Check(data any) error {
	if s == nil {
		return nil
	}
	var invalid *jsonschema.ValidationError
	if err := s.compiled.Validate(data); !errors.As(err, &invalid) {
		return err
	}
	var lines []string
	for _, m := range mismatches(invalid) {
		lines = append(lines, m.String())
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if rest := len(lines) - maxMismatches; rest > 0 {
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
	for _, part := range m.path {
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

func mismatches(invalid *jsonschema.ValidationError) (found []mismatch) {
	here := func(format string, args ...any) []mismatch {
		return []mismatch{{invalid.InstanceLocation, fmt.Sprintf(format, args...)}}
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
		found = append(found, mismatches(cause)...)
	}
	if len(found) == 0 {
		return here("breaks a rule (%s)", invalid.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
	}
	switch invalid.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		var reasons []string
		for _, m := range found {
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
