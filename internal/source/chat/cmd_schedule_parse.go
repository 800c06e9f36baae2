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

func isValidTime(kind, when string) bool {
	var err error
	switch kind {
	case "cron":
		// A prompt may start with a number or a weekday, so a sixth field counts only if it has cron
		// punctuation.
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
