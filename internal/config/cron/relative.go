package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// relativeDays are the days whose number depends on the month, such as its last day.
type relativeDays struct {
	// beforeLast has 0 for "L", and n for "L-n".
	beforeLast bitSet
	// nearestWorkday has n for "nW", and 0 for "LW".
	nearestWorkday bitSet
	// inWeek has 7*n+weekday for the nth such weekday of the month. n is 0 for the last.
	inWeek bitSet
}

// addDay adds an item of the day of month. It returns false if the item is an ordinary value or range.
func (r *relativeDays) addDay(item string) (ok bool, err error) {
	item = strings.ToUpper(item)
	if day, found := strings.CutSuffix(item, "W"); found {
		n := 0
		if day != "L" {
			n, err = fields[dayField].parseValue(day)
		}
		r.nearestWorkday |= 1 << n
		return true, err
	}
	if item == "L" {
		item = "L-0"
	}
	offset, found := strings.CutPrefix(item, "L-")
	if !found {
		return false, nil
	}
	n, ok := parseNumber(offset)
	if !ok || n > 30 {
		return true, errors.New("give a number of days from 0 to 30 after L-")
	}
	r.beforeLast |= 1 << n
	return true, nil
}

// addWeekday is like addDay, for the day of week.
func (r *relativeDays) addWeekday(item string) (ok bool, err error) {
	name, week, found := strings.Cut(strings.ToUpper(item), "#")
	if !found {
		if name, found = strings.CutSuffix(name, "L"); !found {
			return false, nil
		}
		week = "L"
	}
	n, isNumber := parseNumber(week)
	if week != "L" && (!isNumber || n < 1 || n > 5) {
		return true, fmt.Errorf("%q is not a week from 1 to 5, or L for the last", week)
	}
	if name == "" || hasNumberedDay(name) {
		return true, errors.New("name the day, as in MON#2 or FRI#L, because schedulers number the days differently")
	}
	weekday, err := fields[weekdayField].parseValue(name)
	r.inWeek |= 1 << (7*n + weekday)
	return true, err
}

// hasNumberedDay reports whether a day of week field gives a day by its number. Steps and weeks do not count.
func hasNumberedDay(text string) bool {
	for item := range strings.SplitSeq(text, ",") {
		if end := strings.IndexAny(item, "/#"); end >= 0 {
			item = item[:end]
		}
		if strings.ContainsAny(item, "0123456789") {
			return true
		}
	}
	return false
}

// in returns the days that each of the two day fields selects in a month. The argument is the month's first day.
func (r relativeDays) in(first time.Time) (byDay, byWeekday bitSet) {
	if r == (relativeDays{}) {
		return 0, 0
	}
	last := first.AddDate(0, 1, -1).Day()
	for day := 1; day <= last; day++ {
		weekday := (int(first.Weekday()) + day - 1) % 7
		if r.beforeLast.has(last - day) {
			byDay |= 1 << day
		}
		if r.nearestWorkday.has(day) || day == last && r.nearestWorkday.has(0) {
			byDay |= 1 << nearestWorkday(day, last, time.Weekday(weekday))
		}
		if r.inWeek.has(7*((day+6)/7)+weekday) || day+7 > last && r.inWeek.has(weekday) {
			byWeekday |= 1 << day
		}
	}
	return byDay, byWeekday
}

// nearestWorkday returns the day from Monday to Friday that is nearest to day, and is in the same month.
func nearestWorkday(day, last int, weekday time.Weekday) int {
	switch {
	case weekday == time.Saturday && day == 1:
		return day + 2
	case weekday == time.Saturday:
		return day - 1
	case weekday == time.Sunday && day == last:
		return day - 2
	case weekday == time.Sunday:
		return day + 1
	}
	return day
}
