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

// handleSchedule implements /schedule.
func (req *request) handleSchedule(args string) (Result, error) {
	verb, rest := cutWord(args)
	verb = strings.ToLower(verb)
	switch verb {
	case "", "list":
		return req.listSchedules()
	case "in", "at", "every", "cron":
		return req.addSchedule(verb, rest)
	case "pause", "resume", "remove", "run":
		result, err := req.changeSchedule(verb, rest)
		if errors.Is(err, schedule.ErrNoSchedule) {
			return reply(req.phrases.NoSuchSchedule)
		}
		return result, err
	}
	return reply(req.phrases.ScheduleHelp)
}

func (req *request) changeSchedule(verb, name string) (result Result, err error) {
	view, err := req.Schedules.Get(req.rights.Principal, name)
	if err != nil || !req.canShow(view.ReplyTo) {
		return result, cmp.Or(err, schedule.ErrNoSchedule)
	}
	switch verb {
	case "pause":
		view, err = req.Schedules.Pause(req.rights.Principal, name)
		result.Reply = req.describeSchedule(view)
	case "resume":
		view, err = req.Schedules.Resume(req.rights.Principal, name)
		result.Reply = req.describeSchedule(view)
	case "remove":
		_, err = req.Schedules.Remove(req.rights.Principal, name)
		result.Reply = req.phrases.Done
	case "run":
		result = Result{Reply: req.phrases.ScheduleStarted, keyUsed: true}
		result.Run, err = req.Schedules.RunNow(req.rights.Principal, name, req.key)
	}
	return result, err
}

func (req *request) listSchedules() (Result, error) {
	views, err := req.Schedules.List(req.rights.Principal, "", 5*schedule.MaxPerSender)
	views = slices.DeleteFunc(views, func(view schedule.View) bool { return !req.canShow(view.ReplyTo) })
	if err != nil || len(views) == 0 {
		return Result{Reply: req.phrases.NoSchedules + "\n\n" + req.phrases.ScheduleHelp}, err
	}
	var lines []string
	for _, view := range views {
		lines = append(lines, req.describeSchedule(view))
	}
	return reply(bullets(lines))
}

func (req *request) describeSchedule(view schedule.View) string {
	line := markdown.InlineCode(view.Name) + " " + markdown.InlineCode(abbreviate(cmp.Or(view.Spec.Prompt, view.Spec.Input["text"], view.Spec.Flow)))
	switch {
	case view.Paused != "":
		return line + ", " + req.phrases.ScheduleIsPaused
	case len(view.Next) > 0:
		return line + ", " + fmt.Sprintf(req.phrases.ScheduleNext, formatTime(view.Next[0]))
	}
	return line
}

func formatTime(t time.Time) string { return t.Format("2006-01-02 15:04 (UTC-07:00)") }

// addSchedule adds a schedule that prompts the conversation's current agent or flow, and reports to this
// chat.
func (req *request) addSchedule(kind, args string) (Result, error) {
	spec, text, err := parseSchedule(kind, args, req.zone)
	if err != nil {
		return reply(req.phrases.Refused + "\n" + markdown.CodeBlock(err.Error()) + "\n\n" + req.phrases.ScheduleHelp)
	}
	if target := req.target(); target.Flow != "" {
		spec.Flow, spec.Input = target.Flow, config.FlowInputs{"text": text}
	} else {
		spec.Agent, spec.Prompt = target.Agent, text
	}
	// The name is derived from the message's key, so that a crash before the reply cannot create a second
	// schedule.
	name := fmt.Sprintf("%.4x", sha256.Sum256([]byte(cmp.Or(req.key, rand.Text()))))
	view, err := req.Schedules.Add(req.rights.Principal, name, spec, req.origin)
	if errors.Is(err, errs.ErrConflict) {
		view, err = req.Schedules.Get(req.rights.Principal, name)
	}
	if err != nil || len(view.Next) == 0 {
		return Result{Reply: req.phrases.Done}, err
	}
	return replyf(req.phrases.ScheduleAdded, markdown.InlineCode(name), formatTime(view.Next[0]))
}
