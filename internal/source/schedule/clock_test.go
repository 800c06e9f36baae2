package schedule_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"errand/internal/core/domain"
	"errand/internal/storage/store"
)

func TestMissedTick(t *testing.T) {
	t.Parallel()
	config := job(`cron: "0 9 * * *", grace: 30m, prompt: digest`)
	t.Run("within its grace", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:00", config, func(_ *testing.T, w *world) {
			w.killUntil("09:02")
			w.until("09:40")
			w.wantHistory("job", "09:00 succeeded")
			w.wantNews("ann", "digest")
		})
	})
	t.Run("past it", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:00", config, func(_ *testing.T, w *world) {
			w.killUntil("22:00")
			w.wantHistory("job", "09:00 missed")
			w.wantTurns(0)
			w.until("2026-05-05 09:00")
			w.wantHistory("job", "05-04 09:00 missed", "05-05 09:00 succeeded")
		})
	})
}

func TestTickAgain(t *testing.T) {
	inWorld(t, "2026-05-04 21:00", job(`cron: "0 22 * * *", prompt: digest`), func(_ *testing.T, w *world) {
		w.until("22:00")
		w.killUntil("22:30")
		w.killUntil("22:00")
		w.until("23:00")
		w.wantHistory("job", "22:00 succeeded")
		w.wantTurns(1)
		w.wantNews("ann", "digest")
	})
}

func TestClockChange(t *testing.T) {
	t.Parallel()
	const config = office + `schedules:
  morning: {cron: "0 9 * * *", zone: Europe/Berlin, prompt: a}
  night: {cron: "30 2 * * *", zone: Europe/Berlin, prompt: b}`
	t.Run("autumn", func(t *testing.T) {
		inWorld(t, "2026-10-24 00:00", config, func(_ *testing.T, w *world) {
			w.until("2026-10-25 00:40")
			w.killUntil("01:20") // in the repeated hour
			w.until("2026-10-26 09:00")
			w.wantHistory("morning", "24 07:00 succeeded", "25 08:00 succeeded", "26 08:00 succeeded")
			w.wantHistory("night", "24 00:30 succeeded", "25 00:30 succeeded", "26 01:30 succeeded")
		})
	})
	t.Run("spring", func(t *testing.T) {
		inWorld(t, "2027-03-27 00:00", config, func(_ *testing.T, w *world) {
			w.until("2027-03-29 09:00")
			w.wantHistory("morning", "27 08:00 succeeded", "28 07:00 succeeded", "29 07:00 succeeded")
			w.wantHistory("night", "27 01:30 succeeded", "28 01:00 succeeded", "29 00:30 succeeded")
		})
	})
}

func TestWhatIsMadeUpFor(t *testing.T) {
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
	for absence, until := range map[string]func(*world, string){"down": (*world).killUntil, "asleep": (*world).setClock} {
		t.Run(absence, func(t *testing.T) {
			inWorld(t, "2026-05-04 08:30", hourlyJobs(cases, "prompt: 1m"), func(_ *testing.T, w *world) {
				until(w, "11:30")
				w.until("12:05")
				for keys, want := range cases {
					w.wantHistory(nameOf(keys), "09:00 "+want[0], "10:00 "+want[1], "11:00 "+want[2], "12:00 succeeded")
				}
			})
		})
	}
}

func TestSkipLeavesOutEvenATickJustBeforeTheStart(t *testing.T) {
	inWorld(t, "2026-05-04 08:30", job(`cron: "@hourly", missed: skip, prompt: a`), func(_ *testing.T, w *world) {
		w.killUntil("09:00:02")
		w.setClock("10:00:02") // a running Errand may be a little late
		w.until("10:01")
		w.wantHistory("job", "09:00 missed", "10:00 succeeded")
	})
}

func TestLongDowntimeIsCountedAndBounded(t *testing.T) {
	inWorld(t, "2026-05-04 00:00", job("every: 1m, missed: all, prompt: a"), func(t *testing.T, w *world) {
		w.killUntil("2026-06-03 00:00:30")
		ticks, times, runs := w.ticks("job"), 0, 0
		for _, tick := range ticks {
			if times += tick.Count; tick.Outcome == domain.TickStarted {
				runs++
			}
			if want := w.timeOf("2026-05-04 00:00").Add(time.Duration(times) * time.Minute); !tick.At.Equal(want) {
				t.Fatalf("the record that ends with tick %d is at %v", times, tick.At)
			}
		}
		if times != 30*24*60 || len(ticks) != 1001 || runs != 50 || ticks[1000].Run == "" {
			t.Errorf("%d records stand for %d ticks, with %d runs", len(ticks), times, runs)
		}
		w.wantTurns(50)
	})
}

func TestYearsOfSecondsAreNotAllCounted(t *testing.T) {
	inWorld(t, "2026-05-04 00:00", job("every: 1s, prompt: a"), func(t *testing.T, w *world) {
		w.killUntil("2066-05-04 00:00")
		if ticks := w.ticks("job"); len(ticks) != 1001 || ticks[0].Count < 1e6 || !ticks[1000].At.Equal(w.now()) {
			t.Errorf("%d records, from %+v", len(ticks), ticks[0])
		}
		w.wantTurns(1)
	})
}

func TestASleepIsNoticedAndDoesNotCountTowardsTimeouts(t *testing.T) {
	inWorld(t, "2026-05-04 08:59", job(`cron: "0 9,20 * * *", prompt: 5m`), func(_ *testing.T, w *world) {
		w.until("09:02")
		w.setClock("19:58") // past the agent's timeout, and the schedule's
		w.until("20:01:30")
		w.wantHistory("job", "09:00 succeeded", "20:00 skipped")
		w.setClock("2026-05-05 09:30")
		w.until("09:30:15")
		w.wantHistory("job", "09:00 succeeded", "20:00 skipped", "09:00 running")
	})
}

func TestAClockSetBackNeitherDoublesNorLoses(t *testing.T) {
	t.Parallel()
	for _, timing := range []string{`cron: "@hourly"`, "every: 1h"} {
		t.Run(timing, func(t *testing.T) {
			inWorld(t, "2026-05-04 08:00", job(timing+", prompt: a"), func(t *testing.T, w *world) {
				w.until("10:30")
				w.setClock("07:30")
				w.until("08:30")
				_, err := w.Pause(holder, "job")
				must(t, err)
				_, err = w.Resume(holder, "job")
				must(t, err)
				w.killUntil("09:30")
				w.until("11:00")
				w.wantHistory("job", "09:00 succeeded", "10:00 succeeded", "11:00 succeeded")
				w.wantTurns(3)
			})
		})
	}
}

func TestAnIntervalKeepsItsBeatAcrossRestarts(t *testing.T) {
	inWorld(t, "2026-05-04 08:07", job("every: 1h0.0000004s, prompt: a"), func(_ *testing.T, w *world) {
		w.killUntil("08:50")
		w.until("09:30")
		w.killUntil("09:45")
		w.until("10:30")
		w.wantHistory("job", "09:07 succeeded", "10:07 succeeded")
	})
}

func TestAnOnlyTime(t *testing.T) {
	t.Parallel()
	config := job(`at: "2026-05-04 09:00", prompt: reminder`)
	t.Run("that passes while Errand is down", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:00", config, func(t *testing.T, w *world) {
			w.killUntil("2026-05-06 10:00")
			w.killUntil("11:00")
			w.wantHistory("job", "05-04 09:00 succeeded")
			w.wantNews("ann", "reminder")
			if next := w.view("job").Next; len(next) > 0 {
				t.Errorf("it is still due at %v", next)
			}
		})
	})
	t.Run("that is past when the config first has it", func(t *testing.T) {
		inWorld(t, "2026-05-04 09:05", config, func(t *testing.T, w *world) {
			w.killUntil("09:10")
			w.wantHistory("job", "09:00 missed")
			contains(t, w.ticks("job")[0].Reason, "had passed")
			w.wantTurns(0)
			w.edit("09:00", "09:20")
			w.until("09:30")
			w.wantHistory("job", "09:00 missed", "09:20 succeeded")
		})
	})
	t.Run("that passes during a pause", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:00", config, func(t *testing.T, w *world) {
			_, err := w.Pause(holder, "job")
			must(t, err)
			w.until("09:30")
			_, err = w.Resume(holder, "job")
			must(t, err)
			w.until("09:40")
			w.wantHistory("job", "09:00 missed")
		})
	})
}

func TestATickThatCannotBeStoredHasNoRunAndIsStillOwed(t *testing.T) {
	inWorld(t, "2026-05-04 08:59", job(`cron: "@hourly", prompt: a`), func(t *testing.T, w *world) {
		db, err := sql.Open("sqlite", filepath.Join(w.data, "errand.db"))
		must(t, err)
		defer db.Close()
		_, err = db.Exec(`CREATE TRIGGER full BEFORE INSERT ON ticks BEGIN SELECT raise(ABORT, 'the disk is full'); END`)
		must(t, err)
		w.until("09:00:10")
		if runs, err := w.store.Runs.List(t.Context(), store.RunFilter{}, "", 10); len(runs) > 0 || err != nil {
			t.Errorf("got %v, %v", runs, err)
		}
		_, err = db.Exec(`DROP TRIGGER full`)
		must(t, err)
		w.until("09:00:12")
		w.wantHistory("job", "09:00 succeeded")
		w.wantTurns(1)
	})
}
