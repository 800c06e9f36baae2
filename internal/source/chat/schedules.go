package chat

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/source/schedule"
	"errand/internal/text/markdown"
)

// schedule is /schedule.
func (v *request) schedule(args string) (Result, error) {
	verb, rest := cutWord(args)
	switch verb = strings.ToLower(verb); verb {
	case "", "list":
		return v.listSchedules()
	case "in", "at", "every", "cron":
		return v.addSchedule(verb, rest)
	case "pause", "resume", "remove", "run":
		outcome, err := v.changeSchedule(verb, rest)
		if errors.Is(err, schedule.ErrNoSchedule) {
			return reply(v.phrases.NoSuchSchedule)
		}
		return outcome, err
	}
	return reply(v.phrases.ScheduleHelp)
}

func (v *request) changeSchedule(verb, name string) (outcome Result, err error) {
	view, err := v.Schedules.Get(v.rights.Principal, name)
	if err != nil || !v.canShow(view.ReplyTo) {
		return outcome, cmp.Or(err, schedule.ErrNoSchedule)
	}
	switch verb {
	case "pause":
		view, err = v.Schedules.Pause(v.rights.Principal, name)
		outcome.Reply = v.describe(view)
	case "resume":
		view, err = v.Schedules.Resume(v.rights.Principal, name)
		outcome.Reply = v.describe(view)
	case "remove":
		_, err = v.Schedules.Remove(v.rights.Principal, name)
		outcome.Reply = v.phrases.Done
	case "run":
		outcome = Result{Reply: v.phrases.ScheduleStarted, keyUsed: true}
		outcome.Run, err = v.Schedules.RunNow(v.rights.Principal, name, v.key)
	}
	return outcome, err
}

func (v *request) listSchedules() (Result, error) {
	views, err := v.Schedules.List(v.rights.Principal, "", 5*schedule.MaxPerSender)
	views = slices.DeleteFunc(views, func(view schedule.View) bool { return !v.canShow(view.ReplyTo) })
	if err != nil || len(views) == 0 {
		return Result{Reply: v.phrases.NoSchedules + "\n\n" + v.phrases.ScheduleHelp}, err
	}
	var lines []string
	for _, view := range views {
		lines = append(lines, v.describe(view))
	}
	return reply(bullets(lines))
}

func (v *request) describe(view schedule.View) string {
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
func (v *request) addSchedule(kind, args string) (Result, error) {
	spec, text, err := parseSchedule(kind, args, v.zone)
	if err != nil {
		return reply(v.phrases.Refused + "\n" + markdown.CodeBlock(err.Error()) + "\n\n" + v.phrases.ScheduleHelp)
	}
	if target := v.answerer(); target.Flow != "" {
		spec.Flow, spec.Input = target.Flow, config.FlowInputs{"text": text}
	} else {
		spec.Agent, spec.Prompt = target.Agent, text
	}
	// The name comes from the message, so that a crash before the reply cannot make two.
	name := fmt.Sprintf("%.4x", sha256.Sum256([]byte(cmp.Or(v.key, rand.Text()))))
	view, err := v.Schedules.Add(v.rights.Principal, name, spec, v.origin)
	if errors.Is(err, errs.ErrConflict) {
		view, err = v.Schedules.Get(v.rights.Principal, name)
	}
	if err != nil || len(view.Next) == 0 {
		return Result{Reply: v.phrases.Done}, err
	}
	return replyf(v.phrases.ScheduleAdded, markdown.InlineCode(name), clock(view.Next[0]))
}
