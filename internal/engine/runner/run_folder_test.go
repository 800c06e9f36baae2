package runner

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"errand/internal/core/run"
)

func TestOnlyTheFoldersOfUnfinishedRunsStay(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), nil)
		if removed, err := f.PruneRunFolders(); removed != 0 || err != nil {
			t.Errorf("before any folder: %d, %v", removed, err)
		}
		waiting := f.submit(f.flowRequest(`steps: [{id: a, approve: "Go on?"}]`))
		ended := f.submit(f.flowRequest(`steps: [{id: a, set: 1}]`))
		f.expect(ended, run.Succeeded, "1")
		synctest.Wait()
		for _, id := range []string{waiting, ended, "pruned"} {
			must(t, os.MkdirAll(filepath.Join(f.deps.RunFolders, id, "out"), 0o700))
		}
		removed, err := f.PruneRunFolders()
		if left, _ := os.ReadDir(f.deps.RunFolders); removed != 2 || err != nil || len(left) != 1 || left[0].Name() != waiting {
			t.Errorf("removed %d, %v, and left %v", removed, err, left)
		}
	})
}
