package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"errand/internal/core/trace"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	p := fakeTelegram(t)
	srv := newFixture(t, botConfig(acpEntry(""))+p.channelConfig("")).serveHealthy()
	srv.awaitReply(srv.startTurn("", "@@usage 7 3 @@say ok"))
	srv.awaitSettled(srv.startTurn("", "@@error no"))
	srv.awaitEventType(srv.startDraft("steps: [{id: gate, approve: Go on}]"), trace.QuestionAsked, "")

	wantProblem(t, srv.request("GET", "/metrics", "", "Authorization", ""), http.StatusUnauthorized)
	var page string
	pollUntil(t, "both runs are counted", func() bool {
		text, err := io.ReadAll(srv.request("GET", "/metrics", "").Body)
		check(t, err)
		page = string(text)
		return strings.Contains(page, `errand_run_duration_seconds_count{source="api"} 2`)
	})
	wantContains(t, page,
		`errand_runs_total{source="api",status="succeeded"} 1`, `errand_runs_total{source="api",status="failed"} 1`,
		`errand_run_duration_seconds_bucket{source="api",le="7200"} 2`, `errand_tokens_total{agent="bot",direction="input"} 7`,
		`errand_runs_unfinished{status="waiting"} 1`, `errand_channel_connected{channel="chat"} 1`, `errand_health{state="ok"} 1`,
		"\nerrand_database_bytes ", "# TYPE go_goroutines gauge")
}

func (s *server) metric(name string) float64 {
	page, err := io.ReadAll(s.request("GET", "/metrics", "").Body)
	check(s.t, err)
	return s.numberAfter(string(page), "\n"+name+" ")
}

func (s *server) numberAfter(text, label string) (number float64) {
	_, rest, _ := strings.Cut(text, label)
	if _, err := fmt.Sscan(rest, &number); err != nil {
		s.t.Fatalf("no number after %q in:\n%s", label, text)
	}
	return number
}
