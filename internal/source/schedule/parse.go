package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
)

// ParseTiming returns a schedule that has only its timing. kind is "in", "at", "every" or "cron". If
// zoneName is empty, the given zone is used.
func ParseTiming(kind, when, zoneName string, zone *time.Location) (spec config.Schedule, err error) {
	spec = config.DefaultSchedule()
	if zoneName != "" {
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
		at, err = ParseTime(when, zone)
	default:
		if span, err = yamlfile.ParseDuration(when); err == nil && span < time.Second {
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

// ParseTime parses a date with a time of day. A time of day alone means its next occurrence.
func ParseTime(when string, zone *time.Location) (time.Time, error) {
	date, clock, _ := strings.Cut(strings.TrimSpace(when), " ")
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
