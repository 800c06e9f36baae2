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
	inWorld(t, "2026-05-04 08:30", hourlyJobs(cases, "idle_timeout: 0s"), func(_ *testing.T, w *world) {
		w.publish("name: gate\nsteps: [{id: ok, approve: Go}]")
		w.until("11:10")
		for keys, want := range cases {
			w.wantHistory(nameOf(keys), "09:00 "+want[0], "10:00 "+want[1], "11:00 "+want[2])
		}
	})
}

func TestAnAnsweredRunGoesOnAfterTheOneAtWork(t *testing.T) {
	inWorld(t, "2026-05-04 08:30", job(`cron: "@hourly", flow: gate, idle_timeout: 0s`), func(_ *testing.T, w *world) {
		w.publish("name: gate\nsteps: [{id: ok, approve: Go}, {id: work, agent: coder, prompt: 40m}]")
		w.until("10:10")
		w.killUntil("10:10")
		for _, tick := range w.ticks("job") {
			w.say("ann", "/allow "+tick.Run+"-1")
		}
		w.until("11:10")
		w.wantHistory("job", "09:00 succeeded", "10:00 running", "11:00 skipped")
	})
}

func TestAnInterruptedRunDoesNotHoldUpItsSchedule(t *testing.T) {
	inWorld(t, "2026-05-04 08:30", job(`cron: "@hourly", prompt: 5m`), func(_ *testing.T, w *world) {
		w.agent.unrepeatable.Store(true)
		w.until("09:02")
		w.killUntil("09:03")
		w.until("10:10")
		w.wantHistory("job", "09:00 interrupted", "10:00 succeeded")
		w.wantNews("ann", "Schedule `job`:", "5m")
	})
}

func TestPermission(t *testing.T) {
	config := strings.Replace(job(`cron: "@hourly", prompt: ask`), "permission_timeout: 10h", "permission_timeout: 30m", 1)
	inWorld(t, "2026-05-04 08:30", config, func(t *testing.T, w *world) {
		w.until("09:20") // a person may take longer than idle_timeout
		w.wantNews("ann", "make deploy")
		w.say("bob", "/allow "+w.ticks("job")[0].Run+"-1")
		w.wantHistory("job", "09:00 waiting")
		contains(t, w.say("ann", "/allow"), "allowed: true")

		w.until("10:01")
		w.wantNews("ann", "make deploy")
		contains(t, w.say("ann", "/deny"), "allowed: false")

		w.until("11:31")
		w.wantNews("ann", "make deploy", "allowed: false")
	})
}

func TestOnlyTheExactMarkerIsSilent(t *testing.T) {
	cases := map[string]string{}
	for answer, outcome := range map[string]string{"[SILENT]": "silent", ` [SILENT]\n`: "silent", "[silent]": "succeeded", "[SILENT] but": "succeeded"} {
		cases[`prompt: "`+answer+`"`], cases[`flow: say, input: {text: "`+answer+`"}`] = outcome, outcome
	}
	inWorld(t, "2026-05-04 08:59", hourlyJobs(cases, "to: work/ann"), func(t *testing.T, w *world) {
		w.publish("name: say\nsteps: [{id: it, set: '{{ input.text }}'}]")
		w.until("09:01")
		for keys, outcome := range cases {
			w.wantHistory(nameOf(keys), "09:00 "+outcome)
		}
		if news := slices.Sorted(slices.Values(w.news("ann"))); !slices.Equal(news, []string{"[SILENT] but", "[SILENT] but", "[silent]", "[silent]"}) {
			t.Errorf("Ann was sent %q", news)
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
			inWorld(t, "2026-05-04 08:30", job(`cron: "@hourly", only_if: [sh, check, "{{ as is }}"], `+keys), func(_ *testing.T, w *world) {
				w.publish("name: tidy\nsteps: [{id: a, set: news}]\nfinally: [{id: b, agent: coder, prompt: tidy up}]")
				w.write("check", "exit 1")
				w.until("09:01")
				w.wantNews("ann")

				w.write("check", "echo no such branch >&2; exit 128")
				w.until("10:01")
				w.wantNews("ann", "no such branch")
				w.wantTurns(0)

				w.write("check", `test "$1" = "{{ as is }}"`)
				w.until("11:01")
				w.wantNews("ann", "news")
				w.wantTurns(1)
				w.wantHistory("job", "09:00 silent", "10:00 failed", "11:00 succeeded")
			})
		})
	}
	t.Run("is not asked again after a kill", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:30", job(`cron: "@hourly", only_if: sh check, prompt: 5m`), func(_ *testing.T, w *world) {
			w.write("check", "exit 0")
			w.until("09:01")
			w.write("check", "exit 1")
			w.killUntil("09:02")
			w.until("09:10")
			w.wantHistory("job", "09:00 succeeded")
		})
	})
}

func TestIdleTimeout(t *testing.T) {
	const config = office + `schedules:
  quiet: {cron: "@hourly", to: work/ann, prompt: think 11m}
  working: {cron: "@hourly", to: work/bob, prompt: 9m think 9m think 9m}
  patient: {cron: "@hourly", idle_timeout: 20m, prompt: 19m}`
	inWorld(t, "2026-05-04 08:59", config, func(_ *testing.T, w *world) {
		w.until("09:10:01")
		w.wantHistory("quiet", "09:00 failed")
		w.wantNews("ann", "no activity for 10m")
		w.until("09:30")
		w.wantHistory("working", "09:00 succeeded")
		w.wantHistory("patient", "09:00 succeeded")
	})
}

func TestRepeatedFailuresPauseWithOneNotice(t *testing.T) {
	inWorld(t, "2026-05-04 08:00", job("every: 1m, prompt: fail"), func(t *testing.T, w *world) {
		const failure, paused = "out of credit", "failed 5 times in a row"
		w.until("08:04")
		w.edit("prompt: fail", "prompt: fine")
		w.until("08:05")
		w.wantNews("ann", failure, failure, failure, failure, "fine")

		w.edit("prompt: fine", "prompt: fail")
		w.until("08:08")
		w.killUntil("08:08")
		w.until("08:20")
		w.killUntil("08:30")
		w.wantNews("ann", failure, failure, failure, failure, failure, paused)
		contains(t, w.view("job").Paused, paused)
		w.wantTurns(10)

		_, err := w.Resume(holder, "job")
		must(t, err)
		w.until("08:34")
		w.wantNews("ann", failure, failure, failure, failure)
		w.until("08:40")
		w.wantNews("ann", failure, paused)
	})
}

func TestATickThatCannotStartIsReportedWithoutSecrets(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, job(`every: 1m, flow: count, input: {n: "${SOME_TOKEN}"}`))
		w.write(".env", "SOME_TOKEN=hunter2-hunter2")
		w.setClock("2026-05-04 08:00")
		w.start()
		w.until("08:01")
		w.wantNews("ann", `no flow "count" is published`)

		w.publish("name: count\ninputs: {type: object, properties: {n: {type: integer}}}\nsteps: [{id: a, set: 1}]")
		w.until("08:10")
		news := w.news("ann")
		if told := fmt.Sprint(news, w.ticks("job")); len(news) != 5 || strings.Contains(told, "hunter2") {
			t.Fatalf("got %s", told)
		}
		contains(t, news[3], "must be integer")
		contains(t, news[4], "paused")
		w.wantHistory("job", slices.Repeat([]string{"refused"}, 5)...)
	})
}

func TestSessions(t *testing.T) {
	t.Parallel()
	t.Run("fresh", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:30", job(`cron: "@hourly", prompt: 5m`), func(t *testing.T, w *world) {
			w.until("10:01")
			turns := w.agent.turnsSoFar()
			first, err := w.store.Conversations.Session(turns[0].Key)
			must(t, err)
			second, err := w.store.Conversations.Session(turns[1].Key)
			must(t, err)
			if turns[1].Session != "" || !turns[1].Isolated || first.ID != "" || second.ID == "" || !slices.Equal(w.agent.released, []string{turns[0].Key}) {
				t.Errorf("turns %+v, stored sessions %v and %v, released %q", turns, first, second, w.agent.released)
			}
		})
	})
	t.Run("kept until the schedule is removed", func(t *testing.T) {
		inWorld(t, "2026-05-04 08:00", office, func(t *testing.T, w *world) {
			spec := hourly("a")
			spec.Session = "keep"
			w.add("job", spec)
			w.until("09:30")
			w.killUntil("10:00")
			_, err := w.Remove(holder, "job")
			must(t, err)
			w.add("job", spec)
			w.until("11:00")
			if turns := w.agent.turnsSoFar(); len(turns) != 3 || turns[1].Session == "" || turns[2].Session != "" {
				t.Errorf("turns %+v", turns)
			}
		})
	})
}

func TestALateResultFromAnEarlierAttemptIsRefused(t *testing.T) {
	inWorld(t, "2026-05-04 08:59", job(`cron: "@hourly", prompt: a`), func(t *testing.T, w *world) {
		late := make(chan struct{})
		play := func(_ context.Context, _ agent.Turn, host agent.Host) error {
			answer := "from the second attempt"
			if len(w.agent.turnsSoFar()) == 1 {
				<-late
				answer = "from the first attempt"
			}
			host.Observe(agent.Text(answer))
			return nil
		}
		w.agent.play.Store(&play)
		w.until("09:01")
		heir := w.newRunner(nil)
		coder := runner.Agent{Agent: w.agent, Config: &config.Agent{Dir: w.workspace, MaxTurns: 1, Timeout: 1 << 50}}
		heir.Configure(map[string]runner.Agent{"coder": coder}, run.Env{Phrases: english})
		must(t, heir.Recover())
		w.until("09:02")
		close(late)
		w.until("09:03")

		r, err := w.store.Runs.Get(w.ticks("job")[0].Run)
		must(t, err)
		contains(t, string(r.Output), "second")
		w.wantNews("ann", "second")
		w.until("10:01")
		w.wantHistory("job", "09:00 succeeded", "10:00 succeeded")
	})
}
