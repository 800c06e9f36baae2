package cron_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// A randomField is a random cron field: its text, and the values that the text should select.
type randomField struct {
	text   string
	values [60]bool
}

func (c *randomField) isWildcard() bool { return c.text[0] == '*' }

func (c *randomField) count() (n int) {
	for _, chosen := range c.values {
		if chosen {
			n++
		}
	}
	return n
}

// newRandomField returns a random field. It is a plain star with probability 1/stars, and it prefers the likely
// values.
func newRandomField(r *rand.Rand, low, high, stars int, likely ...int) *randomField {
	value := func() int {
		if len(likely) > 0 && r.IntN(4) > 0 {
			return likely[r.IntN(len(likely))]
		}
		return low + r.IntN(high-low+1)
	}
	c := new(randomField)
	var items []string
	add := func(text string, from, to, step int) {
		items = append(items, text)
		for n := from; n <= to; n += step {
			c.values[n] = true
		}
	}
	if r.IntN(stars) == 0 {
		add("*", low, high, 1)
	}
	for len(items) == 0 || items[0] != "*" && r.IntN(3) == 0 {
		a, b, step := value(), value(), 1+r.IntN(high/2)
		a, b = min(a, b), max(a, b)
		switch r.IntN(7) {
		case 0:
			add(fmt.Sprintf("*/%d", step), low, high, step)
		case 1:
			add(fmt.Sprintf("%d-%d/%d", a, b, step), a, b, step)
		case 2:
			add(fmt.Sprintf("%d-%d", a, b), a, b, 1)
		default:
			n := value()
			add(fmt.Sprint(n), n, n, 1)
		}
	}
	c.text = strings.Join(items, ",")
	return c
}

// A referenceExpression is a random expression that computes its times without using the cron package.
type referenceExpression struct{ minute, hour, day, month, weekday *randomField }

func (m referenceExpression) String() string {
	return strings.Join([]string{m.minute.text, m.hour.text, m.day.text, m.month.text, m.weekday.text}, " ")
}

// times returns the Unix time of each reading that matches m.
func (m referenceExpression) times(hours []clockHour) (times []int64) {
	for _, h := range hours {
		day, weekday := m.day.values[h.day], m.weekday.values[h.weekday]
		date := day || weekday
		if m.day.isWildcard() || m.weekday.isWildcard() {
			date = day && weekday
		}
		if !date || !m.month.values[h.month] || !m.hour.values[h.hour] {
			continue
		}
		for _, r := range h.readings {
			if m.minute.values[r.minute] {
				times = append(times, r.unix)
			}
		}
	}
	return slices.Compact(times)
}

// A clockHour holds consecutive readings of a wall clock within the same hour.
type clockHour struct {
	sinceEpoch                int64
	hour, day, month, weekday int
	readings                  []clockReading
}

// A clockReading is a minute on the wall clock, and the Unix time at which a match would fire.
type clockReading struct{ minute, unix int64 }

func appendReading(hours []clockHour, wall, unix int64) []clockHour {
	if len(hours) == 0 || hours[len(hours)-1].sinceEpoch != wall/3600 {
		t := time.Unix(wall, 0).UTC()
		hours = append(hours, clockHour{wall / 3600, t.Hour(), t.Day(), int(t.Month()), int(t.Weekday()), make([]clockReading, 0, 60)})
	}
	h := &hours[len(hours)-1]
	h.readings = append(h.readings, clockReading{wall / 60 % 60, unix})
	return hours
}

// scanClock reads a zone's clock every minute from start up to end. Shown has every reading. Reached has each wall
// time once, at the moment when the clock first reached or skipped it.
func scanClock(start, end int64, zone *time.Location) (shown, reached []clockHour) {
	var furthest int64
	for unix := start; unix < end; unix += 60 {
		_, offset := time.Unix(unix, 0).In(zone).Zone()
		wall := unix + int64(offset)
		shown = appendReading(shown, wall, unix)
		if unix == start {
			furthest = wall - 60
		}
		for furthest < wall {
			furthest += 60
			reached = appendReading(reached, furthest, unix)
		}
	}
	return shown, reached
}

// newRandomExpression returns a random expression that prefers the hours at which clocks change.
func newRandomExpression(r *rand.Rand) referenceExpression {
	m := referenceExpression{day: newRandomField(r, 1, 31, 2, 1, 28, 29), month: newRandomField(r, 1, 12, 2), weekday: newRandomField(r, 0, 6, 2, 0, 6)}
	if r.IntN(2) == 0 { // Fire every day, to cover every clock change.
		m.day, m.month, m.weekday = newRandomField(r, 1, 31, 1), newRandomField(r, 1, 12, 1), newRandomField(r, 0, 6, 1)
	}
	for m.hour == nil || m.hour.count()*m.minute.count() > 60 { // More times per day would only slow the test.
		m.minute, m.hour = newRandomField(r, 0, 59, 10, 0, 15, 30, 45, 59), newRandomField(r, 0, 23, 4, 23, 0, 1, 2, 2, 3)
	}
	return m
}

func TestNextMatchesMinuteByMinuteScan(t *testing.T) {
	t.Parallel()
	for name, year := range map[string]int{
		"Australia/Lord_Howe": 2027, // changes by half an hour
		"America/Santiago":    2027, // at midnight
		"Pacific/Apia":        2011, // skips a day
		"Africa/Casablanca":   2025, // goes back for Ramadan
		"Antarctica/Troll":    2027, // changes by two hours
		"Europe/Berlin":       2040, // a leap year, after the zone's last listed transition
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			zone, r := zone(t, name), rand.New(rand.NewPCG(uint64(year), uint64(len(name))))
			start := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
			end := start.AddDate(1, 0, 2)
			shown, reached := scanClock(start.Unix(), end.Unix(), zone)
			for range 20 {
				m, hours := newRandomExpression(r), reached
				if m.hour.isWildcard() || m.hour.count() == 24 {
					hours = shown
				}
				e, last := parse(t, m.String()), start.Unix()-1
				for _, want := range m.times(hours) {
					for _, after := range []int64{last, last + r.Int64N(want-last)} {
						if got := e.Next(time.Unix(after, 0), zone); got.Unix() != want {
							t.Fatalf("%q after %v: %v, want %v", m, time.Unix(after, 0).In(zone), got, time.Unix(want, 0).In(zone))
						}
					}
					last = want
				}
				if got := e.Next(time.Unix(last, 0), zone); got.Before(end) {
					t.Fatalf("%q fires at %v, which the walk did not find", m, got)
				}
			}
		})
	}
}
