package schedule_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/source/schedule"
)

// bubbleStart is where a bubble's clock begins. Chat reads that clock, so its tests leave it alone.
const bubbleStart = "2000-01-01 00:00"

func hourly(prompt string) config.Schedule {
	spec := config.DefaultSchedule()
	spec.Cron, spec.Prompt = "@hourly", prompt
	return spec
}

func (w *world) add(name string, spec config.Schedule) {
	w.t.Helper()
	_, err := w.Add(holder, name, spec, run.Origin{})
	must(w.t, err)
	synctest.Wait()
}

// schedule has a person add one in chat, and returns its name.
func (w *world) schedule(sender, args string) string {
	w.t.Helper()
	reply := w.say(sender, "/schedule "+args)
	rest, added := strings.CutPrefix(reply, "Scheduled as `")
	if !added {
		w.t.Fatalf("/schedule %s: %s", args, reply)
	}
	name, _, _ := strings.Cut(rest, "`")
	return name
}

func TestOthersJobs(t *testing.T) {
	inWorld(t, bubbleStart, job("every: 9h, prompt: configured"), func(t *testing.T, w *world) {
		anns, bobs := w.schedule("ann", "in 1h water the plants"), w.schedule("bob", "at 00:30 call the dentist")
		list := w.say("ann", "/schedule")
		if contains(t, list, anns, "water the plants", "2000-01-01 01:00"); strings.Count(list, "\n") > 0 {
			t.Errorf("Ann is shown %q", list)
		}
		for _, verb := range []string{"remove", "pause", "resume", "run"} {
			for _, name := range []string{bobs, "job", "nothing"} {
				if reply := w.say("ann", "/schedule "+verb+" "+name); reply != english.NoSuchSchedule {
					t.Errorf("%s %s: %s", verb, name, reply)
				}
			}
		}
		w.killUntil("00:00")
		w.until("00:45")
		w.wantNews("ann")
		w.wantNews("bob", "call the dentist")
		contains(t, w.say("bob", "/schedule"), english.NoSchedules)
	})
}

func TestASenderSteersTheirOwn(t *testing.T) {
	inWorld(t, bubbleStart, office, func(t *testing.T, w *world) {
		name := w.schedule("bob", "every 1h stretch")
		contains(t, w.say("bob", "/schedule pause "+name), "paused")
		w.until("02:30")
		contains(t, w.say("bob", "/schedule run "+name), english.ScheduleStarted, "stretch")
		contains(t, w.say("bob", "/schedule resume "+name), "03:00")
		w.until("03:30")
		w.wantNews("bob", "stretch")
		w.wantHistory(name, "02:30 succeeded", "03:00 succeeded")
		contains(t, w.say("bob", "/schedule remove "+name), english.Done)
		w.until("05:00")
		w.wantTurns(2)
		w.wantHistory(name)
	})
}

func TestRightsAreCheckedAtEachTick(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][2]string{
		"no longer allowed":  {"allow: [ann, bob]", "allow: [ann]"},
		"no longer on offer": {"kind: bot,", "kind: bot, agent: echo,"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, bubbleStart, office, func(t *testing.T, w *world) {
				job := w.schedule("bob", "every 1h stretch")
				w.until("01:30")
				w.edit(edit[0], edit[1])
				w.until("04:30")
				w.wantHistory(job, "01:00 succeeded", "02:00 refused")
				w.wantNews("bob", "stretch", "may no longer")
				contains(t, w.view(job).Paused, name)
				if _, err := w.RunNow(holder, job, ""); !errors.Is(err, errs.ErrForbidden) {
					t.Errorf("running it by hand: %v", err)
				}
			})
		})
	}
	t.Run("the daily limit", func(t *testing.T) {
		inWorld(t, bubbleStart, strings.Replace(office, "kind: bot,", "kind: bot, daily_turns: 1,", 1), func(_ *testing.T, w *world) {
			job, reminder := w.schedule("bob", "every 10h stretch"), w.schedule("bob", "at 21:00 call")
			w.until("2000-01-02 07:00")
			w.wantHistory(job, "10:00 succeeded", "20:00 skipped", "06:00 succeeded")
			w.wantHistory(reminder, "21:00 skipped")
			w.wantNews("bob", "stretch", "today's 1 turns", "stretch")
		})
	})
}

func TestWhatCannotBeAdded(t *testing.T) {
	inWorld(t, bubbleStart, job("every: 9h, prompt: a"), func(t *testing.T, w *world) {
		bob := run.Origin{Sender: "bob", ReplyTo: &run.Destination{Channel: "work", Account: "bot:1", Address: channel.Address{Chat: "bob"}}}
		for problem, change := range map[string]func(*config.Schedule){
			"never comes":           func(s *config.Schedule) { s.Cron = "0 9 30 2 *" },
			"in the past":           func(s *config.Schedule) { s.Cron, s.At = "", "1999-12-31 23:59" },
			"at most once a minute": func(s *config.Schedule) { s.Cron = "0,59 0 9 * * *" },
			"cannot have only_if":   func(s *config.Schedule) { s.OnlyIf = []string{"true"} },
			"only_if must be":       func(s *config.Schedule) { s.OnlyIf = []string{""} },
			"on offer":              func(s *config.Schedule) { s.Agent = "echo" },
		} {
			spec := hourly("a")
			spec.Agent = "coder"
			change(&spec)
			if _, err := w.Add(identity.Principal{Person: bob.Person(), Role: identity.RoleMember}, "new", spec, bob); !errs.IsRefusal(err) || !strings.Contains(err.Error(), problem) {
				t.Errorf("got %v, want %q", err, problem)
			}
		}
		if _, err := w.Add(holder, "job", hourly("a"), run.Origin{}); !errors.Is(err, errs.ErrConflict) {
			t.Errorf("a name that is taken: %v", err)
		}
		for i := range schedule.MaxPerSender {
			w.schedule("bob", fmt.Sprintf("in %dm a", i+1))
		}
		contains(t, w.say("bob", "/schedule in 1h a"), "which is the limit")
		w.schedule("ann", "in 1h a")
		w.until("00:01")
		w.news("bob")
		w.schedule("bob", "in 1h a")
	})
}

func TestAConfigEdit(t *testing.T) {
	const line = "  job: {to: work/ann, cron: '0 * * * *', prompt: first}\n"
	inWorld(t, "2026-05-04 08:30", office+"schedules:\n"+line, func(_ *testing.T, w *world) {
		w.setClock("09:00:05") // the edit comes before the scheduler has seen the time
		w.edit("first", "second")
		w.wantNews("ann", "second")

		w.until("09:40")
		w.edit("'0 *", "'30 *")
		w.until("10:40")
		w.wantHistory("job", "09:00 succeeded", "10:30 succeeded")

		w.edit("  job:", "#  job:")
		w.until("12:40")
		w.edit("#  job:", "  job:")
		w.until("13:40")
		w.wantHistory("job", "09:00 succeeded", "10:30 succeeded", "13:30 succeeded")
	})
}

func TestAChangeOfZoneOwesNothing(t *testing.T) {
	inWorld(t, "2026-05-04 08:00", job("every: 5h, prompt: a"), func(_ *testing.T, w *world) {
		daily := hourly("b")
		daily.Cron = "0 9 * * *"
		w.add("daily", daily)
		w.until("12:30")
		w.edit("zone: UTC", "zone: America/Sao_Paulo") // where it has just been nine
		w.until("14:00")
		w.wantHistory("job", "13:00 succeeded")
		w.killUntil("2026-05-05 12:00")
		w.wantHistory("daily", "04 09:00 succeeded", "05 12:00 succeeded")
	})
}

func TestAStoredScheduleKeepsItsNameUntilItIsRemoved(t *testing.T) {
	inWorld(t, "2026-05-04 08:30", office+"#", func(t *testing.T, w *world) {
		stored := hourly("stored")
		stored.To = "work/ann"
		w.add("job", stored)
		w.edit("#", `schedules: {job: {to: work/ann, cron: "@hourly", prompt: configured}}`)
		w.until("09:30")
		_, err := w.Remove(holder, "job")
		must(t, err)
		w.until("10:30")
		w.wantNews("ann", "stored", "configured")
		if _, err := w.Remove(holder, "job"); !errors.Is(err, errs.ErrConflict) {
			t.Errorf("removing the config's: %v", err)
		}
	})
}

func TestRunNowHonoursItsKeyAndLeavesTheBeatAlone(t *testing.T) {
	inWorld(t, "2026-05-04 08:00", job("every: 1h, prompt: a"), func(t *testing.T, w *world) {
		w.until("08:20")
		first, err := w.RunNow(holder, "job", "key")
		must(t, err)
		w.until("08:21")
		if again, err := w.RunNow(holder, "job", "key"); again != first {
			t.Errorf("got run %s after %s: %v", again, first, err)
		}
		w.until("09:00")
		w.wantHistory("job", "08:20 succeeded", "09:00 succeeded")
	})
}

func TestTidyRemovesOnlyWhatIsLongSpent(t *testing.T) {
	inWorld(t, bubbleStart, job(`at: "2000-01-01 00:10", prompt: a`), func(t *testing.T, w *world) {
		w.schedule("bob", "in 1h a")
		w.schedule("bob", "in 5d a")
		w.schedule("bob", "cron @yearly a")
		w.killUntil("2000-02-02 00:00")
		_, tidyErr := w.Prune()
		must(t, tidyErr)
		views, err := w.List(holder, "", 10)
		must(t, err)
		for _, view := range views {
			if len(views) != 3 || view.Spec.At == "2000-01-01T01:00:00Z" {
				t.Fatalf("left %+v", views)
			}
		}
	})
}

func TestListIsPagedByName(t *testing.T) {
	inWorld(t, "2026-05-04 08:00", job("every: 90m, zone: Asia/Shanghai, prompt: a"), func(t *testing.T, w *world) {
		w.add("z", hourly("a"))
		w.add("a", hourly("a"))
		views, err := w.List(holder, "a", 1)
		must(t, err)
		if len(views) != 1 || views[0].Name != "job" || views[0].Next[1].Format(time.RFC3339) != "2026-05-04T19:00:00+08:00" {
			t.Errorf("got %+v", views)
		}
	})
}
