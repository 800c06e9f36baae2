package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestBackupWhileServingAndRestore(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "agents: {bot: {kind: echo}}")
	srv := s.serve()
	done := srv.startTurn("", "before the backup")
	srv.awaitReply(done)
	waiting := srv.startDraft("steps: [{id: gate, approve: Go on}, {id: result, set: went on}]")
	question := srv.awaitEventType(waiting, trace.QuestionAsked, "")
	file, err := srv.api.Upload(t.Context(), "notes.txt", strings.NewReader("notes"))
	check(t, err)

	var busy sync.WaitGroup
	busy.Go(func() {
		for range 50 {
			_, _ = srv.api.Start(t.Context(), client.RunRequest{Prompt: "meanwhile"})
		}
	})
	s.run(0, "backup", "copy.zip")
	busy.Wait()
	_, refusal := s.run(2, "backup", "copy.zip")
	wantContains(t, refusal, "already there")
	archive := filepath.Join(s.dir, "copy.zip")
	_, refusal = s.run(1, "restore", archive)
	wantContains(t, refusal, "already has a database")

	other := newFixture(t, "agents: {bot: {kind: echo}}")
	other.write("cut.zip", s.read("copy.zip")[:2000])
	_, refusal = other.run(2, "restore", "cut.zip")
	wantContains(t, refusal, "cannot be read as a whole backup")
	other.run(0, "restore", archive)
	restored := other.serve()
	wantEqual(t, "the finished run", restored.awaitReply(done), "before the backup")
	restored.answer(question, "allow")
	wantEqual(t, "the waiting run", restored.awaitReply(waiting), "went on")
	_, err = restored.api.PostMessage(t.Context(), "c", client.Message{Files: []string{file.ID}})
	check(t, err)
	if info, err := os.Stat(archive); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("others can read the archive: %v, %v", info, err)
	}
}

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
