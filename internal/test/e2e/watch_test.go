package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// pollUntil polls until a condition is true. Use it only for changes that the server does not signal.
func pollUntil(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > waitTimeout {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// serveHealthy starts a server, and waits for its channels to connect.
func (s *fixture) serveHealthy() *server {
	s.t.Helper()
	srv := s.serve()
	srv.awaitHealth("ok")
	return srv
}

// killAndRestart kills a server, starts a new server, and waits until the new server is healthy.
func (s *fixture) killAndRestart(old *server) *server {
	s.t.Helper()
	old.kill()
	return s.serveHealthy()
}

// terminate asks for a clean shutdown, and waits for it.
func (s *server) terminate() {
	s.t.Helper()
	s.signal(syscall.SIGTERM)
	if code := s.wait(); code != 0 {
		s.t.Fatalf("exit %d after SIGTERM", code)
	}
}

func (s *server) status() client.Status {
	s.t.Helper()
	status, err := s.api.Status(s.t.Context())
	check(s.t, err)
	return status
}

func (s *server) awaitHealth(health string) {
	s.t.Helper()
	pollUntil(s.t, "health is "+health, func() bool { return s.status().Health == health })
}

// wantLoad checks how many turns of the agent named bot are running, and how many are waiting.
func (s *server) wantLoad(busy, waiting int) {
	s.t.Helper()
	if bot := s.status().Agents[0]; bot.Name != "bot" || bot.Busy != busy || bot.Waiting != waiting {
		s.t.Errorf("load is %+v, want %d busy and %d waiting", bot, busy, waiting)
	}
}

// startTurn starts a turn of the agent named bot, and returns the run's id.
func (s *server) startTurn(conversation, prompt string) string {
	s.t.Helper()
	return s.startRun(client.RunRequest{Agent: "bot", Conversation: conversation, Prompt: prompt})
}

func (s *server) startRun(request client.RunRequest) (id string) {
	s.t.Helper()
	r, err := s.api.Start(s.t.Context(), request)
	check(s.t, err)
	return r.ID
}

// awaitReply waits for a turn to succeed, and returns its answer.
func (s *server) awaitReply(id string) (answer string) {
	s.t.Helper()
	r := s.awaitSettled(id)
	if r.Status != "succeeded" {
		s.t.Fatalf("run %s is %s: %s", id, r.Status, r.Error)
	}
	check(s.t, json.Unmarshal(r.Output, &answer))
	return answer
}

// awaitRuns waits until there are n runs, and returns their ids, oldest first. The test fails if there are
// more.
func (s *server) awaitRuns(n int) (ids []string) {
	s.t.Helper()
	var page client.Page[client.Run]
	pollUntil(s.t, "the runs are there", func() bool {
		var err error
		page, err = s.api.Runs(s.t.Context(), "", "", n+1)
		check(s.t, err)
		return len(page.Items) >= n
	})
	if len(page.Items) > n {
		s.t.Fatalf("more than %d runs: %+v", n, page.Items)
	}
	for _, r := range slices.Backward(page.Items) {
		ids = append(ids, r.ID)
	}
	return ids
}

func (s *server) deliveries(id string) (all []client.Delivery, pending bool) {
	s.t.Helper()
	all, err := client.Collect(s.api.Deliveries(s.t.Context(), id))
	check(s.t, err)
	return all, slices.ContainsFunc(all, func(d client.Delivery) bool { return d.Status == "live" || d.Status == "due" })
}

// awaitDelivered waits until the runs have settled and have no pending delivery.
func (s *server) awaitDelivered(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.awaitSettled(id)
		pollUntil(s.t, "nothing is owed", func() bool { _, pending := s.deliveries(id); return !pending })
	}
}

func (s *server) events(id string) []trace.Event {
	s.t.Helper()
	events, err := client.Collect(s.api.Trace(s.t.Context(), id))
	check(s.t, err)
	return events
}

// traceText returns the concatenated text of a run's events of one type.
func (s *server) traceText(id string, kind trace.Type) string {
	s.t.Helper()
	var text strings.Builder
	for _, e := range s.events(id) {
		if e.Type == kind {
			text.WriteString(e.Text)
		}
	}
	return text.String()
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// wantAbsent checks that text contains none of the parts.
func wantAbsent(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
