package chat

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/source/schedule"
	"errand/internal/text/markdown"
)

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

// addSchedule adds a schedule that prompts the conversation's current target, and reports to this chat.
func (req *request) addSchedule(kind, args string) (Result, error) {
	spec, text, err := parseSchedule(kind, args, req.zone)
	if err != nil {
		return reply(req.withReason(req.phrases.Refused, err) + "\n\n" + req.phrases.ScheduleHelp)
	}
	if target := req.target(); target.Flow != "" {
		spec.Flow, spec.Input = target.Flow, config.FlowInputs{"text": text}
	} else {
		spec.Agent, spec.Prompt, spec.Project = target.Agent, text, req.project()
	}
	// The name comes from the message's key, so a crash before the reply cannot create a second schedule.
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

// zonePattern matches a word that looks like a time zone, even if it is misspelled.
var zonePattern = regexp.MustCompile(`^(UTC$|(?i:Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc)/)`)

// parseSchedule parses a time, an optional zone, and the prompt.
func parseSchedule(kind, args string, zone *time.Location) (spec config.Schedule, prompt string, err error) {
	when, prompt := cutTime(kind, args)
	var zoneName string
	if word, rest := cutWord(prompt); zonePattern.MatchString(word) || strings.Contains(word, "/") && isZone(word) {
		zoneName, prompt = word, rest
	}
	spec, err = schedule.ParseTiming(kind, when, zoneName, zone)
	if err == nil && prompt == "" {
		err = errors.New("the time must be followed by a prompt")
	}
	return spec, prompt, err
}

func isZone(name string) bool {
	_, err := cron.LoadZone(name)
	return err == nil
}

// cutTime splits off the longest prefix of args that is a valid time of the given kind. If there is none, it
// splits off the usual number of words, so that the error message can quote them.
func cutTime(kind, args string) (when, rest string) {
	const maxWords = 6
	usual := 1
	if first, _ := cutWord(args); kind == "cron" && !strings.Contains(first, "@") {
		usual = 5
		if hasSeconds(strings.Fields(args)) {
			usual = 6
		}
	}
	var words []string
	for left := args; len(words) < maxWords && left != ""; {
		var word string
		word, left = cutWord(left)
		words = append(words, strings.Trim(word, "\"'`“”")) // People quote cron fields, because chats turn bare stars into emphasis.
		if text := strings.Join(words, " "); isValidTime(kind, text) || len(words) <= usual && !isValidTime(kind, when) {
			when, rest = text, left
		}
	}
	return when, rest
}

// hasSeconds reports whether the fourth cron field can only be a day of month, so that there are six fields.
func hasSeconds(fields []string) bool { return len(fields) >= 6 && fields[3] == "?" }

func isValidTime(kind, when string) bool {
	var err error
	switch kind {
	case "cron":
		// A prompt may start with a number or a weekday, so a sixth field needs cron punctuation.
		if fields := strings.Fields(when); len(fields) == 6 && !hasSeconds(fields) && !strings.ContainsAny(fields[5], "*?-,/#") {
			return false
		}
		_, err = cron.Parse(when)
	case "at":
		_, err = schedule.ParseTime(when, time.UTC)
	default:
		_, err = yamlfile.ParseDuration(when)
	}
	return err == nil
}
