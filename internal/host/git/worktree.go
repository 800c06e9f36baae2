package git

import (
	"bufio"
	"context"
	_ "embed" // for the script
	"errors"
	"io"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/host/sandbox"
	"errand/internal/text/redact"
)

//go:embed worktree.sh
var script string

// A WorkTree is a folder that agents write, with a repository of its own. Calls on one WorkTree must not overlap.
type WorkTree struct {
	Dir string
	// IndexDir is a second git directory for the same files. It holds Errand's own index and config, so that
	// nothing which an agent does to its repository changes a Snapshot.
	IndexDir string
	// AuthorFile is a config file, outside Dir, that the folder's repository includes.
	AuthorFile string
	// Saved receives the objects of each Snapshot.
	Saved Repo
	// Sandbox must be able to write Dir and IndexDir, and to read AuthorFile, Saved and the source.
	Sandbox *sandbox.Policy
}

func (w WorkTree) command(function string, args ...string) command {
	return command{
		argv: append([]string{"sh", "-c", script, "errand-git", function}, args...), dir: w.Dir, sandbox: w.Sandbox,
		env: map[string]string{"GIT_DIR": w.IndexDir, "GIT_WORK_TREE": w.Dir},
	}
}

var errBadSnapshot = errors.New("git did not describe the checkout")

// Snapshot records the folder's files, except the ignored ones, and its HEAD. It adds what is new since last to Saved.
// warning names the paths that were left out, if there are any.
func (w WorkTree) Snapshot(ctx context.Context, last domain.Snapshot) (now domain.Snapshot, warning string, err error) {
	warning, err = w.command("snapshot", last.Commit, last.Tree, last.Head).run(ctx, w.Saved.Procs, func(out io.Reader) error {
		reader := bufio.NewReader(out)
		for _, field := range []*string{&now.Tree, &now.Head, &now.Ref, &now.Commit} {
			line, _ := reader.ReadSlice('\n') // the exit code or isValid reports a missing line
			*field = strings.TrimSuffix(string(line), "\n")
		}
		if now.Commit == last.Commit || !isValid(now) {
			return copyUpTo(io.Discard, reader, 0)
		}
		return w.Saved.writePack(now.Commit, reader)
	})
	switch {
	case err == nil && !isValid(now):
		err = errBadSnapshot
	case err == nil && now.Commit != last.Commit:
		err = w.Saved.indexPack(ctx, now.Commit)
	}
	return now, warning, err
}

// isValid checks what the script has printed, which a program that an agent planted could have forged.
func isValid(s domain.Snapshot) bool {
	return IsID(s.Tree) && (s.Head == "" || IsID(s.Head)) && (s.Commit == "" || IsID(s.Commit)) && (s.Ref == "" || strings.HasPrefix(s.Ref, "refs/"))
}

// Restore gives the folder the files and the HEAD of a snapshot. Ignored files stay as they are. After an
// interruption, it can be called again.
func (w WorkTree) Restore(ctx context.Context, to domain.Snapshot) error {
	_, err := w.command("restore", to.Tree, to.Head, to.Ref).output(ctx, w.Saved.Procs)
	return err
}

// Refresh makes an unused clone look as if it was made now, on the branch ref. It gets the source's branches and tags.
func (w WorkTree) Refresh(ctx context.Context, source Repo, current domain.Snapshot, ref string) error {
	_, err := w.command("refresh", current.Ref, ref, current.Head, source.Dir).output(ctx, w.Saved.Procs)
	return err
}

// Commit commits the paths in the folder's own repository, if they have changed. It runs no hooks.
func (w WorkTree) Commit(ctx context.Context, message string, paths []string) error {
	commit := w.command("commit", message)
	commit.input = strings.Join(paths, "\x00") + "\x00"
	_, err := commit.output(ctx, w.Saved.Procs)
	return err
}

// Unsaved names the work in the folder that no Snapshot holds, such as a stash, or returns "". Call it after Snapshot,
// with the tree of the first one.
func (w WorkTree) Unsaved(ctx context.Context, firstTree string) (string, error) {
	out, err := w.command("unsaved", firstTree).output(ctx, w.Saved.Procs)
	return redact.Excerpt(strings.ReplaceAll(out, "\n", ", "), 200), err
}
