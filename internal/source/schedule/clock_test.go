package schedule_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/storage/store"
)

func TestMissedTick(t *testing.T) {
	t.Parallel()
	config := jobConfig(`cron: "0 9 * * *", grace: 30m, prompt: digest`)
	t.Run("within its grace", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:00", config, func(_ *testing.T, f *fixture) {
			f.killUntil("09:02")
			f.advanceTo("09:40")
			f.wantHistory("job", "09:00 succeeded")
			f.wantMessages("ann", "digest")
		})
	})
	t.Run("past it", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:00", config, func(_ *testing.T, f *fixture) {
			f.killUntil("22:00")
			f.wantHistory("job", "09:00 missed")
			f.wantTurns(0)
			f.advanceTo("2026-05-05 09:00")
			f.wantHistory("job", "05-04 09:00 missed", "05-05 09:00 succeeded")
		})
	})
}

func TestTickIsNotRepeatedAfterRestart(t *testing.T) {
	withFixture(t, "2026-05-04 21:00", jobConfig(`cron: "0 22 * * *", prompt: digest`), func(_ *testing.T, f *fixture) {
		f.advanceTo("22:00")
		f.killUntil("22:30")
		f.killUntil("22:00")
		f.advanceTo("23:00")
		f.wantHistory("job", "22:00 succeeded")
		f.wantTurns(1)
		f.wantMessages("ann", "digest")
	})
}

func TestClockChange(t *testing.T) {
	t.Parallel()
	const config = baseConfig + `schedules:
  morning: {cron: "0 9 * * *", zone: Europe/Berlin, prompt: a}
  night: {cron: "30 2 * * *", zone: Europe/Berlin, prompt: b}`
	t.Run("autumn", func(t *testing.T) {
		withFixture(t, "2026-10-24 00:00", config, func(_ *testing.T, f *fixture) {
			f.advanceTo("2026-10-25 00:40")
			f.killUntil("01:20") // This is in the repeated hour.
			f.advanceTo("2026-10-26 09:00")
			f.wantHistory("morning", "24 07:00 succeeded", "25 08:00 succeeded", "26 08:00 succeeded")
			f.wantHistory("night", "24 00:30 succeeded", "25 00:30 succeeded", "26 01:30 succeeded")
		})
	})
	t.Run("spring", func(t *testing.T) {
		withFixture(t, "2027-03-27 00:00", config, func(_ *testing.T, f *fixture) {
			f.advanceTo("2027-03-29 09:00")
			f.wantHistory("morning", "27 08:00 succeeded", "28 07:00 succeeded", "29 07:00 succeeded")
			f.wantHistory("night", "27 01:30 succeeded", "28 01:00 succeeded", "29 00:30 succeeded")
		})
	})
}

func TestMissedTickPolicies(t *testing.T) {
	t.Parallel()
	const ran, missed = "succeeded", "missed"
	cases := map[string][3]string{
		"missed: once":             {missed, missed, ran},
		"missed: once, grace: 20m": {missed, missed, missed},
		"missed: once, grace: 40m": {missed, missed, ran},
		"missed: skip":             {missed, missed, missed},
		"missed: skip, grace: 40m": {missed, missed, missed},
		"missed: all":              {ran, ran, ran},
		"missed: all, grace: 2h":   {missed, ran, ran},
	}
	for absence, jumpTo := range map[string]func(*fixture, string){"down": (*fixture).killUntil, "asleep": (*fixture).setClock} {
		t.Run(absence, func(t *testing.T) {
			withFixture(t, "2026-05-04 08:30", hourlyJobs(cases, "prompt: 1m"), func(_ *testing.T, f *fixture) {
				jumpTo(f, "11:30")
				f.advanceTo("12:05")
				for keys, want := range cases {
					f.wantHistory(nameOf(keys), "09:00 "+want[0], "10:00 "+want[1], "11:00 "+want[2], "12:00 succeeded")
				}
			})
		})
	}
}

func TestSkipPolicySkipsTickJustBeforeStartup(t *testing.T) {
	withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", missed: skip, prompt: a`), func(_ *testing.T, f *fixture) {
		f.killUntil("09:00:02")
		f.setClock("10:00:02") // A running Errand may be a little late.
		f.advanceTo("10:01")
		f.wantHistory("job", "09:00 missed", "10:00 succeeded")
	})
}

func TestSkipPolicyRunsTickDuringTakeover(t *testing.T) {
	withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", missed: skip, prompt: a`), func(_ *testing.T, f *fixture) {
		f.takeover = make(chan struct{})
		f.killUntil("08:45")
		f.advanceTo("09:00:10")
		close(f.takeover)
		f.advanceTo("09:01")
		f.wantHistory("job", "09:00 succeeded")
	})
}

func TestLongDowntimeIsCountedAndBounded(t *testing.T) {
	withFixture(t, "2026-05-04 00:00", jobConfig("every: 1m, missed: all, prompt: a"), func(t *testing.T, f *fixture) {
		f.killUntil("2026-06-03 00:00:30")
		ticks, times, runs := f.ticks("job"), 0, 0
		for _, tick := range ticks {
			times += tick.Count
			if tick.Outcome == domain.TickStarted {
				runs++
			}
			if want := f.parseTime("2026-05-04 00:00").Add(time.Duration(times) * time.Minute); !tick.At.Equal(want) {
				t.Fatalf("the record that ends with tick %d is at %v", times, tick.At)
			}
		}
		if times != 30*24*60 || len(ticks) != 1001 || runs != 50 || ticks[1000].Run == "" {
			t.Errorf("%d records stand for %d ticks, with %d runs", len(ticks), times, runs)
		}
		f.wantTurns(50)
	})
}

func TestMissedTickCountIsCapped(t *testing.T) {
	withFixture(t, "2026-05-04 00:00", jobConfig("every: 1s, prompt: a"), func(t *testing.T, f *fixture) {
		f.killUntil("2066-05-04 00:00")
		if ticks := f.ticks("job"); len(ticks) != 1001 || ticks[0].Count < 1e6 || !ticks[1000].At.Equal(f.now()) {
			t.Errorf("%d records, from %+v", len(ticks), ticks[0])
		}
		f.wantTurns(1)
	})
}

func TestSuspendIsDetectedAndCausesNoTimeout(t *testing.T) {
	withFixture(t, "2026-05-04 08:59", jobConfig(`cron: "0 9,20 * * *", prompt: 5m`), func(_ *testing.T, f *fixture) {
		f.advanceTo("09:02")
		f.setClock("19:58") // This is past the timeouts of the agent and the schedule.
		f.advanceTo("20:01:30")
		f.wantHistory("job", "09:00 succeeded", "20:00 skipped")
		f.setClock("2026-05-05 09:30")
		f.advanceTo("09:30:15")
		f.wantHistory("job", "09:00 succeeded", "20:00 skipped", "09:00 running")
	})
}

func TestClockSetBackNeitherRepeatsNorLosesTicks(t *testing.T) {
	t.Parallel()
	for _, timing := range []string{`cron: "@hourly"`, "every: 1h"} {
		t.Run(timing, func(t *testing.T) {
			withFixture(t, "2026-05-04 08:00", jobConfig(timing+", prompt: a"), func(t *testing.T, f *fixture) {
				f.advanceTo("10:30")
				f.setClock("07:30")
				f.advanceTo("08:30")
				_, err := f.Pause(owner, "job")
				must(t, err)
				_, err = f.Resume(owner, "job")
				must(t, err)
				f.killUntil("09:30")
				f.advanceTo("11:00")
				f.wantHistory("job", "09:00 succeeded", "10:00 succeeded", "11:00 succeeded")
				f.wantTurns(3)
			})
		})
	}
}

func TestScheduleContinuesAfterClockWasFarAhead(t *testing.T) {
	t.Parallel()
	for how, jumpTo := range map[string]func(*fixture, string){"down": (*fixture).killUntil, "running": (*fixture).setClock} {
		t.Run(how, func(t *testing.T) {
			withFixture(t, "2026-05-04 08:00", jobConfig(`cron: "@hourly", prompt: a`), func(_ *testing.T, f *fixture) {
				f.advanceTo("09:10")
				jumpTo(f, "2026-05-07 09:10")
				f.advanceTo("09:11")
				jumpTo(f, "2026-05-04 09:20")
				f.advanceTo("10:30")
				f.killUntil("11:30")
				f.wantHistory("job", "05-04 09:00 succeeded", "05-04 10:00 succeeded", "05-04 11:00 succeeded")
				f.wantTurns(4) // One ran at the wrong time.
			})
		})
	}
	t.Run("when it was created", func(t *testing.T) {
		withFixture(t, "2036-05-04 08:00", jobConfig("every: 1h, prompt: a"), func(_ *testing.T, f *fixture) {
			f.killUntil("2026-05-04 08:20")
			f.advanceTo("09:30")
			f.wantHistory("job", "2026-05-04 09:20 succeeded")
		})
	})
}

func TestResetClockRepeatsNoTick(t *testing.T) {
	withFixture(t, "2026-05-04 08:00", jobConfig(`cron: "@hourly", prompt: a`), func(_ *testing.T, f *fixture) {
		f.advanceTo("09:10")
		f.killUntil("2000-01-01 00:00")
		f.setClock("2026-05-04 09:20")
		f.advanceTo("10:10")
		f.wantHistory("job", "09:00 succeeded", "10:00 succeeded")
		f.wantTurns(2)
	})
}

func TestIntervalKeepsItsPhaseAcrossRestarts(t *testing.T) {
	withFixture(t, "2026-05-04 08:07", jobConfig("every: 1h0.0000004s, prompt: a"), func(_ *testing.T, f *fixture) {
		f.killUntil("08:50")
		f.advanceTo("09:30")
		f.killUntil("09:45")
		f.advanceTo("10:30")
		f.wantHistory("job", "09:07 succeeded", "10:07 succeeded")
	})
}

func TestOneOffSchedule(t *testing.T) {
	t.Parallel()
	config := jobConfig(`at: "2026-05-04 09:00", prompt: reminder`)
	t.Run("that passes while Errand is down", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:00", config, func(t *testing.T, f *fixture) {
			f.killUntil("2026-05-06 10:00")
			f.killUntil("11:00")
			f.wantHistory("job", "05-04 09:00 succeeded")
			f.wantMessages("ann", "reminder")
			if next := f.view("job").Next; len(next) > 0 {
				t.Errorf("it is still due at %v", next)
			}
		})
	})
	t.Run("that is past when the config first has it", func(t *testing.T) {
		withFixture(t, "2026-05-04 09:05", config, func(t *testing.T, f *fixture) {
			f.killUntil("09:10")
			f.wantHistory("job", "09:00 missed")
			wantContains(t, f.ticks("job")[0].Reason, "had passed")
			f.wantTurns(0)
			f.edit("09:00", "09:20")
			f.advanceTo("09:30")
			f.wantHistory("job", "09:00 missed", "09:20 succeeded")
		})
	})
	t.Run("that passes during a pause", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:00", config, func(t *testing.T, f *fixture) {
			_, err := f.Pause(owner, "job")
			must(t, err)
			f.advanceTo("09:30")
			_, err = f.Resume(owner, "job")
			must(t, err)
			f.advanceTo("09:40")
			f.wantHistory("job", "09:00 missed")
		})
	})
}

func TestUnstoredTickStartsNoRunAndIsRetried(t *testing.T) {
	withFixture(t, "2026-05-04 08:59", jobConfig(`cron: "@hourly", prompt: a`), func(t *testing.T, f *fixture) {
		db, err := sql.Open("sqlite", filepath.Join(f.data, "errand.db"))
		must(t, err)
		defer db.Close()
		_, err = db.Exec(`CREATE TRIGGER full BEFORE INSERT ON ticks BEGIN SELECT raise(ABORT, 'the disk is full'); END`)
		must(t, err)
		f.advanceTo("09:00:10")
		if runs, err := f.store.Runs.List(t.Context(), store.RunFilter{Scope: identity.Owner().Scope()}, "", 10); len(runs) > 0 || err != nil {
			t.Errorf("got %v, %v", runs, err)
		}
		_, err = db.Exec(`DROP TRIGGER full`)
		must(t, err)
		f.advanceTo("09:00:12")
		f.wantHistory("job", "09:00 succeeded")
		f.wantTurns(1)
	})
}
