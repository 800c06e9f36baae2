package schedule_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
)

func TestOverlap(t *testing.T) {
	cases := map[string][3]string{
		"overlap: skip, prompt: 90m":  {"succeeded", "skipped", "running"},
		"overlap: queue, prompt: 90m": {"succeeded", "running", "queued"},
		"overlap: allow, prompt: 90m": {"succeeded", "running", "running"},

		"overlap: skip, prompt: ask":  {"waiting", "waiting", "waiting"},
		"overlap: queue, prompt: ask": {"waiting", "waiting", "waiting"},
		"overlap: allow, prompt: ask": {"waiting", "waiting", "waiting"},
		"overlap: skip, flow: gate":   {"waiting", "waiting", "waiting"},
		"overlap: queue, flow: gate":  {"waiting", "waiting", "waiting"},
		"overlap: allow, flow: gate":  {"waiting", "waiting", "waiting"},

		// One session takes one turn at a time.
		"overlap: skip, session: keep, prompt: ask":  {"waiting", "queued", "skipped"},
		"overlap: queue, session: keep, prompt: ask": {"waiting", "queued", "queued"},
	}
	withFixture(t, "2026-05-04 08:30", hourlyJobs(cases, "idle_timeout: 0s"), func(_ *testing.T, f *fixture) {
		f.publish("name: gate\nsteps: [{id: ok, approve: Go}]")
		f.advanceTo("11:10")
		for keys, want := range cases {
			f.wantHistory(nameOf(keys), "09:00 "+want[0], "10:00 "+want[1], "11:00 "+want[2])
		}
	})
}

func TestAnsweredRunResumesAfterTheActiveRun(t *testing.T) {
	withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", flow: gate, idle_timeout: 0s`), func(_ *testing.T, f *fixture) {
		f.publish("name: gate\nsteps: [{id: ok, approve: Go}, {id: work, agent: coder, prompt: 40m}]")
		f.advanceTo("10:10")
		f.killUntil("10:10")
		for _, tick := range f.ticks("job") {
			f.say("ann", "/allow "+tick.Run+"-1")
		}
		f.advanceTo("11:10")
		f.wantHistory("job", "09:00 succeeded", "10:00 running", "11:00 skipped")
	})
}

func TestInterruptedRunDoesNotBlockItsSchedule(t *testing.T) {
	withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", prompt: 5m`), func(_ *testing.T, f *fixture) {
		f.agent.unrepeatable.Store(true)
		f.advanceTo("09:02")
		f.killUntil("09:03")
		f.advanceTo("10:10")
		f.wantHistory("job", "09:00 interrupted", "10:00 succeeded")
		f.wantMessages("ann", "Schedule `job`:", "5m")
	})
}

func TestPermission(t *testing.T) {
	config := strings.Replace(jobConfig(`cron: "@hourly", prompt: ask`), "permission_timeout: 10h", "permission_timeout: 30m", 1)
	withFixture(t, "2026-05-04 08:30", config, func(t *testing.T, f *fixture) {
		f.advanceTo("09:20") // A person may take longer than idle_timeout.
		f.wantMessages("ann", "make deploy")
		f.say("bob", "/allow "+f.ticks("job")[0].Run+"-1")
		f.wantHistory("job", "09:00 waiting")
		wantContains(t, f.say("ann", "/allow"), "allowed: true")

		f.advanceTo("10:01")
		f.wantMessages("ann", "make deploy")
		wantContains(t, f.say("ann", "/deny"), "allowed: false")

		f.advanceTo("11:31")
		f.wantMessages("ann", "make deploy", "allowed: false")
	})
}

func TestSilentMarker(t *testing.T) {
	cases := map[string]string{}
	for answer, outcome := range map[string]string{
		"[SILENT]": "silent", ` [SILENT]\n`: "silent", "**`[silent]`**.": "silent", `No commits.\n\n[SILENT]`: "silent",
		"It is not [SILENT]": "succeeded", "[SILENT] but": "succeeded",
	} {
		cases[`prompt: "`+answer+`"`], cases[`flow: say, input: {text: "`+answer+`"}`] = outcome, outcome
	}
	withFixture(t, "2026-05-04 08:59", hourlyJobs(cases, "to: work/ann"), func(t *testing.T, f *fixture) {
		f.publish("name: say\nsteps: [{id: it, set: '{{ input.text }}'}]")
		f.advanceTo("09:01")
		for keys, outcome := range cases {
			f.wantHistory(nameOf(keys), "09:00 "+outcome)
		}
		if messages := slices.Sorted(slices.Values(f.takeMessages("ann"))); !slices.Equal(messages, []string{"It is not [SILENT]", "It is not [SILENT]", "[SILENT] but", "[SILENT] but"}) {
			t.Errorf("Ann was sent %q", messages)
		}
	})
}

func TestOnlyIf(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs a shell")
	}
	for _, keys := range []string{"prompt: news", "flow: tidy"} {
		t.Run(keys, func(t *testing.T) {
			withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", only_if: [sh, check, "{{ as is }}"], `+keys), func(_ *testing.T, f *fixture) {
				f.publish("name: tidy\nsteps: [{id: a, set: news}]\nfinally: [{id: b, agent: coder, prompt: tidy up}]")
				f.write("check", "exit 1")
				f.advanceTo("09:01")
				f.wantMessages("ann")

				f.write("check", "echo no such branch >&2; exit 128")
				f.advanceTo("10:01")
				f.wantMessages("ann", "no such branch")
				f.wantTurns(0)

				f.write("check", `test "$1" = "{{ as is }}"`)
				f.advanceTo("11:01")
				f.wantMessages("ann", "news")
				f.wantTurns(1)
				f.wantHistory("job", "09:00 silent", "10:00 failed", "11:00 succeeded")
			})
		})
	}
	t.Run("is not asked again after a kill", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", only_if: sh check, prompt: 5m`), func(_ *testing.T, f *fixture) {
			f.write("check", "exit 0")
			f.advanceTo("09:01")
			f.write("check", "exit 1")
			f.killUntil("09:02")
			f.advanceTo("09:10")
			f.wantHistory("job", "09:00 succeeded")
		})
	})
}

func TestIdleTimeout(t *testing.T) {
	const config = baseConfig + `schedules:
  quiet: {cron: "@hourly", to: work/ann, prompt: think 11m}
  working: {cron: "@hourly", to: work/bob, prompt: 9m think 9m think 9m}
  patient: {cron: "@hourly", idle_timeout: 20m, prompt: 19m}`
	withFixture(t, "2026-05-04 08:59", config, func(_ *testing.T, f *fixture) {
		f.advanceTo("09:10:01")
		f.wantHistory("quiet", "09:00 failed")
		f.wantMessages("ann", "no activity for 10m")
		f.advanceTo("09:30")
		f.wantHistory("working", "09:00 succeeded")
		f.wantHistory("patient", "09:00 succeeded")
	})
}

func TestRepeatedFailuresPauseWithOneNotice(t *testing.T) {
	withFixture(t, "2026-05-04 08:00", jobConfig("every: 1m, prompt: fail"), func(t *testing.T, f *fixture) {
		const failure, paused = "out of credit", "failed 5 times in a row"
		f.advanceTo("08:04")
		f.edit("prompt: fail", "prompt: fine")
		f.advanceTo("08:05")
		f.wantMessages("ann", failure, failure, failure, failure, "fine")

		f.edit("prompt: fine", "prompt: fail")
		f.advanceTo("08:08")
		f.killUntil("08:08")
		f.advanceTo("08:20")
		f.killUntil("08:30")
		f.wantMessages("ann", failure, failure, failure, failure, failure, paused)
		wantContains(t, f.view("job").Paused, paused)
		f.wantTurns(10)

		_, err := f.Resume(owner, "job")
		must(t, err)
		f.advanceTo("08:34")
		f.wantMessages("ann", failure, failure, failure, failure)
		f.advanceTo("08:40")
		f.wantMessages("ann", failure, paused)
	})
}

func TestRefusedTickIsReportedWithoutSecrets(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, jobConfig(`every: 1m, flow: count, input: {n: "${SOME_TOKEN}"}`))
		f.write(".env", "SOME_TOKEN=hunter2-hunter2")
		f.setClock("2026-05-04 08:00")
		f.start()
		f.advanceTo("08:01")
		f.wantMessages("ann", `no flow "count" is published`)

		f.publish("name: count\ninputs: {type: object, properties: {n: {type: integer}}}\nsteps: [{id: a, set: 1}]")
		f.advanceTo("08:10")
		messages := f.takeMessages("ann")
		if reported := fmt.Sprint(messages, f.ticks("job")); len(messages) != 5 || strings.Contains(reported, "hunter2") {
			t.Fatalf("got %s", reported)
		}
		wantContains(t, messages[3], "must be integer")
		wantContains(t, messages[4], "paused")
		f.wantHistory("job", slices.Repeat([]string{"refused"}, 5)...)
	})
}

func TestSessions(t *testing.T) {
	t.Parallel()
	t.Run("fresh", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:30", jobConfig(`cron: "@hourly", prompt: 5m`), func(t *testing.T, f *fixture) {
			f.advanceTo("10:01")
			turns := f.agent.allTurns()
			first, err := f.store.Conversations.Session(turns[0].Key)
			must(t, err)
			second, err := f.store.Conversations.Session(turns[1].Key)
			must(t, err)
			if turns[1].Session != "" || !turns[1].Isolated || first.ID != "" || second.ID == "" || !slices.Equal(f.agent.released, []string{turns[0].Key}) {
				t.Errorf("turns %+v, stored sessions %v and %v, released %q", turns, first, second, f.agent.released)
			}
		})
	})
	t.Run("kept until the schedule is removed", func(t *testing.T) {
		withFixture(t, "2026-05-04 08:00", baseConfig, func(t *testing.T, f *fixture) {
			spec := hourly("a")
			spec.Session = "keep"
			f.add("job", spec)
			f.advanceTo("09:30")
			f.killUntil("10:00")
			_, err := f.Remove(owner, "job")
			must(t, err)
			f.add("job", spec)
			f.advanceTo("11:00")
			if turns := f.agent.allTurns(); len(turns) != 3 || turns[1].Session == "" || turns[2].Session != "" {
				t.Errorf("turns %+v", turns)
			}
		})
	})
}

func TestLateResultFromEarlierAttemptIsRefused(t *testing.T) {
	withFixture(t, "2026-05-04 08:59", jobConfig(`cron: "@hourly", prompt: a`), func(t *testing.T, f *fixture) {
		late := make(chan struct{})
		override := func(_ context.Context, _ agent.Turn, host agent.Host) error {
			answer := "from the second attempt"
			if len(f.agent.allTurns()) == 1 {
				<-late
				answer = "from the first attempt"
			}
			host.Observe(agent.Text(answer))
			return nil
		}
		f.agent.override.Store(&override)
		f.advanceTo("09:01")
		procs, err := proc.Open(t.TempDir(), 0)
		must(t, err)
		successor := f.newRunner(procs)
		coder := runner.Agent{Agent: f.agent, Config: &config.Agent{Dir: f.workspace, MaxTurns: 1, Timeout: 1 << 50}}
		successor.Configure(map[string]runner.Agent{"coder": coder}, run.Env{Phrases: english})
		must(t, successor.Recover())
		f.advanceTo("09:02")
		close(late)
		f.advanceTo("09:03")

		r, err := f.store.Runs.Get(f.ticks("job")[0].Run)
		must(t, err)
		wantContains(t, string(r.Output), "second")
		f.wantMessages("ann", "second")
		f.advanceTo("10:01")
		f.wantHistory("job", "09:00 succeeded", "10:00 succeeded")
	})
}
