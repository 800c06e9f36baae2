package schedule

import "time"

const (
	// maxClockWait is how long a schedule waits for a clock that was set back to pass its latest tick again.
	maxClockWait = 24 * time.Hour
	// minClockYear is the year of the first release. An earlier clock has been reset, not corrected.
	minClockYear = 2026
)

// rewind restarts a repeating entry from now, if the clock was far ahead and has been corrected. It removes
// the ticks that are now in the future, so that those times are due again.
func (s *Scheduler) rewind(e *entry, now time.Time) error {
	limit := now.Add(maxClockWait)
	wasAhead := e.LastTick.After(limit) || e.Since.After(limit)
	if !wasAhead || !e.timing.At.IsZero() || now.Year() < minClockYear {
		return nil
	}
	s.deps.Log.Warn("the clock was set back by more than a day, so a schedule continues from now", "schedule", e.Name)
	e.Since, e.LastTick = now, now
	if e.Anchor.After(now) {
		e.Anchor = now.Truncate(time.Second)
	}
	return s.deps.Schedules.Rewind(e.Schedule)
}
