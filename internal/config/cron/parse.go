package cron

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// MaxLength is the maximum size of an expression, in bytes. Listing every value of every field takes about 600.
const MaxLength = 1000

const example = `as in "0 9 * * mon-fri"`

// Parse parses an expression. It has five fields (minute, hour, day of month, month and day of week) and an
// optional seconds field before them. It may also be @hourly, @daily, @midnight, @weekly, @monthly, @yearly or
// @annually.
//
// A field is a list of values, ranges and stars, each with an optional step. Months and weekdays may be names, and
// both 0 and 7 mean Sunday. If either day field starts with a star, a date must match both day fields. Otherwise
// it must match one of them. The day of month may also be L (the last), L-2, 15W (the nearest workday) or LW, and
// the day of week MON#2 (the second Monday) or MON#L. An expression that can never fire is an error.
//
// The parser is written by hand because netresearch/go-cron v0.15.1 refuses "Monday" and "*/60", reads the weekday
// "1/2" differently, and accepts 11 of the 40 invalid expressions in our tests.
func Parse(expression string) (*Expression, error) {
	if len(expression) > MaxLength {
		return nil, fmt.Errorf("the expression is longer than %d bytes: shorten its lists with ranges and steps", MaxLength)
	}
	texts, err := splitFields(normalizeASCII(expression))
	if err != nil {
		return nil, err
	}
	var hint string
	if len(texts) == len(fields) {
		hint = " (six fields begin with the second, and end with the day of week)"
	} else {
		texts = slices.Insert(texts, 0, "0")
	}

	if texts[dayField] == "?" && hasNumberedDay(texts[weekdayField]) {
		return nil, fmt.Errorf(`day of week %q: name the days, as in MON-FRI, because "?" comes from Quartz, where 1 is Sunday and not Monday`, texts[weekdayField])
	}
	e := new(Expression)
	addRelative := [len(fields)]func(string) (bool, error){dayField: e.relative.addDay, weekdayField: e.relative.addWeekday}
	for i, values := range []*bitSet{&e.seconds, &e.minutes, &e.hours, &e.days, &e.months, &e.weekdays} {
		if *values, err = fields[i].parse(texts[i], addRelative[i]); err != nil {
			return nil, fmt.Errorf("%s %q: %w%s", fields[i].name, texts[i], err, hint)
		}
	}
	e.fixedHour = !isWildcard(texts[hourField]) && e.hours != bitRange(0, 23, 1)
	e.eitherDay = !isWildcard(texts[dayField]) && !isWildcard(texts[weekdayField])
	if !e.canFire() {
		return nil, fmt.Errorf("day of month %q never comes in month %q: choose an earlier day or another month",
			texts[dayField], texts[monthField])
	}
	return e, nil
}

// splitFields returns an expression's five or six fields. It expands shorthands such as @daily.
func splitFields(expression string) ([]string, error) {
	texts := strings.Fields(expression)
	if len(texts) == 0 {
		return nil, errors.New("the expression is empty: give five fields, " + example)
	}
	first := strings.ToLower(texts[0])
	switch {
	case strings.HasPrefix(first, "tz="), strings.HasPrefix(first, "cron_tz="):
		return nil, errors.New("a time zone is not part of the expression: give it as the zone")
	case first == "@every":
		return nil, errors.New("@every is not cron: give the interval as every, in place of cron")
	case first[0] == '@':
		meaning := shorthands[first]
		if meaning == "" {
			return nil, fmt.Errorf("%q is unknown: use @hourly, @daily, @weekly, @monthly, @yearly or five fields", texts[0])
		}
		if len(texts) > 1 {
			return nil, fmt.Errorf("%s takes nothing after it: for another time give five fields, %s", first, example)
		}
		return strings.Fields(meaning), nil
	case slices.ContainsFunc(texts, isPartialField):
		return nil, errors.New(`a field begins or ends with ",", "-" or "/": write it whole and without spaces, as in "1,15" or "mon-fri"`)
	case len(texts) != len(fields) && len(texts) != len(fields)-1:
		return nil, fmt.Errorf("the expression needs five fields and has %d: give minute, hour, day of month, month and day of week, %s, with the second before them if you need it",
			len(texts), example)
	}
	return texts, nil
}

var shorthands = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// isPartialField reports whether text starts or ends with an operator, as "1," does in "1, 15".
func isPartialField(text string) bool { return strings.Trim(text, ",-/") != text }

func isWildcard(text string) bool { return text[0] == '*' || text == "?" }

// canFire reports whether any date matches. Every kind of year occurs within 28 years.
func (e *Expression) canFire() bool {
	for month := range 28 * 12 {
		if e.daysIn(time.Date(2000, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC)) != 0 {
			return true
		}
	}
	return false
}

// normalizeASCII converts full-width characters and typographic dashes to ASCII, and removes invisible characters.
// Input methods and word processors produce them.
func normalizeASCII(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case '！' <= r && r <= '～':
			return r - '！' + '!'
		case r == '、':
			return ','
		case unicode.Is(unicode.Dash, r):
			return '-'
		case unicode.Is(unicode.Cf, r): // Invisible characters, such as a zero-width space.
			return -1
		}
		return r
	}, text)
}
