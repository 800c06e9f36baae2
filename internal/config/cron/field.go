package cron

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A field describes one field of an expression, such as the hour, and its valid values.
type field struct {
	name        string
	low, high   int
	names       []string // The names of the values, starting at low.
	isDay       bool     // In a day field, "?" means "*".
	wrapsAround bool     // The value high+1 means low, as 7 means Sunday.
}

const (
	secondField = iota
	minuteField
	hourField
	dayField
	monthField
	weekdayField
)

var fields = [...]field{
	secondField: {name: "second", high: 59},
	minuteField: {name: "minute", high: 59},
	hourField:   {name: "hour", high: 23},
	dayField:    {name: "day of month", low: 1, high: 31, isDay: true},
	monthField: {name: "month", low: 1, high: 12, names: []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}},
	weekdayField: {name: "day of week", high: 6, isDay: true, wrapsAround: true, names: []string{
		"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday",
	}},
}

// minNameLength is the shortest accepted abbreviation of a month or a weekday.
const minNameLength = 3

// parse returns the set of values that a field's text lists. It offers each item to addRelative first, unless
// that is nil.
func (f *field) parse(text string, addRelative func(item string) (bool, error)) (bitSet, error) {
	if f.isDay && text == "?" {
		text = "*"
	}
	var values bitSet
	for item := range strings.SplitSeq(text, ",") {
		if addRelative != nil {
			if added, err := addRelative(item); err != nil {
				return 0, err
			} else if added {
				continue
			}
		}
		bounds, stepText, hasStep := strings.Cut(item, "/")
		low, high, err := f.parseRange(bounds, hasStep)
		if err != nil {
			return 0, err
		}
		step := 1
		if hasStep {
			if step, err = f.parseStep(stepText); err != nil {
				return 0, err
			}
		}
		values |= bitRange(low, high, step)
	}
	if repeated := f.high + 1; values.has(repeated) {
		values = values&^(1<<repeated) | 1<<f.low
	}
	return values, nil
}

// parseRange parses a star, a range or a single value. A single value with a step extends to the field's maximum.
func (f *field) parseRange(text string, hasStep bool) (low, high int, err error) {
	if text == "*" {
		return f.low, f.high, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if low, err = f.parseValue(from); err != nil {
		return 0, 0, err
	}
	switch {
	case !isRange && hasStep:
		return low, max(low, f.high), nil
	case !isRange:
		return low, low, nil
	}
	if high, err = f.parseValue(to); err != nil {
		return 0, 0, err
	}
	if f.wrapsAround && low != high { // Sunday is 0 at the start of a range, and 7 at its end.
		if low > f.high {
			low = f.low
		} else if high == f.low {
			high = f.high + 1
		}
	}
	if low > high {
		return 0, 0, fmt.Errorf("%s runs backwards: to go round, write %d-%d,%d-%d", text, low, f.high, f.low, high)
	}
	return low, high, nil
}

func (f *field) parseValue(text string) (int, error) {
	maxValue := f.high
	if f.wrapsAround {
		maxValue++
	}
	if n, ok := parseNumber(text); ok && f.low <= n && n <= maxValue {
		return n, nil
	}
	for i, name := range f.names {
		if minNameLength <= len(text) && len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return f.low + i, nil
		}
	}

	choices := fmt.Sprintf("a number from %d to %d", f.low, maxValue)
	if f.names != nil {
		choices += fmt.Sprintf(" or a name from %s to %s", f.names[0][:minNameLength], f.names[len(f.names)-1][:minNameLength])
	}
	if text == "" {
		return 0, errors.New("a value is missing: give " + choices)
	}
	return 0, fmt.Errorf("%q is not %s", text, choices)
}

func (f *field) parseStep(text string) (int, error) {
	count := f.high - f.low + 1
	step, ok := parseNumber(text)
	switch {
	case !ok || step == 0:
		return 0, fmt.Errorf("the step %q is not a number from 1 to %d", text, count)
	case step > count:
		return 0, fmt.Errorf("a step starts afresh after %d values, so it cannot be %d: for a longer interval give every, in place of cron", count, step)
	}
	return step, nil
}

// parseNumber parses a decimal number with no sign.
func parseNumber(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}
