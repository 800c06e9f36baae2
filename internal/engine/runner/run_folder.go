package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/engine/policy"
	"errand/internal/host/sandbox"
)

// A flow that keeps files, and has no project, works in a folder that belongs to its run. In a shared folder,
// keep could take what another person's run has written.

// RunFoldersName is the folder, in the data directory, that holds the runs' own folders.
const RunFoldersName = "runs"

// beginPrivateDir gives the attempt its checkout or its run's own folder, if its task has one.
func (a *attempt) beginPrivateDir(ctx context.Context) error {
	if !a.task.InRunFolder {
		return a.beginCheckout(ctx)
	}
	a.runFolder = filepath.Join(a.deps.RunFolders, a.job.id)
	err := os.MkdirAll(a.runFolder, 0o700)
	if err == nil {
		err = a.deps.Sandbox.AddRunFolder(a.runFolder)
	}
	if err != nil {
		return fmt.Errorf("make the run's own folder: %w", err)
	}
	return nil
}

// privateDir returns the attempt's checkout or its run's own folder, or "".
func (a *attempt) privateDir() string {
	if a.checkout != nil {
		return a.checkout.Dir
	}
	return a.runFolder
}

// isInPrivateDir reports whether a folder is in the attempt's privateDir.
func (a *attempt) isInPrivateDir(dir string) bool {
	return a.privateDir() != "" && policy.Inside(a.privateDir(), dir)
}

// explainMissingFile adds where a step ran to an error about a missing file, since its author may expect the workspace.
func (a *attempt) explainMissingFile(problem string) string {
	if lower := strings.ToLower(problem); a.runFolder == "" || !strings.Contains(lower, "no such file") && !strings.Contains(lower, "not found") {
		return problem
	}
	return problem + "\n(A flow with keep works in its run's own folder, which starts empty. Name any other file by its full path.)"
}

// removeRunFolder removes the folder of a run that has ended, if it has one. PruneRunFolders removes what this misses.
func (r *Runner) removeRunFolder(id string) {
	folder := filepath.Join(r.deps.RunFolders, id)
	if r.deps.RunFolders != "" && isDir(folder) {
		go func() { _ = sandbox.RemoveAll(folder) }()
	}
}

// PruneRunFolders removes the folders of runs that have ended, which a crash or another node can leave behind.
func (r *Runner) PruneRunFolders() (removed int, err error) {
	folders, err := os.ReadDir(r.deps.RunFolders)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, folder := range folders {
		status, statusErr := r.deps.Runs.Status(folder.Name())
		if errors.Is(statusErr, errs.ErrNotFound) || statusErr == nil && status.Ended() {
			statusErr = sandbox.RemoveAll(filepath.Join(r.deps.RunFolders, folder.Name()))
			removed++
		}
		err = errors.Join(err, statusErr)
	}
	return removed, err
}
