package cron_test

import (
	"strings"
	"testing"
	"time"

	"errand/internal/config/cron"
)

func parse(t testing.TB, expression string) *cron.Expression {
	t.Helper()
	e, err := cron.Parse(expression)
	if err != nil {
		t.Fatalf("Parse(%q): %v", expression, err)
	}
	return e
}

var equivalentSpellings = map[string]string{
	"@hourly":                       "0 * * * *",
	"@daily":                        "0 0 * * *",
	" @MIDNIGHT ":                   "0 0 * * *",
	"@weekly":                       "0 0 * * sun",
	"@monthly":                      "0 0 1 * *",
	"@yearly":                       "0 0 1 jan *",
	"@annually":                     "0 0 1 jan *",
	"0 30 9 * * *":                  "30 9 * * *",
	"05 09 * * *":                   "5 9 * * *",
	"0 9 * * 7":                     "0 9 * * 0",
	"0 9 * * 5-7":                   "0 9 * * 0,5,6",
	"0 9 * * Sat-SUN":               "0 9 * * 0,6",
	"0 9 * * 7-2":                   "0 9 * * 0,1,2",
	"0 9 * * sun-sun":               "0 9 * * 0",
	"0 9 * * 7-0":                   "0 9 * * 0",
	"0 9 * * 1-7/2":                 "0 9 * * 0,1,3,5",
	"0 9 * * 1/2":                   "0 9 * * 1,3,5",
	"0 9 * * Monday,tues,THURS":     "0 9 * * 1,2,4",
	"0 9 * jan-Mar,sept,December *": "0 9 * 1,2,3,9,12 *",
	"*/20 9 * */5 *":                "0,20,40 9 * 1,6,11 *",
	"5/20 9-17/4 * * *":             "5,25,45 9,13,17 * * *",
	"*/60 0-23 * * *":               "0 * * * *",
	"0 0 9 L * ?":                   "0 9 l-0 * *",
	"0 0 9 ? * FRIL":                "0 9 * * fri#l",
	"0 0 9 ? * mon":                 "0 9 * * 1",
	"\t0  9\u00a0*\u3000* 1-5\r\n":  "0 9 * * 1-5",
	"\ufeff0 9 * * 1\u200b-5":       "0 9 * * 1-5",
	"０　９，１８　＊／２　＊　ＭＯＮ－ＦＲＩ":              "0 9,18 */2 * 1-5",
	"0 9、18 1\u22123 1\u20146 1\u20135": "0 9,18 1-3 1-6 1-5",
}

func TestSpellings(t *testing.T) {
	t.Parallel()
	for typed, meaning := range equivalentSpellings {
		if *parse(t, typed) != *parse(t, meaning) {
			t.Errorf("%q does not mean %q", typed, meaning)
		}
	}
}

var invalidExpressions = map[string]string{
	"":                                      "empty",
	"\u3000\n":                              "empty",
	"0 9 * *":                               "needs five fields and has 4",
	"0 0 9 * * * 2027":                      "needs five fields and has 7",
	"TZ=UTC":                                "give it as the zone",
	"CRON_TZ=UTC 0 9 * * *":                 "give it as the zone",
	"@every 5m":                             "give the interval as every",
	"@reboot":                               `"@reboot" is unknown`,
	"@daily 9:00":                           "@daily takes nothing after it",
	"60 0 9 * * *":                          `second "60": "60" is not a number from 0 to 59`,
	"60 9 * * *":                            `minute "60": "60" is not a number from 0 to 59`,
	"0 9,24 * * *":                          `hour "9,24": "24" is not a number from 0 to 23`,
	"0 9 0 * *":                             `day of month "0": "0" is not a number from 1 to 31`,
	"0 9 * 13 *":                            `month "13": "13" is not a number from 1 to 12 or a name from jan to dec`,
	"0 9 * * 8":                             `day of week "8": "8" is not a number from 0 to 7 or a name from sun to sat`,
	"0 9 * * mo":                            `day of week "mo"`,
	"0 9 * * mondays":                       `day of week "mondays"`,
	"0 9 * * 周一":                            `day of week "周一"`,
	"0 9 * * 1～5":                           `day of week "1~5"`,
	"+5 9 * * *":                            `minute "+5"`,
	"0 ? * * *":                             `hour "?"`,
	"0 9 * * mon fri":                       "six fields begin with the second",
	"0, 30 9 * * *":                         "without spaces",
	"0 9 * * mon - fri":                     "without spaces",
	"* /5 * * * *":                          "without spaces",
	"0,,30 9 * * *":                         `minute "0,,30": a value is missing`,
	"1-2-3 9 * * *":                         `"2-3" is not a number`,
	"0 22-2 * * *":                          "runs backwards: to go round, write 22-23,0-2",
	"0 9 * * fri-mon":                       "write 5-6,0-1",
	"*/0 * * * *":                           `the step "0" is not a number from 1 to 60`,
	"*/2/2 * * * *":                         `the step "2/2"`,
	"*/90 * * * *":                          "for a longer interval give every",
	"0 9 L-31 * *":                          "from 0 to 30",
	"0 9 L-30 2 *":                          "never comes",
	"0 9 32W * *":                           "from 1 to 31",
	"0 9 * * fri#6":                         "not a week from 1 to 5",
	"0 9 * * 6L":                            "name the day",
	"0 9 * * 2#1":                           "name the day",
	"0 0 12 ? * 2-6":                        "name the days, as in MON-FRI",
	"0 12 ? * mon,6":                        "name the days",
	"0 9 30 2 *":                            `day of month "30" never comes in month "2"`,
	"0 9 31 apr,jun */2":                    "never comes",
	"\xff 9 * * *":                          "minute",
	"\x1b[2J 9 * * *":                       `minute "\x1b[2J"`,
	"18446744073709551617 9 * * *":          "is not a number from 0 to 59",
	strings.Repeat("1,", 500) + "1 * * * *": "longer than 1000 bytes",
}

func TestParseErrors(t *testing.T) {
	t.Parallel()
	for expression, want := range invalidExpressions {
		if _, err := cron.Parse(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want %q", expression, err, want)
		}
	}
}

// FuzzParse checks that every valid expression has a next time, and that Next returns the same time from any
// earlier point after the start.
func FuzzParse(f *testing.F) {
	for expression := range equivalentSpellings {
		f.Add(expression, uint32(1_792_888_000))
	}
	for expression := range invalidExpressions {
		f.Add(expression, uint32(0))
	}
	zones := []*time.Location{time.UTC, zone(f, "Australia/Lord_Howe"), zone(f, "Europe/Berlin")}
	f.Fuzz(func(t *testing.T, expression string, unix uint32) {
		e, err := cron.Parse(expression)
		if err != nil {
			return
		}
		after := time.Unix(int64(unix), 0)
		for _, zone := range zones {
			next := e.Next(after, zone)
			if !next.After(after) {
				t.Fatalf("%q after %v in %v: %v", expression, after, zone, next)
			}
			for _, later := range []time.Time{after.Add(next.Sub(after) / 2), next.Add(-1)} {
				if repeated := e.Next(later, zone); !repeated.Equal(next) {
					t.Fatalf("%q in %v: %v after %v, but %v after %v", expression, zone, next, after, repeated, later)
				}
			}
		}
	})
}
