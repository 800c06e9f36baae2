package chat

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
	"errand/internal/source/schedule"
)

// zoneLike matches a word that is meant as a zone, whether or not it is spelled right.
var zoneLike = regexp.MustCompile(`^(UTC$|(?i:Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc)/)`)

// parseSchedule reads a time, perhaps a zone, and the prompt.
func parseSchedule(kind, args string, zone *time.Location) (spec config.Schedule, prompt string, err error) {
	when, prompt := cutWhen(kind, args)
	var zoneName string
	if word, rest := cutWord(prompt); zoneLike.MatchString(word) || strings.Contains(word, "/") && isZone(word) {
		zoneName, prompt = word, rest
	}
	if spec, err = schedule.ParseTiming(kind, when, zoneName, zone); err == nil && prompt == "" {
		err = errors.New("the time must be followed by a prompt")
	}
	return spec, prompt, err
}

func isZone(name string) bool {
	_, unknown := cron.LoadZone(name)
	return unknown == nil
}

// cutWhen returns the most words that read as a time of the kind. Failing that, it returns as many as
// such a time usually has, for an error to be about.
func cutWhen(kind, args string) (when, rest string) {
	const mostWords = 6
	usual := 1
	if first, _ := cutWord(args); kind == "cron" && !strings.Contains(first, "@") {
		usual = 5
	}
	var words []string
	for left := args; len(words) < mostWords && left != ""; {
		var word string
		word, left = cutWord(left)
		words = append(words, strings.Trim(word, "\"'`“”")) // chats would take bare stars for emphasis
		if text := strings.Join(words, " "); readsAs(kind, text) || len(words) <= usual && !readsAs(kind, when) {
			when, rest = text, left
		}
	}
	return when, rest
}

func readsAs(kind, when string) bool {
	var err error
	switch kind {
	case "cron":
		// A prompt may well begin with a number or a day, so those alone make no sixth field.
		if fields := strings.Fields(when); len(fields) == 6 && !strings.ContainsAny(fields[5], "*?-,/") {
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
