package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"syscall"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// A server is a running `errand serve`.
type server struct {
	*process
	url string
	api *client.Client
}

func (f *fixture) serve() *server {
	f.t.Helper()
	return f.awaitServer(f.start("serve", "--json"))
}

func (f *fixture) awaitServer(p *process) *server {
	f.t.Helper()
	p.awaitOutput(p.stdout, "}\n")
	var banner struct{ URL string }
	check(f.t, json.Unmarshal([]byte(p.stdout.String()), &banner))
	api := client.New(banner.URL, token)
	f.t.Cleanup(api.Close)
	return &server{p, banner.URL, api}
}

// awaitEventType waits for a run's first event of a type. If step is not empty, the event must belong to that step.
func (s *server) awaitEventType(id string, kind trace.Type, step string) trace.Event {
	s.t.Helper()
	return s.awaitEvent(id, string(kind)+" "+step, func(e trace.Event) bool { return e.Type == kind && (step == "" || e.Step == step) })
}

// awaitEvent calls matches for each event of a run, in order, and returns the first event that matches.
func (s *server) awaitEvent(id, what string, matches func(trace.Event) bool) trace.Event {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), waitTimeout)
	defer cancel()
	for e, err := range s.api.Follow(ctx, id, 0) {
		check(s.t, err)
		if matches(e) {
			return e
		}
	}
	s.t.Fatalf("run %s settled with no %s: %+v", id, what, s.awaitSettled(id))
	return trace.Event{}
}

// awaitSettled waits until a run has ended or is interrupted.
func (s *server) awaitSettled(id string) client.Run {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), waitTimeout)
	defer cancel()
	_, err := client.Collect(s.api.Follow(ctx, id, 0))
	check(s.t, err)
	r, err := s.api.Run(ctx, id)
	check(s.t, err)
	return r
}

// serveHealthy starts a server, and waits for its channels to connect.
func (f *fixture) serveHealthy() *server {
	f.t.Helper()
	srv := f.serve()
	srv.awaitHealth("ok")
	return srv
}

// killAndRestart kills a server, starts a new server, and waits until the new server is healthy.
func (f *fixture) killAndRestart(old *server) *server {
	f.t.Helper()
	old.kill()
	return f.serveHealthy()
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
		pollUntil(s.t, "no delivery is pending", func() bool { _, pending := s.deliveries(id); return !pending })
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

func (s *server) noDeliveryDue() bool {
	s.t.Helper()
	due, err := s.api.FailedDeliveries(s.t.Context(), "due", "", 1)
	check(s.t, err)
	return len(due.Items) == 0
}

// say posts a message to a conversation.
func (s *server) say(conversation, text string) client.Outcome {
	s.t.Helper()
	outcome, err := s.api.PostMessage(s.t.Context(), conversation, client.Message{Text: text})
	check(s.t, err)
	return outcome
}
