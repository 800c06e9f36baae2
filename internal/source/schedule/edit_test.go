package schedule_test

import (
	"errors"
	"fmt"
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

// change edits a schedule, starting from its current definition.
func (f *fixture) change(by identity.Principal, name string, change func(*config.Schedule)) error {
	view := f.view(name)
	change(&view.Spec)
	_, err := f.Edit(by, name, view.Revision, view.Spec)
	synctest.Wait()
	return err
}

func wantRefusal(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v with %q", err, kind, text)
	}
	wantContains(t, err.Error(), text)
}

func TestAnEditKeepsTheHistoryAndFiresNoTimeTwice(t *testing.T) {
	withFixture(t, bubbleStart, baseConfig, func(t *testing.T, f *fixture) {
		f.add("job", hourly("old"))
		f.advanceTo("01:00")
		must(t, f.change(owner, "job", func(s *config.Schedule) { s.Cron, s.Prompt = "*/30 * * * *", "new" }))
		f.killUntil("01:10")
		f.advanceTo("01:40")
		f.setClock("01:20") // 01:30 has fired, and is now ahead again.
		must(t, f.change(owner, "job", func(s *config.Schedule) { s.Cron = "30 * * * *" }))
		f.advanceTo("02:40")
		f.wantHistory("job", "01:00 succeeded", "01:30 succeeded", "02:30 succeeded")
		if turns := f.agent.allTurns(); turns[0].Prompt != "old" || turns[1].Prompt != "new" {
			t.Errorf("the turns were %+v", turns)
		}
		entries, err := f.store.Audit.List("", 2)
		must(t, err)
		wantContains(t, fmt.Sprint(entries), "owner schedule.edit job cron}", "owner schedule.edit job cron, prompt}")
	})
}

func TestAnEditOfAnOlderRevisionIsRefused(t *testing.T) {
	withFixture(t, bubbleStart, baseConfig, func(t *testing.T, f *fixture) {
		f.add("job", hourly("first"))
		read := f.view("job").Revision
		_, err := f.Pause(owner, "job")
		must(t, err)
		_, err = f.Edit(owner, "job", read, hourly("second"))
		must(t, err)
		_, err = f.Edit(owner, "job", read, hourly("third"))
		wantRefusal(t, err, errs.ErrConflict, "has been changed since")
		wantContains(t, f.view("job").Spec.Prompt, "second")
		_, err = f.Edit(owner, "job", "", hourly("fourth"))
		must(t, err)
	})
}

func TestAnEditKeepsTheIntervalAndThePause(t *testing.T) {
	withFixture(t, bubbleStart, baseConfig, func(t *testing.T, f *fixture) {
		spec := hourly("old")
		spec.Cron, spec.Every = "", time.Hour
		f.add("job", spec)
		f.advanceTo("00:40")
		must(t, f.change(owner, "job", func(s *config.Schedule) { s.Prompt = "new" }))
		f.advanceTo("01:10")
		_, err := f.Pause(owner, "job")
		must(t, err)
		must(t, f.change(owner, "job", func(s *config.Schedule) { s.Every = time.Minute }))
		f.killUntil("01:10")
		f.advanceTo("01:30")
		f.wantHistory("job", "01:00 succeeded")
	})
}

func TestAOneOffScheduleRunsAgainOnlyAtANewTime(t *testing.T) {
	withFixture(t, bubbleStart, baseConfig, func(t *testing.T, f *fixture) {
		name := f.schedule("ann", "in 1h water the plants")
		f.advanceTo("01:30")
		wantRefusal(t, f.change(owner, name, func(s *config.Schedule) { s.Prompt = "again" }), errs.ErrInvalid, "is in the past")
		wantRefusal(t, f.change(owner, name, func(s *config.Schedule) { s.To = "work/bob" }), errs.ErrInvalid, "always reports there")
		must(t, f.change(owner, name, func(s *config.Schedule) { s.At, s.To = "2000-01-01 02:00", "work/ann" }))
		f.advanceTo("03:00")
		f.wantHistory(name, "01:00 succeeded", "02:00 succeeded")
		f.wantMessages("ann", "water the plants", "water the plants")
	})
}

func TestAnEditHasTheLimitsOfTheSchedulesPerson(t *testing.T) {
	people := "offers: [coder]\npeople: {ann: {ids: [work/ann]}, bob: {}}\n"
	withFixture(t, bubbleStart, jobConfig("every: 9h, prompt: configured")+people, func(t *testing.T, f *fixture) {
		ann := f.signedIn("ann")
		for i := range schedule.MaxPerSender {
			_, err := f.Add(ann, fmt.Sprint("own", i), hourly("report"), run.Origin{Name: "ann"})
			must(t, err)
		}
		for _, by := range []identity.Principal{ann, owner} {
			for text, change := range map[string]func(*config.Schedule){
				"at most once a minute": func(s *config.Schedule) { s.Cron, s.Every = "", time.Second },
				"cannot have only_if":   func(s *config.Schedule) { s.OnlyIf = []string{"true"} },
				"one of your own ids":   func(s *config.Schedule) { s.To = "work/bob" },
				"echo is not on offer":  func(s *config.Schedule) { s.Agent = "echo" },
				"shop is not on offer":  func(s *config.Schedule) { s.Project = "shop" },
				"prompt is needed":      func(s *config.Schedule) { s.Prompt = "" },
			} {
				wantContains(t, fmt.Sprint(f.change(by, "own0", change)), text)
			}
			must(t, f.change(by, "own0", func(s *config.Schedule) { s.Prompt = "from " + by.String() }))
		}
		if view := f.view("own0"); view.Owner != ann.Person || view.Spec.Prompt != "from owner" || view.Spec.Cron != "@hourly" {
			t.Errorf("the schedule is %+v", view)
		}

		unchanged := func(*config.Schedule) {}
		wantRefusal(t, f.change(f.signedIn("bob"), "own0", unchanged), errs.ErrNotFound, "no schedule")
		wantRefusal(t, f.change(owner, "job", unchanged), errs.ErrConflict, "is in errand.yaml; change it there")

		group := &run.Destination{Channel: "work", Account: "bot:1", Address: channel.Address{Chat: "team", Group: true}}
		inGroup := run.Origin{Sender: "bob", ReplyTo: group}
		sender, err := f.access.Principal(inGroup)
		must(t, err)
		_, err = f.Add(sender, "shared", hourly("report"), inGroup)
		must(t, err)
		ann.Profile.Groups = []string{group.GroupKey()}
		wantRefusal(t, f.change(ann, "shared", unchanged), errs.ErrForbidden, "another person's rights")
	})
}
