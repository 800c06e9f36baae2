package chat

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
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
	if spec, err = timedSchedule(kind, when, zoneName, zone); err == nil && prompt == "" {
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
		_, err = timeAt(when, time.UTC)
	default:
		_, err = yamlfile.Duration(when)
	}
	return err == nil
}

// timedSchedule returns one that has only its timing: in the named zone, or with no name in the usual one.
func timedSchedule(kind, when, zoneName string, zone *time.Location) (spec config.Schedule, err error) {
	if spec = config.DefaultSchedule(); zoneName != "" {
		if zone, err = cron.LoadZone(zoneName); err != nil {
			return spec, err
		}
		spec.Zone = zone.String()
	}
	var at time.Time
	var span time.Duration
	switch kind {
	case "cron":
		if _, err = cron.Parse(when); err != nil {
			return spec, err
		}
		spec.Cron = when
	case "at":
		at, err = timeAt(when, zone)
	default:
		if span, err = yamlfile.Duration(when); err == nil && span < time.Second {
			err = errors.New("must be at least 1s")
		}
		if kind == "in" {
			at = time.Now().Add(span).Add(time.Second - 1).In(zone)
		} else {
			spec.Every = span
		}
	}
	if err != nil {
		return spec, fmt.Errorf("%s %w", kind, err)
	}
	if spec.Cron == "" && spec.Every == 0 {
		spec.At = at.Format(time.RFC3339)
	}
	return spec, nil
}

// timeAt reads a date and a time of day, or a time of day alone as the next such time.
func timeAt(when string, zone *time.Location) (time.Time, error) {
	date, clock := cutWord(when)
	if !strings.Contains(date, "-") {
		date, clock = "", when
	}
	for _, layout := range []string{"15:04", "3:04PM", "3PM"} {
		timeOfDay, err := time.Parse(layout, strings.NewReplacer("：", ":", " ", "").Replace(strings.ToUpper(clock)))
		if err != nil {
			continue
		}
		if date != "" {
			return cron.ParseTime(date+timeOfDay.Format(" 15:04"), zone)
		}
		daily, _ := cron.Parse(timeOfDay.Format("4 15 * * *"))
		return daily.Next(time.Now(), zone), nil
	}
	return cron.ParseTime(when, zone)
}
