package cron_test

import (
	"testing"
	"time"

	"errand/internal/config/cron"
)

func TestParseTime(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"2027-01-04 09:00":          "2027-01-04T09:00:00+01:00",
		" 2027-01-04t9:00:05.7 ":    "2027-01-04T09:00:05+01:00",
		"２０２７－０１－０４ ０９：００":          "2027-01-04T09:00:00+01:00",
		"2027-01-04 09:00 +08:00":   "2027-01-04T09:00:00+08:00",
		"2027-01-04T09:00:00.9Z":    "2027-01-04T09:00:00Z",
		"2028-02-29 23:59:59":       "2028-02-29T23:59:59+01:00",
		"2027-03-28 02:30":          "2027-03-28T03:00:00+02:00", // skipped
		"2026-10-25 02:30":          "2026-10-25T02:30:00+02:00", // repeated
		"2026-10-25T02:30:00+01:00": "2026-10-25T02:30:00+01:00",
		"2027-02-29 09:00":          "",
		"2027-01-04":                "",
		"09:00":                     "",
		"":                          "",
	} {
		got, err := cron.ParseTime(text, zone(t, "Europe/Berlin"))
		if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestEveryCountsRealTimeFromAnchor(t *testing.T) {
	t.Parallel()
	timing := cron.Timing{Every: 24 * time.Hour, Zone: zone(t, "Europe/Berlin")}
	anchor := time.Date(2027, 3, 27, 9, 0, 0, 0, timing.Zone)
	for after, want := range map[time.Duration]string{
		-50 * time.Hour: "28 10:00", 0: "28 10:00", 24*time.Hour - 1: "28 10:00", 24 * time.Hour: "29 10:00",
	} {
		if got := timing.Next(anchor.Add(after), anchor).Format("2 15:04"); got != want {
			t.Errorf("%v after the anchor: got %s, want %s", after, got, want)
		}
	}
}
