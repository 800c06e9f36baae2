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

// bubbleStart is the time at which a synctest clock starts. Package chat reads that clock directly, so tests
// that use chat do not move the wall clock.
const bubbleStart = "2000-01-01 00:00"

func hourly(prompt string) config.Schedule {
	spec := config.DefaultSchedule()
	spec.Cron, spec.Prompt = "@hourly", prompt
	return spec
}

func (f *fixture) add(name string, spec config.Schedule) {
	f.t.Helper()
	_, err := f.Add(owner, name, spec, run.Origin{})
	must(f.t, err)
	synctest.Wait()
}

// schedule adds a schedule through a chat command, and returns its name.
func (f *fixture) schedule(sender, args string) string {
	f.t.Helper()
	reply := f.say(sender, "/schedule "+args)
	rest, added := strings.CutPrefix(reply, "Scheduled as `")
	if !added {
		f.t.Fatalf("/schedule %s: %s", args, reply)
	}
	name, _, _ := strings.Cut(rest, "`")
	return name
}

func TestSenderCannotManageOthersSchedules(t *testing.T) {
	withFixture(t, bubbleStart, jobConfig("every: 9h, prompt: configured"), func(t *testing.T, f *fixture) {
		annJob, bobJob := f.schedule("ann", "in 1h water the plants"), f.schedule("bob", "at 00:30 call the dentist")
		list := f.say("ann", "/schedule")
		wantContains(t, list, annJob, "water the plants", "2000-01-01 01:00")
		if strings.Count(list, "\n") > 0 {
			t.Errorf("Ann is shown %q", list)
		}
		for _, verb := range []string{"remove", "pause", "resume", "run"} {
			for _, name := range []string{bobJob, "job", "nothing"} {
				if reply := f.say("ann", "/schedule "+verb+" "+name); reply != english.NoSuchSchedule {
					t.Errorf("%s %s: %s", verb, name, reply)
				}
			}
		}
		f.killUntil("00:00")
		f.advanceTo("00:45")
		f.wantMessages("ann")
		f.wantMessages("bob", "call the dentist")
		wantContains(t, f.say("bob", "/schedule"), english.NoSchedules)
	})
}

func TestSenderManagesOwnSchedules(t *testing.T) {
	withFixture(t, bubbleStart, baseConfig, func(t *testing.T, f *fixture) {
		name := f.schedule("bob", "every 1h stretch")
		wantContains(t, f.say("bob", "/schedule pause "+name), "paused")
		f.advanceTo("02:30")
		wantContains(t, f.say("bob", "/schedule run "+name), english.ScheduleStarted, "stretch")
		wantContains(t, f.say("bob", "/schedule resume "+name), "03:00")
		f.advanceTo("03:30")
		f.wantMessages("bob", "stretch")
		f.wantHistory(name, "02:30 succeeded", "03:00 succeeded")
		wantContains(t, f.say("bob", "/schedule remove "+name), english.Done)
		f.advanceTo("05:00")
		f.wantTurns(2)
		f.wantHistory(name)
	})
}

func TestRightsAreCheckedAtEachTick(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][2]string{
		"no longer allowed": {"allow: [ann, bob]", "allow: [ann]"},
		"not on offer":      {"kind: bot,", "kind: bot, agent: echo,"},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, bubbleStart, baseConfig, func(t *testing.T, f *fixture) {
				job := f.schedule("bob", "every 1h stretch")
				f.advanceTo("01:30")
				f.edit(edit[0], edit[1])
				f.advanceTo("04:30")
				f.wantHistory(job, "01:00 succeeded", "02:00 refused")
				f.wantMessages("bob", "stretch", "may no longer")
				wantContains(t, f.view(job).Paused, name)
				if _, err := f.RunNow(owner, job, ""); !errors.Is(err, errs.ErrForbidden) {
					t.Errorf("running it by hand: %v", err)
				}
			})
		})
	}
	t.Run("the daily limit", func(t *testing.T) {
		withFixture(t, bubbleStart, strings.Replace(baseConfig, "kind: bot,", "kind: bot, daily_turns: 1,", 1), func(_ *testing.T, f *fixture) {
			job, reminder := f.schedule("bob", "every 10h stretch"), f.schedule("bob", "at 21:00 call")
			f.advanceTo("2000-01-02 07:00")
			f.wantHistory(job, "10:00 succeeded", "20:00 skipped", "06:00 succeeded")
			f.wantHistory(reminder, "21:00 skipped")
			f.wantMessages("bob", "stretch", "today's 1 turns", "stretch")
		})
	})
}

func TestAddRejectsInvalidSchedules(t *testing.T) {
	withFixture(t, bubbleStart, jobConfig("every: 9h, prompt: a"), func(t *testing.T, f *fixture) {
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
			if _, err := f.Add(identity.Principal{Person: bob.Person(), Role: identity.RoleMember}, "new", spec, bob); !errs.IsRefusal(err) || !strings.Contains(err.Error(), problem) {
				t.Errorf("got %v, want %q", err, problem)
			}
		}
		if _, err := f.Add(owner, "job", hourly("a"), run.Origin{}); !errors.Is(err, errs.ErrConflict) {
			t.Errorf("a name that is taken: %v", err)
		}
		for i := range schedule.MaxPerSender {
			f.schedule("bob", fmt.Sprintf("in %dm a", i+1))
		}
		wantContains(t, f.say("bob", "/schedule in 1h a"), "which is the limit")
		f.schedule("ann", "in 1h a")
		f.advanceTo("00:01")
		f.takeMessages("bob")
		f.schedule("bob", "in 1h a")
	})
}

func TestConfigEdit(t *testing.T) {
	const queued = "  job: {to: work/ann, cron: '0 * * * *', prompt: first}\n"
	withFixture(t, "2026-05-04 08:30", baseConfig+"schedules:\n"+queued, func(_ *testing.T, f *fixture) {
		f.setClock("09:00:05") // The edit comes before the scheduler sees the new time.
		f.edit("first", "second")
		f.wantMessages("ann", "second")

		f.advanceTo("09:40")
		f.edit("'0 *", "'30 *")
		f.advanceTo("10:40")
		f.wantHistory("job", "09:00 succeeded", "10:30 succeeded")

		f.edit("  job:", "#  job:")
		f.advanceTo("12:40")
		f.edit("#  job:", "  job:")
		f.advanceTo("13:40")
		f.wantHistory("job", "09:00 succeeded", "10:30 succeeded", "13:30 succeeded")
	})
}

func TestZoneChangeFiresNoPastTicks(t *testing.T) {
	withFixture(t, "2026-05-04 08:00", jobConfig("every: 5h, prompt: a"), func(_ *testing.T, f *fixture) {
		daily := hourly("b")
		daily.Cron = "0 9 * * *"
		f.add("daily", daily)
		f.advanceTo("12:30")
		f.edit("zone: UTC", "zone: America/Sao_Paulo") // It is just after nine there.
		f.advanceTo("14:00")
		f.wantHistory("job", "13:00 succeeded")
		f.killUntil("2026-05-05 12:00")
		f.wantHistory("daily", "04 09:00 succeeded", "05 12:00 succeeded")
	})
}

func TestStoredScheduleShadowsConfigSchedule(t *testing.T) {
	withFixture(t, "2026-05-04 08:30", baseConfig+"#", func(t *testing.T, f *fixture) {
		stored := hourly("stored")
		stored.To = "work/ann"
		f.add("job", stored)
		f.edit("#", `schedules: {job: {to: work/ann, cron: "@hourly", prompt: configured}}`)
		f.advanceTo("09:30")
		_, err := f.Remove(owner, "job")
		must(t, err)
		f.advanceTo("10:30")
		f.wantMessages("ann", "stored", "configured")
		if _, err := f.Remove(owner, "job"); !errors.Is(err, errs.ErrConflict) {
			t.Errorf("removing the config's: %v", err)
		}
	})
}

func TestRunNowIsIdempotentAndKeepsTheInterval(t *testing.T) {
	withFixture(t, "2026-05-04 08:00", jobConfig("every: 1h, prompt: a"), func(t *testing.T, f *fixture) {
		f.advanceTo("08:20")
		first, err := f.RunNow(owner, "job", "key")
		must(t, err)
		f.advanceTo("08:21")
		if again, err := f.RunNow(owner, "job", "key"); again != first {
			t.Errorf("got run %s after %s: %v", again, first, err)
		}
		f.advanceTo("09:00")
		f.wantHistory("job", "08:20 succeeded", "09:00 succeeded")
	})
}

func TestPruneRemovesOnlyOldFinishedSchedules(t *testing.T) {
	withFixture(t, bubbleStart, jobConfig(`at: "2000-01-01 00:10", prompt: a`), func(t *testing.T, f *fixture) {
		f.schedule("bob", "in 1h a")
		f.schedule("bob", "in 5d a")
		f.schedule("bob", "cron @yearly a")
		f.killUntil("2000-02-02 00:00")
		_, pruneErr := f.Prune()
		must(t, pruneErr)
		views, err := f.List(owner, "", 10)
		must(t, err)
		for _, view := range views {
			if len(views) != 3 || view.Spec.At == "2000-01-01T01:00:00Z" {
				t.Fatalf("left %+v", views)
			}
		}
	})
}

func TestListIsPagedByName(t *testing.T) {
	withFixture(t, "2026-05-04 08:00", jobConfig("every: 90m, zone: Asia/Shanghai, prompt: a"), func(t *testing.T, f *fixture) {
		f.add("z", hourly("a"))
		f.add("a", hourly("a"))
		views, err := f.List(owner, "a", 1)
		must(t, err)
		if len(views) != 1 || views[0].Name != "job" || views[0].Next[1].Format(time.RFC3339) != "2026-05-04T19:00:00+08:00" {
			t.Errorf("got %+v", views)
		}
	})
}
