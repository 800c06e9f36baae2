package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"errand/internal/client"
)

// Each folder has a config, and a backup that its release made. They never change: a later release
// adds a folder of its own. No server is started, so no channel connects.
func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	t.Parallel()
	releases, err := filepath.Glob("testdata/released/*")
	if check(t, err); len(releases) == 0 {
		t.Fatal("there are no releases")
	}
	for _, release := range releases {
		restored(t, release).wantWhatWasReleased()
	}
}

func restored(t *testing.T, release string) *site {
	s := newSite(t, "")
	for _, name := range []string{"errand.yaml", "backup.zip"} {
		content, err := os.ReadFile(filepath.Join(release, name))
		check(t, err)
		s.write(name, string(content))
	}
	s.errand(0, "restore", "backup.zip")
	return s
}

func (s *site) wantWhatWasReleased() {
	t := s.t
	shows := func(args ...string) string { stdout, _ := s.errand(0, args...); return stdout }

	runs := jsonOf[client.Page[client.Run]](s, 0, "runs", "--status", "succeeded").Items
	contains(t, shows("show", runs[len(runs)-1].ID), "你好, from the past", "succeeded")
	contains(t, shows("flow", "list"), "gate", "Asks, and then doubles")
	contains(t, shows("schedule", "list"), "digest", "stored", "paused by owner")
	contains(t, shows("schedule", "history", "stored"), "by hand")
	contains(t, shows("bind"), "sender 1002", "fixed")
	contains(t, shows("deliveries", "--status", "due"), "phone/1001", "Asking now")

	// A run that was waiting, half way through a loop, goes on to its end.
	question := jsonOf[client.Page[client.Question]](s, 0, "questions").Items[0]
	s.errand(0, "answer", question.ID, "allow")
	wantOutput(t, jsonOf[client.Run](s, 0, "show", question.Run), "[2,4]")
}
