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
	s := newSite(t, "agents: {bot: {kind: echo}}")
	srv := s.serve()
	done := srv.prompt("", "before the backup")
	srv.reply(done)
	waiting := srv.startDraft("steps: [{id: gate, approve: Go on}, {id: result, set: went on}]")
	question := srv.event(waiting, trace.QuestionAsked, "")
	file, err := srv.api.Upload(t.Context(), "notes.txt", strings.NewReader("notes"))
	check(t, err)

	var busy sync.WaitGroup
	busy.Go(func() {
		for range 50 {
			_, _ = srv.api.Start(t.Context(), client.RunRequest{Prompt: "meanwhile"})
		}
	})
	s.errand(0, "backup", "copy.zip")
	busy.Wait()
	_, refusal := s.errand(2, "backup", "copy.zip")
	contains(t, refusal, "already there")
	archive := filepath.Join(s.dir, "copy.zip")
	_, refusal = s.errand(1, "restore", archive)
	contains(t, refusal, "already has a database")

	elsewhere := newSite(t, "agents: {bot: {kind: echo}}")
	elsewhere.write("cut.zip", s.read("copy.zip")[:2000])
	_, refusal = elsewhere.errand(2, "restore", "cut.zip")
	contains(t, refusal, "cannot be read as a whole backup")
	elsewhere.errand(0, "restore", archive)
	restored := elsewhere.serve()
	wantEqual(t, "the finished run", restored.reply(done), "before the backup")
	restored.answerWith(question, "allow")
	wantEqual(t, "the waiting run", restored.reply(waiting), "went on")
	_, err = restored.api.PostMessage(t.Context(), "c", client.Message{Files: []string{file.ID}})
	check(t, err)
	if info, err := os.Stat(archive); err != nil || info.Mode().Perm()&0o077 != 0 {
		t.Errorf("others can read the archive: %v, %v", info, err)
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	p := fakeTelegram(t)
	srv := newSite(t, oneAgent(acpEntry(""))+p.channel("")).online()
	srv.reply(srv.prompt("", "@@usage 7 3 @@say ok"))
	srv.settled(srv.prompt("", "@@error no"))
	srv.event(srv.startDraft("steps: [{id: gate, approve: Go on}]"), trace.QuestionAsked, "")

	wantProblem(t, srv.request("GET", "/metrics", "", "Authorization", ""), http.StatusUnauthorized)
	var page string
	pollUntil(t, "both runs are counted", func() bool {
		text, err := io.ReadAll(srv.request("GET", "/metrics", "").Body)
		check(t, err)
		page = string(text)
		return strings.Contains(page, `errand_run_duration_seconds_count{source="api"} 2`)
	})
	contains(t, page,
		`errand_runs_total{source="api",status="succeeded"} 1`, `errand_runs_total{source="api",status="failed"} 1`,
		`errand_run_duration_seconds_bucket{source="api",le="7200"} 2`, `errand_tokens_total{agent="bot",direction="input"} 7`,
		`errand_runs_unfinished{status="waiting"} 1`, `errand_channel_connected{channel="chat"} 1`, `errand_health{state="ok"} 1`,
		"\nerrand_database_bytes ", "# TYPE go_goroutines gauge")
}
