package chat

import (
	"cmp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/config/cron"
)

// scheduleCases are parsed at 08:00 on 2000-01-01 in Shanghai. An error is written after "!".
var scheduleCases = map[string]string{
	"in 20m stretch":                        "2000-01-01T08:20:00+08:00||stretch",
	"in 20 minutes stretch":                 "2000-01-01T08:20:00+08:00||stretch",
	"in 1h 30m eat 2 apples":                "2000-01-01T09:30:00+08:00||eat 2 apples",
	"in 1h 2 apples":                        "2000-01-01T09:00:00+08:00||2 apples",
	"at 09:00 call\nAnn":                    "2000-01-01T09:00:00+08:00||call\nAnn",
	"at 7:30 call":                          "2000-01-02T07:30:00+08:00||call",
	"at 9:00 pm call":                       "2000-01-01T21:00:00+08:00||call",
	"at 9pm call":                           "2000-01-01T21:00:00+08:00||call",
	"at 09：00　喝水":                           "2000-01-01T09:00:00+08:00||喝水",
	"at 09:00 europe/berlin call":           "2000-01-01T09:00:00+01:00|Europe/Berlin|call",
	"at 2027-01-04 09：00 UTC call":          "2027-01-04T09:00:00Z|UTC|call",
	"at 2027-01-04 9:30 PM call":            "2027-01-04T21:30:00+08:00||call",
	"at 2027-01-04T09:00:00-05:00 call":     "2027-01-04T09:00:00-05:00||call",
	"at 2027-03-28 02:30 Europe/Berlin x":   "2027-03-28T03:00:00+02:00|Europe/Berlin|x",
	"every 2 hours and/or so":               "2h0m0s||and/or so",
	"cron 0 9 * * 1-5 digest":               "0 9 * * 1-5||digest",
	"cron 0 9 * * * 5 things":               "0 9 * * *||5 things",
	"cron 0 9 * * * mon is a day":           "0 9 * * *||mon is a day",
	"cron 0 9 L * * invoice":                "0 9 L * *||invoice",
	"cron 0 0 9 ? * MON digest":             "0 0 9 ? * MON||digest",
	"cron 0 0 9 * * MON#2 digest":           "0 0 9 * * MON#2||digest",
	"cron 0 0 12 ? * 2-6 lunch":             "!name the days",
	"cron 30 0 9 * * * digest":              "30 0 9 * * *||digest",
	"cron `0 9 * * *` US/Pacific digest":    "0 9 * * *|US/Pacific|digest",
	"cron @daily read /etc/hosts and stop":  "@daily||read /etc/hosts and stop",
	"in 20m":                                "!followed by a prompt",
	"in":                                    "!length of time",
	"in 20 stretch":                         "!needs a unit",
	"every 0s x":                            "!at least 1s",
	"every day at nine x":                   "!length of time",
	"at tomorrow x":                         "!a date and a time",
	"at 25:00 x":                            "!a date and a time",
	"at 09:00 Asia/Shangai call":            `!"Asia/Shangai" is unknown`,
	"cron 0 9 30 2 * x":                     "!never comes",
	"cron 0 9 * * summarise the day's news": "!day of week",
}

func TestParseSchedule(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		zone, err := cron.LoadZone("Asia/Shanghai")
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range scheduleCases {
			kind, args := cutWord(text)
			spec, prompt, err := parseSchedule(kind, args, zone)
			if problem, fails := strings.CutPrefix(want, "!"); fails || err != nil {
				if !fails || err == nil || !strings.Contains(err.Error(), problem) {
					t.Errorf("%q: got the error %v, want %q", text, err, want)
				}
			} else if got := cmp.Or(spec.Cron, spec.At, spec.Every.String()) + "|" + spec.Zone + "|" + prompt; got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	})
}

func FuzzParseSchedule(f *testing.F) {
	for text := range scheduleCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		kind, args := cutWord(text)
		if kind != "in" && kind != "at" && kind != "cron" {
			kind = "every"
		}
		before := time.Now()
		spec, prompt, err := parseSchedule(kind, args, time.UTC)
		if err != nil {
			return
		}
		if prompt == "" || !strings.HasSuffix(args, prompt) {
			t.Errorf("the prompt %q is not the end of the text", prompt)
		}
		spec.Prompt = prompt
		spec.Check(func(_, problem string) { t.Errorf("%+v: %s", spec, problem) })
		if kind == "in" && !spec.Timing(time.UTC).At.After(before) {
			t.Errorf("%s is not in the future", spec.At)
		}
	})
}
