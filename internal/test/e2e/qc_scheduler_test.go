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
	evidence := qcCase(t)
	s := newFixture(t, `schedules: {beat: {cron: "* * * * * *", missed: all, overlap: allow, flow: job}}`)
	s.env = append(s.env, "SOME_API_KEY=hunter2-hunter2")
	// Each execution of the step "work" logs a unique id. The first run then blocks in its second step.
	s.write("job.yaml", `steps:
  - {id: work, run: 'echo "${TMPDIR##*/}" | tee -a work'}
  - {id: hold, run: 'env > env.$$; mv env.$$ env; if mkdir held; then read _ < first; fi', repeatable: true}
output: "{{ steps.work.output }}"
`)
	s.run(0, "flow", "publish", "job.yaml")
	reached, srv := s.newBlockingPipe("first"), s.serve()
	reached()
	evidence.kill(srv, "with a run half done")
	for _, late := range []time.Duration{0, 3 * time.Millisecond} {
		srv = s.serve()
		for _, tick := range srv.ticks("beat") { // lest the kills spend all of one step's attempts
			srv.awaitSettled(tick.Run)
		}
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + late)))
		evidence.kill(srv, "as a tick fell due")
	}
	time.Sleep(1100 * time.Millisecond) // so that a tick is missed
	back, srv := time.Now(), s.serve()
	pollUntil(t, "it has caught up", func() bool { return srv.ticks("beat")[0].At.After(back) })
	s.run(0, "schedule", "pause", "beat")

	ticks := srv.ticks("beat")
	runs := srv.awaitRuns(len(ticks))
	var outputs []string
	cutOff := 0
	for i, tick := range ticks {
		if !tick.At.Equal(ticks[0].At.Add(-time.Duration(i)*time.Second)) || tick.Count != 1 || !slices.Contains(runs, tick.Run) {
			t.Fatalf("record %d is not the next tick, with a run of its own: %+v", i, ticks)
		}
		runs = slices.DeleteFunc(runs, func(id string) bool { return id == tick.Run })
		if srv.awaitSettled(tick.Run).Status == "interrupted" { // killed inside work, which must then wait for a person
			cutOff++
		} else {
			outputs = append(outputs, srv.awaitReply(tick.Run))
		}
	}
	resumed := slices.ContainsFunc(ticks, func(tick client.Tick) bool {
		steps, err := client.Collect(srv.api.Steps(t.Context(), tick.Run))
		check(t, err)
		return len(steps) == 2 && steps[0].Attempts == 1 && steps[1].Attempts > 1 && steps[1].Status == "succeeded"
	})
	evidence.add("ticks.json", toIndentedJSON(t, srv.ticks("beat")))
	evidence.add("work_log.txt", s.read("work"))
	evidence.add("environment.txt", s.read("env"))
	evidence.note("restart_log.txt", "%d ticks: %d runs succeeded, and %d are interrupted", len(ticks), len(outputs), cutOff)

	work := strings.Fields(s.read("work"))
	wantContains(t, s.read("work"), outputs...)
	if len(ticks) < 5 || len(work) < len(outputs) || len(work) > len(ticks) {
		t.Errorf("%d ticks, of which %d succeeded, did the work %d times", len(ticks), len(outputs), len(work))
	}
	wantEqual(t, "a run went on from its second step", resumed, true)
	wantContains(t, s.read("env"), "PATH=")
	wantAbsent(t, s.read("env"), "hunter2", token)
}
