// Package cron parses crontab expressions and computes when they fire in a time zone.
//
// Daylight saving changes are handled in two ways. An expression with fixed hours follows the wall clock: all
// skipped times fire once, together, at the end of the gap, and a repeated time fires only the first time. An
// expression whose hour field starts with a star, or lists every hour, follows real time: it fires in both
// repeated hours, and skipped times do not fire.
package cron

import (
	"errors"
	"math"
	"math/bits"
	"strings"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60

	// searchLimit is how far Next searches, in seconds. 29 February on a given weekday can be 40 years away.
	searchLimit = 41 * 366 * secondsPerDay

	// maxClockShift is larger than any backward clock change in any zone, in seconds.
	maxClockShift = 2 * secondsPerDay
)

// An Expression is a parsed crontab expression. It is immutable, so it is safe for concurrent use.
type Expression struct {
	seconds, minutes, hours, days, months, weekdays bitSet

	relative relativeDays

	eitherDay bool // A date must match days or weekdays, not both.
	fixedHour bool
}

// Next returns the first time after the given time at which e fires in zone. It returns the zero time if e does
// not fire within 41 years.
//
// It is written by hand because each of the four cron libraries measured skipped or doubled a run at a clock
// change.
func (e *Expression) Next(after time.Time, zone *time.Location) time.Time {
	// Within one zonePeriod, wall time is real time plus a constant offset. So search in wall time, and if the
	// period ends before the match, search again in the next period.
	from := after.Unix() + 1
	limit := from + searchLimit
	current := zonePeriodAt(after.Unix(), zone)
	for from < limit {
		wall := from + current.offset
		if e.fixedHour && from < current.start+maxClockShift {
			_, before := time.Unix(current.start-1, 0).In(zone).Zone()
			wall = max(wall, current.start+int64(before)) // Skip the wall times that have already occurred.
		}
		match, ok := e.nextWallTime(wall, limit)
		if !ok {
			break
		}
		if at := match - current.offset; at < current.end {
			return time.Unix(at, 0).In(zone)
		}
		from = current.end
		current = zonePeriodAt(from, zone)
		if e.fixedHour && match < from+current.offset { // The clock change skipped the match.
			return time.Unix(from, 0).In(zone)
		}
	}
	return time.Time{}
}

// A zonePeriod is a range of Unix time, from start up to end, in which a zone has one UTC offset.
type zonePeriod struct{ start, end, offset int64 }

func zonePeriodAt(unix int64, zone *time.Location) zonePeriod {
	t := time.Unix(unix, 0).In(zone)
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	period := zonePeriod{start: start.Unix(), end: end.Unix(), offset: int64(offset)}
	switch {
	case end.IsZero():
		period.end = math.MaxInt64
	case period.end <= unix:
		// For years that a zone describes only by a rule, ZoneBounds ends the year after 365 days. The last day of
		// a leap year is then outside its own bounds.
		period.end += secondsPerDay
	}
	return period
}

// nextWallTime returns the first match at or after wall. Wall times are counted like Unix time, with no clock
// changes. The search stops at the first month that begins after limit.
func (e *Expression) nextWallTime(wall, limit int64) (int64, bool) {
	t := time.Unix(wall, 0).UTC()
	year, month, day := t.Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	days := e.daysIn(first)
	if days.has(day) {
		if second, ok := e.nextInDay(t.Clock()); ok {
			return first.Unix() + int64((day-1)*secondsPerDay+second), true
		}
	}
	day, ok := days.next(day + 1)
	for !ok {
		if first = first.AddDate(0, 1, 0); first.Unix() > limit {
			return 0, false
		}
		day, ok = e.daysIn(first).next(1)
	}
	second, _ := e.nextInDay(0, 0, 0)
	return first.Unix() + int64((day-1)*secondsPerDay+second), true
}

// daysIn returns the days on which e fires in a month. The argument is the month's first day.
func (e *Expression) daysIn(first time.Time) bitSet {
	if !e.months.has(int(first.Month())) {
		return 0
	}
	const sixWeeks = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	byDay, byWeekday := e.relative.in(first)
	byDay, byWeekday = byDay|e.days, byWeekday|e.weekdays*sixWeeks>>first.Weekday()<<1
	inMonth := bitRange(1, first.AddDate(0, 1, -1).Day(), 1)
	if e.eitherDay {
		return (byDay | byWeekday) & inMonth
	}
	return byDay & byWeekday & inMonth
}

// nextInDay returns the first match at or after the given time of day, in seconds since midnight.
func (e *Expression) nextInDay(hour, minute, second int) (int, bool) {
	if e.hours.has(hour) {
		if s, ok := e.seconds.next(second); ok && e.minutes.has(minute) {
			return hour*3600 + minute*60 + s, true
		}
		if m, ok := e.minutes.next(minute + 1); ok {
			return hour*3600 + m*60 + e.seconds.first(), true
		}
	}
	h, ok := e.hours.next(hour + 1)
	return h*3600 + e.minutes.first()*60 + e.seconds.first(), ok
}

// A bitSet is a set of numbers from 0 to 63.
type bitSet uint64

// bitRange returns the set of low, low+step, low+2*step and so on, up to and including high.
func bitRange(low, high, step int) bitSet {
	var s bitSet
	for n := low; n <= high; n += step {
		s |= 1 << n
	}
	return s
}

func (s bitSet) has(n int) bool { return s&(1<<n) != 0 }

func (s bitSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// next returns the smallest member that is at least n.
func (s bitSet) next(n int) (int, bool) {
	rest := s >> n << n
	return rest.first(), rest != 0
}

// A Timing says when a schedule fires. Exactly one of Expression, Every and At is set.
type Timing struct {
	Expression *Expression
	Every      time.Duration
	At         time.Time
	Zone       *time.Location
}

// Next returns the first firing time after the given time, in t.Zone. It returns the zero time if there is none.
// Intervals of Every are counted from anchor.
func (t Timing) Next(after, anchor time.Time) time.Time {
	switch {
	case t.Expression != nil:
		return t.Expression.Next(after, t.Zone)
	case t.Every > 0:
		return anchor.Add(max(0, after.Sub(anchor)).Truncate(t.Every)).Add(t.Every).In(t.Zone)
	case t.At.After(after):
		return t.At.In(t.Zone)
	}
	return time.Time{}
}

// ParseTime parses a date and a time of day, with a precision of one second. A time without an offset is in zone.
// If a clock change skips that time, the result is the end of the gap. If it repeats the time, the result is the
// first occurrence.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	date, clock, _ := strings.Cut(strings.Replace(strings.ToUpper(strings.TrimSpace(normalizeASCII(text))), " ", "T", 1), "T")
	text = date + "T" + strings.ReplaceAll(clock, " ", "")
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.Parse(layout+"Z07:00", text); err == nil {
			return t.Truncate(time.Second), nil
		}
		if wall, err := time.Parse(layout, text); err == nil {
			once := Expression{
				seconds: 1 << wall.Second(), minutes: 1 << wall.Minute(), hours: 1 << wall.Hour(),
				days: 1 << wall.Day(), months: 1 << wall.Month(), weekdays: bitRange(0, 6, 1), fixedHour: true,
			}
			return once.Next(wall.Add(-maxClockShift*time.Second), zone), nil
		}
	}
	return time.Time{}, errors.New("must be a date and a time, as in 2027-01-04 09:00 or 2027-01-04T09:00:00+08:00")
}
