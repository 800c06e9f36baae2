//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestQCCaseSchedulerRestart(t *testing.T) {
	evidence := qcCase(t)
	f := newFixture(t, `schedules: {beat: {cron: "* * * * * *", missed: all, overlap: allow, flow: job}}`)
	f.env = append(f.env, "SOME_API_KEY=hunter2-hunter2")
	// Each execution of the step "work" logs a unique id. The first run then blocks in its second step.
	f.write("job.yaml", `steps:
  - {id: work, run: 'echo "${TMPDIR##*/}" | tee -a work'}
  - {id: hold, run: 'env > env.$$; mv env.$$ env; if mkdir held; then cat first; fi'}
output: "{{ steps.work.output }}"
`)
	f.run(0, "flow", "publish", "job.yaml")
	reached, srv := f.newPipeGate("first"), f.serve()
	pass := reached()
	evidence.kill(srv, "with a run half done")
	pass()
	for _, late := range []time.Duration{0, 3 * time.Millisecond} {
		srv = f.serve()
		for _, tick := range srv.ticks("beat") { // Wait, so that the kills cannot use up one step's attempts.
			srv.awaitSettled(tick.Run)
		}
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + late)))
		evidence.kill(srv, "as a tick fell due")
	}
	time.Sleep(1100 * time.Millisecond) // Stay down long enough to miss a tick.
	back, srv := time.Now(), f.serve()
	pollUntil(t, "the schedule has caught up", func() bool { return srv.ticks("beat")[0].At.After(back) })
	f.run(0, "schedule", "pause", "beat")

	ticks := srv.ticks("beat")
	runs := srv.awaitRuns(len(ticks))
	var outputs []string
	for i, tick := range ticks {
		if !tick.At.Equal(ticks[0].At.Add(-time.Duration(i)*time.Second)) || tick.Count != 1 || !slices.Contains(runs, tick.Run) {
			t.Fatalf("record %d is not the next tick, with a run of its own: %+v", i, ticks)
		}
		runs = slices.DeleteFunc(runs, func(id string) bool { return id == tick.Run })
		outputs = append(outputs, srv.awaitReply(tick.Run))
	}
	resumed := slices.ContainsFunc(ticks, func(tick client.Tick) bool {
		return slices.ContainsFunc(srv.events(tick.Run), func(e trace.Event) bool { return e.Type == trace.StepAttached && e.Step == "hold" })
	})
	evidence.add("ticks.json", toIndentedJSON(t, srv.ticks("beat")))
	evidence.add("work_log.txt", f.read("work"))
	evidence.add("environment.txt", f.read("env"))
	evidence.note("restart_log.txt", "%d ticks, and each one's run succeeded", len(ticks))

	work := strings.Fields(f.read("work"))
	wantContains(t, f.read("work"), outputs...)
	if len(ticks) < 5 || len(work) != len(ticks) {
		t.Errorf("%d ticks did the work %d times", len(ticks), len(work))
	}
	wantEqual(t, "a run went on in its second step", resumed, true)
	wantContains(t, f.read("env"), "PATH=")
	wantAbsent(t, f.read("env"), "hunter2", token)
}
