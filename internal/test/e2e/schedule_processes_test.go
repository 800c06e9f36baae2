//go:build unix

package e2e

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestAScheduleUnderKills(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(`{kind: command, dir: agent, command: [sh, -c, "echo >>turns; echo done"]}`)+
		`schedules: {beat: {cron: "* * * * * *", missed: all, overlap: allow, prompt: go}}`)
	random := rand.New(rand.NewPCG(6, 50))
	kills := 50
	if raceDetector { // The race detector makes each start several times slower.
		kills = 10
	}
	for i := range kills {
		p := f.start("serve", "--json")
		if i%3 != 2 { // Every third server may be killed while it starts or catches up.
			p.awaitOutput(p.stdout, "}\n")
		}
		// If a tick is near, kill the server a few milliseconds after the tick, which is about when the tick
		// is being stored.
		life := time.Duration(random.Int64N(int64(250 * time.Millisecond)))
		if toTick := time.Until(time.Now().Truncate(time.Second).Add(time.Second)); toTick < 600*time.Millisecond && i%3 != 2 {
			life = toTick + life/50
		}
		time.Sleep(life)
		p.kill()
	}
	srv, lastKill := f.serve(), time.Now()
	pollUntil(t, "the schedule has caught up", func() bool { ticks := srv.ticks("beat"); return len(ticks) > 0 && ticks[0].At.After(lastKill) })
	f.run(0, "schedule", "pause", "beat")

	ticks, runs, outcomes := srv.ticks("beat"), map[string]bool{}, map[string]int{}
	for i, tick := range ticks {
		if !tick.At.Equal(ticks[0].At.Add(-time.Duration(i)*time.Second)) || tick.Count != 1 || tick.Run == "" || runs[tick.Run] {
			t.Fatalf("record %d is not the next tick, with a run of its own: %+v", i, ticks)
		}
		runs[tick.Run] = true
		outcomes[srv.awaitSettled(tick.Run).Status]++
	}
	srv.awaitRuns(len(ticks))
	turns := len(f.read("agent/turns"))
	if outcomes["succeeded"]+outcomes["interrupted"] != len(ticks) || turns < outcomes["succeeded"] || turns > len(ticks) {
		t.Errorf("%d ticks led to %d turns, and to %v", len(ticks), turns, outcomes)
	}
	t.Logf("%d ticks, %d turns: %v", len(ticks), turns, outcomes)
}

func TestAScheduledRunLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("")+
		`schedules: {job: {cron: "@yearly", only_if: [sh, -c, "env >guard.env"], prompt: '@@pid @@say " " @@child @@say "\n" @@env'}}`)
	f.env = append(f.env, "SOME_API_KEY=hunter2-hunter2")
	srv := f.serveHealthy()
	started, err := srv.api.RunSchedule(t.Context(), "job")
	check(t, err)
	pids, env, _ := strings.Cut(srv.awaitReply(started.ID), "\n")

	wantEqual(t, "processes", len(strings.Fields(pids)), 2)
	for word := range strings.FieldsSeq(pids) {
		pid, err := strconv.Atoi(word)
		check(t, err)
		f.awaitAgentExit(pid)
	}
	for _, env := range []string{env, f.read("guard.env")} {
		wantAbsent(t, env, "SOME_API_KEY", "[secret]", token)
		_, temp, found := strings.Cut("\n"+env, "\nTMPDIR=")
		temp, _, _ = strings.Cut(temp, "\n")
		wantEqual(t, "it had a temporary folder", found, true)
		pollUntil(t, "the temporary folder is gone", func() bool { _, err := os.Stat(temp); return os.IsNotExist(err) })
	}
}
