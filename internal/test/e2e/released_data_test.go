package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"errand/internal/client"
)

// Each folder in testdata/released has a config and a backup from one release. These files never change: a
// new release adds a new folder. The test starts no server, so no channel connects.
func TestDataOfEachReleaseOpens(t *testing.T) {
	t.Parallel()
	releases, err := filepath.Glob("testdata/released/*")
	check(t, err)
	if len(releases) == 0 {
		t.Fatal("there are no releases")
	}
	for _, release := range releases {
		restoreRelease(t, release).checkReleasedData()
	}
}

func restoreRelease(t *testing.T, release string) *fixture {
	f := newFixture(t, "")
	for _, name := range []string{"errand.yaml", "backup.zip"} {
		content, err := os.ReadFile(filepath.Join(release, name))
		check(t, err)
		f.write(name, string(content))
	}
	f.run(0, "restore", "backup.zip")
	return f
}

func (f *fixture) checkReleasedData() {
	t := f.t
	shows := func(args ...string) string { stdout, _ := f.run(0, args...); return stdout }

	runs := runJSON[client.Page[client.Run]](f, 0, "runs", "--status", "succeeded").Items
	wantContains(t, shows("show", runs[len(runs)-1].ID), "你好, from the past", "succeeded")
	wantContains(t, shows("flow", "list"), "gate", "Asks, and then doubles")
	wantContains(t, shows("schedule", "list"), "digest", "stored", "paused by owner")
	wantContains(t, shows("schedule", "history", "stored"), "by hand")
	wantContains(t, shows("bind"), "sender 1002", "fixed")
	wantContains(t, shows("deliveries", "--status", "due"), "phone/1001", "Asking now")

	// A run that was waiting in the middle of a loop can finish.
	question := runJSON[client.Page[client.Question]](f, 0, "questions").Items[0]
	f.run(0, "answer", question.ID, "allow")
	wantOutput(t, runJSON[client.Run](f, 0, "show", question.Run), "[2,4]")
}
