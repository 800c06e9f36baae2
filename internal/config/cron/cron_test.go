package cron_test

import (
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	t.Parallel()
	const (
		berlin   = "Europe/Berlin"
		newYork  = "America/New_York"
		santiago = "America/Santiago"
		lordHowe = "Australia/Lord_Howe"
	)
	for _, c := range []struct {
		name, expression, zone string
		times                  string // The start time, followed by each expected time.
	}{
		{"clock-change: nine stays nine", "0 9 * * *", berlin,
			"2026-10-24T00:00:00+02:00 2026-10-24T09:00:00+02:00 2026-10-25T09:00:00+01:00 2026-10-26T09:00:00+01:00"},
		{"clock-change: the repeated hour", "30 2 * * *", berlin,
			"2026-10-25T00:00:00+02:00 2026-10-25T02:30:00+02:00 2026-10-26T02:30:00+01:00"},
		{"clock-change: the skipped hour", "30 2 * * *", berlin,
			"2027-03-28T00:00:00+01:00 2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00"},
		{"asked during the repeat", "30 2 * * *", berlin,
			"2026-10-25T02:10:00+01:00 2026-10-26T02:30:00+01:00"},
		{"asked just before the gap", "30 2 * * *", berlin,
			"2027-03-28T01:59:59.999+01:00 2027-03-28T03:00:00+02:00"},
		{"skipped times join the one at the gap's end", "0,30 2,3 * * *", berlin,
			"2027-03-28T00:00:00+01:00 2027-03-28T03:00:00+02:00 2027-03-28T03:30:00+02:00"},
		{"a skipped time", "30 2 * * *", newYork,
			"2027-03-14T00:00:00-05:00 2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		{"a repeated time", "30 1 * * *", newYork,
			"2027-11-07T00:00:00-04:00 2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		{"a wildcard hour, repeated", "30 * * * *", newYork,
			"2027-11-07T01:00:00-04:00 2027-11-07T01:30:00-04:00 2027-11-07T01:30:00-05:00 2027-11-07T02:30:00-05:00"},
		{"a wildcard hour, skipped", "30 * * * *", newYork,
			"2027-03-14T01:00:00-05:00 2027-03-14T01:30:00-05:00 2027-03-14T03:30:00-04:00"},
		{"month-end", "0 9 L * *", "UTC",
			"2028-01-01T00:00:00Z 2028-01-31T09:00:00Z 2028-02-29T09:00:00Z 2028-03-31T09:00:00Z 2028-04-30T09:00:00Z"},
		{"month-end: in a list, and two days before", "0 9 15,L-2 * *", "UTC",
			"2027-02-01T00:00:00Z 2027-02-15T09:00:00Z 2027-02-26T09:00:00Z 2027-03-15T09:00:00Z 2027-03-29T09:00:00Z"},
		{"month-end: the last workday", "0 9 LW * *", "UTC",
			"2027-01-01T00:00:00Z 2027-01-29T09:00:00Z 2027-02-26T09:00:00Z 2027-03-31T09:00:00Z"},
		{"the nearest workday stays in its month", "0 9 1W,15W 5,8 *", "UTC",
			"2027-04-01T00:00:00Z 2027-05-03T09:00:00Z 2027-05-14T09:00:00Z 2027-08-02T09:00:00Z 2027-08-16T09:00:00Z"},
		{"the second Monday", "0 9 * * MON#2", "UTC",
			"2027-01-01T00:00:00Z 2027-01-11T09:00:00Z 2027-02-08T09:00:00Z 2027-03-08T09:00:00Z"},
		{"the last Friday and a fifth Sunday", "0 0 9 ? * FRI#L,SUN#5", "UTC",
			"2027-01-01T00:00:00Z 2027-01-29T09:00:00Z 2027-01-31T09:00:00Z 2027-02-26T09:00:00Z 2027-03-26T09:00:00Z"},
		{"the 13th or a Friday", "0 9 13 * 5", newYork,
			"2027-01-07T00:00:00-05:00 2027-01-08T09:00:00-05:00 2027-01-13T09:00:00-05:00 2027-01-15T09:00:00-05:00"},
		{"an odd day and a Friday", "0 9 */2 * 5", "UTC",
			"2027-01-02T00:00:00Z 2027-01-15T09:00:00Z 2027-01-29T09:00:00Z 2027-02-05T09:00:00Z"},
		{"a day that never comes or a Monday", "0 9 30 2 1", "UTC",
			"2027-01-01T00:00:00Z 2027-02-01T09:00:00Z 2027-02-08T09:00:00Z"},
		{"a skipped midnight", "0 0 * * *", santiago,
			"2027-09-04T12:00:00-04:00 2027-09-05T01:00:00-03:00 2027-09-06T00:00:00-03:00"},
		{"the Monday after a skipped midnight", "0 9 * * 1", santiago,
			"2027-09-01T00:00:00-04:00 2027-09-06T09:00:00-03:00"},
		{"a change of half an hour", "0 9 * * *", lordHowe,
			"2027-10-02T12:00:00+10:30 2027-10-03T09:00:00+11:00 2027-10-04T09:00:00+11:00"},
		{"a skipped day", "0 9 * * *", "Pacific/Apia",
			"2011-12-29T12:00:00-10:00 2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00"},
		{"7 is Sunday", "0 9 * * 7", "UTC",
			"2027-01-01T00:00:00Z 2027-01-03T09:00:00Z 2027-01-10T09:00:00Z"},
		{"seconds", "10,50 0,59 0,23 * * *", "UTC",
			"2026-12-31T23:59:10.5Z 2026-12-31T23:59:50Z 2027-01-01T00:00:10Z 2027-01-01T00:00:50Z 2027-01-01T00:59:10Z"},
		{"every second, as the clock goes back", "* * * * * *", berlin,
			"2026-10-25T02:59:58+02:00 2026-10-25T02:59:59+02:00 2026-10-25T02:00:00+01:00 2026-10-25T02:00:01+01:00"},
		{"the end of a leap year", "0 12 * * *", berlin,
			"2040-12-30T13:00:00+01:00 2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
		{"the rarest date", "0 0 29 2 */7", berlin,
			"2061-01-01T00:00:00+01:00 2088-02-29T00:00:00+01:00 2128-02-29T00:00:00+01:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e, times := parse(t, c.expression), strings.Fields(c.times)
			at, err := time.Parse(time.RFC3339, times[0])
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range times[1:] {
				at = e.Next(at, zone(t, c.zone))
				if got := at.Format(time.RFC3339Nano); got != want {
					t.Fatalf("%q fires at %s, want %s", c.expression, got, want)
				}
			}
		})
	}
}

func TestNextIsZeroIfEveryMatchIsSkipped(t *testing.T) {
	t.Parallel()
	// Havana skips the first hour of the second Sunday in March. The hour field starts with a star, so skipped
	// times do not fire.
	got := parse(t, "30 */24 8-14 mar */7").Next(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), zone(t, "America/Havana"))
	if !got.IsZero() {
		t.Errorf("it fires at %v", got)
	}
}

func BenchmarkNext(b *testing.B) {
	berlin := zone(b, "Europe/Berlin")
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, expression := range []string{"* * * * * *", "0 9 * * 1-5", "@monthly", "@yearly"} {
		b.Run(expression, func(b *testing.B) {
			e := parse(b, expression)
			for hour := 0; b.Loop(); hour = (hour + 7) % (365 * 24) {
				e.Next(start.Add(time.Duration(hour)*time.Hour), berlin)
			}
		})
	}
}
