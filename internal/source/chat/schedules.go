package chat

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/source/schedule"
	"errand/internal/text/markdown"
)

// schedule is /schedule.
func (v *visit) schedule(args string) (outcome Outcome, err error) {
	verb, rest := cutWord(args)
	var view schedule.View
	switch verb = strings.ToLower(verb); verb {
	case "", "list":
		return v.listSchedules()
	case "in", "at", "every", "cron":
		return v.addSchedule(verb, rest)
	case "pause":
		view, err = v.Schedules.Pause(v.person(), rest)
		outcome.Reply = v.describe(view)
	case "resume":
		view, err = v.Schedules.Resume(v.person(), rest)
		outcome.Reply = v.describe(view)
	case "remove":
		_, err = v.Schedules.Remove(v.person(), rest)
		outcome.Reply = v.phrases.Done
	case "run":
		outcome = Outcome{Reply: v.phrases.ScheduleStarted, keyUsed: true}
		outcome.Run, err = v.Schedules.RunNow(v.person(), rest, v.key)
	default:
		return reply(v.phrases.ScheduleHelp)
	}
	if errors.Is(err, schedule.ErrNoSchedule) {
		return reply(v.phrases.NoSuchSchedule)
	}
	return outcome, err
}

func (v *visit) listSchedules() (Outcome, error) {
	views, err := v.Schedules.List(v.person(), "", 5*schedule.MaxEach)
	if err != nil || len(views) == 0 {
		return Outcome{Reply: v.phrases.NoSchedules + "\n\n" + v.phrases.ScheduleHelp}, err
	}
	var lines []string
	for _, view := range views {
		lines = append(lines, v.describe(view))
	}
	return reply(bullets(lines))
}

func (v *visit) describe(view schedule.View) string {
	line := markdown.InlineCode(view.Name) + " " + markdown.InlineCode(brief(cmp.Or(view.Spec.Prompt, view.Spec.Input["text"], view.Spec.Flow)))
	switch {
	case view.Paused != "":
		return line + ", " + v.phrases.ScheduleIsPaused
	case len(view.Next) > 0:
		return line + ", " + fmt.Sprintf(v.phrases.ScheduleNext, clock(view.Next[0]))
	}
	return line
}

func clock(t time.Time) string { return t.Format("2006-01-02 15:04 (UTC-07:00)") }

// addSchedule gives the prompt to whoever answers here now, and the answers to this chat.
func (v *visit) addSchedule(kind, args string) (Outcome, error) {
	spec, text, err := parseSchedule(kind, args, v.zone)
	if err != nil {
		return reply(v.phrases.Refused + "\n" + markdown.CodeBlock(err.Error()) + "\n\n" + v.phrases.ScheduleHelp)
	}
	if target := v.answerer(); target.Flow != "" {
		spec.Flow, spec.Input = target.Flow, config.Fields{"text": text}
	} else {
		spec.Agent, spec.Prompt = target.Agent, text
	}
	// The name comes from the message, so that a crash before the reply cannot make two.
	name := fmt.Sprintf("%.4x", sha256.Sum256([]byte(cmp.Or(v.key, rand.Text()))))
	view, err := v.Schedules.Add(name, spec, v.origin)
	if errors.Is(err, run.ErrConflict) {
		view, err = v.Schedules.Get(v.person(), name)
	}
	if err != nil || len(view.Next) == 0 {
		return Outcome{Reply: v.phrases.Done}, err
	}
	return replyf(v.phrases.ScheduleAdded, markdown.InlineCode(name), clock(view.Next[0]))
}
