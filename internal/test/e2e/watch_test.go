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

// pollUntil waits for a state of which the server gives no signal.
func pollUntil(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// online starts a server, and waits for its channels to connect.
func (s *site) online() *server {
	s.t.Helper()
	srv := s.serve()
	srv.awaitHealth("ok")
	return srv
}

// crash kills a server and starts the next.
func (s *site) crash(old *server) *server {
	s.t.Helper()
	old.kill()
	return s.online()
}

// terminate asks for a clean shutdown, and waits for it.
func (s *server) terminate() {
	s.t.Helper()
	s.signal(syscall.SIGTERM)
	if code := s.wait(); code != 0 {
		s.t.Fatalf("exit %d after SIGTERM", code)
	}
}

func (s *server) report() client.Status {
	s.t.Helper()
	status, err := s.api.Status(s.t.Context())
	check(s.t, err)
	return status
}

func (s *server) awaitHealth(health string) {
	s.t.Helper()
	pollUntil(s.t, "health is "+health, func() bool { return s.report().Health == health })
}

// wantLoad checks how many turns of the agent named bot are under way, and how many wait.
func (s *server) wantLoad(busy, waiting int) {
	s.t.Helper()
	if bot := s.report().Agents[0]; bot.Name != "bot" || bot.Busy != busy || bot.Waiting != waiting {
		s.t.Errorf("load is %+v, want %d busy and %d waiting", bot, busy, waiting)
	}
}

// prompt starts a turn of the agent named bot, and returns its id.
func (s *server) prompt(conversation, prompt string) string {
	s.t.Helper()
	return s.submit(client.RunRequest{Agent: "bot", Conversation: conversation, Prompt: prompt})
}

func (s *server) submit(request client.RunRequest) (id string) {
	s.t.Helper()
	r, err := s.api.Start(s.t.Context(), request)
	check(s.t, err)
	return r.ID
}

// reply waits for a turn to succeed, and returns its answer.
func (s *server) reply(id string) (answer string) {
	s.t.Helper()
	r := s.settled(id)
	if r.Status != "succeeded" {
		s.t.Fatalf("run %s is %s: %s", id, r.Status, r.Error)
	}
	check(s.t, json.Unmarshal(r.Output, &answer))
	return answer
}

// received waits for n runs, fails if there are more, and returns their ids, oldest first.
func (s *server) received(n int) (ids []string) {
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

func (s *server) messagesOf(id string) (all []client.Delivery, owed bool) {
	s.t.Helper()
	all, err := client.Collect(s.api.Deliveries(s.t.Context(), id))
	check(s.t, err)
	return all, slices.ContainsFunc(all, func(d client.Delivery) bool { return d.Status == "live" || d.Status == "due" })
}

// delivered waits until the runs have settled and owe their chats nothing.
func (s *server) delivered(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.settled(id)
		pollUntil(s.t, "nothing is owed", func() bool { _, owed := s.messagesOf(id); return !owed })
	}
}

func (s *server) timeline(id string) []trace.Event {
	s.t.Helper()
	events, err := client.Collect(s.api.Trace(s.t.Context(), id))
	check(s.t, err)
	return events
}

// traced joins the text of a run's events of one type.
func (s *server) traced(id string, kind trace.Type) string {
	s.t.Helper()
	var text strings.Builder
	for _, e := range s.timeline(id) {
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

// wantNone fails the test if text has any of the parts.
func wantNone(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
