package cron

import (
	"errors"
	"strings"
	"time"
)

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
