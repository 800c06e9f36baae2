package e2e

import (
	"net/http"
	"strings"
	"testing"

	"errand/internal/client"
)

// ticks returns a schedule's history, newest first.
func (s *server) ticks(name string) []client.Tick {
	s.t.Helper()
	page, err := s.api.Ticks(s.t.Context(), name, "", 500)
	check(s.t, err)
	return page.Items
}

func TestScheduleCommandsWithNoServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "zone: Asia/Shanghai\nschedules: {past: {at: 2020-01-01 09:00, prompt: never}}")
	stdout, stderr := f.run(0, "schedule", "add", "digest", "--cron", "0 9 29 2 *", "--zone", "america/new_york", "--idle-timeout", "0s", "hello", "there")
	wantContains(t, stdout+stderr, "-02-29 09:00:00 -05:00", "errand serve")
	stdout, _ = f.run(0, "schedule", "run", "digest")
	wantEqual(t, "the answer", stdout, "hello there\n")

	paused := runJSON[client.Schedule](f, 0, "schedule", "pause", "digest")
	wantEqual(t, "the schedule", paused.Status+" "+paused.Zone+" "+paused.IdleTimeout+" "+paused.Last.Outcome, "paused America/New_York 0s succeeded")
	stdout, _ = f.run(0, "schedule", "list")
	wantContains(t, strings.Join(strings.Fields(stdout), " "), "paused by owner succeeded - echo: hello there", "in Asia/Shanghai done missed")
	wantEqual(t, "next times", len(runJSON[client.Schedule](f, 0, "schedule", "resume", "digest").Next), 3)
	stdout, _ = f.run(0, "schedule", "history", "digest")
	wantContains(t, stdout, "succeeded", "by hand")

	edited := runJSON[client.Schedule](f, 0, "schedule", "edit", "digest", "--every", "2h", "--only-if", "test "+token)
	wantEqual(t, "the edit", strings.Join([]string{edited.Cron, edited.Every, edited.Zone, edited.IdleTimeout, edited.Prompt, edited.Last.Outcome}, "|"), "|2h|America/New_York|0s|hello there|succeeded")
	edited = runJSON[client.Schedule](f, 0, "schedule", "edit", "digest", "--zone", "", "good", "morning")
	wantEqual(t, "the second edit", edited.Every+" "+edited.Zone+" "+edited.Prompt, "2h Asia/Shanghai good morning")
	f.write("greet.yaml", "steps: [{id: a, set: '{{ input.a }}{{ input.b }}'}]")
	f.run(0, "flow", "publish", "greet.yaml")
	f.run(0, "schedule", "edit", "digest", "--flow", "greet", "--input", "a=x", "--input", "b=y")
	f.run(0, "schedule", "edit", "digest", "--input", "b=z")
	stdout, _ = f.run(0, "schedule", "run", "digest")
	wantContains(t, stdout, "xz")
	stdout, _ = f.run(0, "audit")
	wantContains(t, stdout, " prompt, zone\n", " input.b\n") // The masked only_if has not replaced the real one.

	for _, refused := range []struct {
		code       int
		args, text string
	}{
		{1, "add digest --every 1h again", "already a schedule"},
		{2, "add new --every 5 x", "needs a unit"},
		{2, "add new --every 1h", "prompt is needed"},
		{2, "add new --at 2020-01-01T09:00 x", "2020-01-01T09:00:00+08:00 is in the past"},
		{2, "add new --every 1h --to nowhere/ann x", `no channel "nowhere"`},
		{1, "add new --every 1h --flow review", "errand flow publish"},
		{2, "edit digest", "give a new prompt, or a flag"},
		{2, "edit digest --cron often", "the schedule is not valid"},
		{1, "edit past --every 1h", "is in errand.yaml; change it there"},
		{1, "remove past", "is in errand.yaml"},
		{2, "next @often", "@daily"},
	} {
		_, stderr := f.run(refused.code, append([]string{"schedule"}, strings.Fields(refused.args)...)...)
		wantContains(t, stderr, refused.text)
	}
	f.run(0, "schedule", "remove", "digest")
	_, stderr = f.run(1, "schedule", "history", "digest")
	wantContains(t, stderr, "no schedule of that name")
}

func TestScheduleNext(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "zone: Asia/Shanghai")
	stdout, _ := f.run(0, "schedule", "next", "30 2 * * *", "--zone", "Europe/Berlin", "--from", "2027-03-27T00:00:00Z", "--count", "3")
	wantEqual(t, "times", stdout, "2027-03-27T02:30:00+01:00\n2027-03-28T03:00:00+02:00\n2027-03-29T02:30:00+02:00\n")
	stdout, _ = f.run(0, "schedule", "next", "0 9 * * MON", "--from", "2027-01-04 09:00", "--count", "1")
	wantEqual(t, "the time in the config's zone", stdout, "2027-01-11T09:00:00+08:00\n")
}

func TestSchedulesOfARunningServer(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	base := botConfig("{kind: echo}") + chat.channelConfig("")
	f := newFixture(t, base)
	srv := f.serveHealthy()

	chat.Say(userAlice, "/schedule in 2 seconds water the plants")
	chat.awaitText(userAlice, "It first runs at")
	chat.awaitText(userAlice, "water the plants")

	f.write("greet.yaml", "name: greet\ninputs: {type: object, properties: {n: {type: integer}}}\nsteps: [{id: a, set: 'twice is {{ input.n * 2 }}'}]")
	f.run(0, "flow", "publish", "greet.yaml")
	f.run(0, "schedule", "add", "greet", "--every", "1s", "--flow", "greet", "--input", "n=21", "--to", "chat/"+userBob)
	pollUntil(t, "the history says that Bob cannot be reached", func() bool {
		return strings.Contains(toJSON(srv.ticks("greet")), "not delivered: ")
	})
	chat.Say(userBob, "/whoami") // A Telegram bot cannot start a chat.
	chat.awaitText(userBob, "twice is 42")

	f.write(".env", "SOME_TOKEN=hunter2-hunter2")
	f.writeConfig(base + `schedules: {edited: {every: 1s, prompt: "edited in, with ${SOME_TOKEN}", to: chat/` + userBob + "}}")
	wantAbsent(t, toJSON(chat.awaitText(userBob, "edited in")), "hunter2")
	stdout, _ := f.run(0, "schedule", "list", "--json")
	wantContains(t, stdout, `"owner": "chat/`+userAlice+`"`, "edited in")
	wantAbsent(t, stdout, "hunter2")

	pollUntil(t, "there are two ticks", func() bool { return len(srv.ticks("greet")) > 1 })
	first := runJSON[client.Page[client.Tick]](f, 0, "schedule", "history", "greet", "--limit", "1")
	second := runJSON[client.Page[client.Tick]](f, 0, "schedule", "history", "greet", "--limit", "1", "--before", first.Next)
	wantEqual(t, "seconds between the pages", first.Items[0].At.Sub(second.Items[0].At).Seconds(), 1)
	wantProblem(t, srv.request(http.MethodPost, "/api/schedules", `{"name": "x", "every": "1h", "cron": "@daily", "prompt": "x"}`), 422, "keep one")
	wantProblem(t, srv.request(http.MethodPut, "/api/schedules/greet", `{"name": "x", "every": "1h", "prompt": "x"}`), 422, "cannot be renamed")
}
