package store

import (
	"errors"
	"strconv"
	"testing"

	"errand/internal/core/domain"
)

func testFirings(t *testing.T, s *DB) {
	errOver := errors.New("over the limit")
	start := FiringOp{Firing: domain.Firing{Trigger: "alert", Outcome: domain.FiringStarted}, MaxHourly: 2, Refusal: errOver}
	var runs []string
	for range start.MaxHourly {
		runs = append(runs, mustGet(s.Runs.Create("", newChange(s.Runs.NewID()), start)))
	}
	_, err := s.Runs.Create("", newChange(s.Runs.NewID()), start)
	assertEqual(t, "the third run is refused", errors.Is(err, errOver), true)
	assertEqual(t, "runs", idsOf(s.Runs.ListUnfinished()), runs)

	for i := range keptFirings + 3 {
		key := strconv.Itoa(min(i, keptFirings+1))
		must(t, s.Inbox.AddFiring(key, domain.Firing{Trigger: "alert", Outcome: domain.FiringSkipped, Event: "a\x00\xff", Reason: strconv.Itoa(i)}))
	}
	history := mustGet(s.Inbox.Firings("alert", "", 500))
	assertEqual(t, "entries", len(history), keptFirings+2)
	assertEqual(t, "the newest", history[0].Event+history[0].Reason, "a"+strconv.Itoa(keptFirings+1))
	assertEqual(t, "the last page", mustGet(s.Inbox.Firings("alert", runs[1], 500))[0].Run, runs[0])
	assertEqual(t, "another trigger's entries", len(mustGet(s.Inbox.Firings("other", "", 500))), 0)
}
