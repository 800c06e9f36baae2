//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/client"
)

func TestQCCaseSchedulerRestart(t *testing.T) {
	proof := qcCase(t)
	s := newSite(t, `schedules: {beat: {cron: "* * * * * *", missed: all, overlap: allow, flow: job}}`)
	s.env = append(s.env, "SOME_API_KEY=hunter2-hunter2")
	// Each execution of work logs an id of its own. The first run then stays in its second step.
	s.write("job.yaml", `steps:
  - {id: work, run: 'echo "${TMPDIR##*/}" | tee -a work'}
  - {id: hold, run: 'env > env.$$; mv env.$$ env; if mkdir held; then read _ < first; fi', repeatable: true}
output: "{{ steps.work.output }}"
`)
	s.errand(0, "flow", "publish", "job.yaml")
	reached, srv := s.latch("first"), s.serve()
	reached()
	proof.kill(srv, "with a run half done")
	for _, late := range []time.Duration{0, 3 * time.Millisecond} {
		srv = s.serve()
		for _, tick := range srv.ticksOf("beat") { // lest the kills spend all of one step's attempts
			srv.settled(tick.Run)
		}
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + late)))
		proof.kill(srv, "as a tick fell due")
	}
	time.Sleep(1100 * time.Millisecond) // so that a tick is missed
	back, srv := time.Now(), s.serve()
	pollUntil(t, "it has caught up", func() bool { return srv.ticksOf("beat")[0].At.After(back) })
	s.errand(0, "schedule", "pause", "beat")

	ticks := srv.ticksOf("beat")
	runs := srv.received(len(ticks))
	var accounted []string
	cutOff := 0
	for i, tick := range ticks {
		if !tick.At.Equal(ticks[0].At.Add(-time.Duration(i)*time.Second)) || tick.Count != 1 || !slices.Contains(runs, tick.Run) {
			t.Fatalf("record %d is not the next tick, with a run of its own: %+v", i, ticks)
		}
		runs = slices.DeleteFunc(runs, func(id string) bool { return id == tick.Run })
		if srv.settled(tick.Run).Status == "interrupted" { // killed inside work, which must then wait for a person
			cutOff++
		} else {
			accounted = append(accounted, srv.reply(tick.Run))
		}
	}
	resumed := slices.ContainsFunc(ticks, func(tick client.Tick) bool {
		steps, err := client.Collect(srv.api.Steps(t.Context(), tick.Run))
		check(t, err)
		return len(steps) == 2 && steps[0].Attempts == 1 && steps[1].Attempts > 1 && steps[1].Status == "succeeded"
	})
	proof.add("ticks.json", indented(t, srv.ticksOf("beat")))
	proof.add("work_log.txt", s.read("work"))
	proof.add("environment.txt", s.read("env"))
	proof.note("restart_log.txt", "%d ticks: %d runs succeeded, and %d are interrupted", len(ticks), len(accounted), cutOff)

	work := strings.Fields(s.read("work"))
	contains(t, s.read("work"), accounted...)
	if len(ticks) < 5 || len(work) < len(accounted) || len(work) > len(ticks) {
		t.Errorf("%d ticks, of which %d succeeded, did the work %d times", len(ticks), len(accounted), len(work))
	}
	wantEqual(t, "a run went on from its second step", resumed, true)
	contains(t, s.read("env"), "PATH=")
	wantNone(t, s.read("env"), "hunter2", token)
}
