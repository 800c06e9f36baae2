package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"errand/internal/host/durable"
)

// WorkBranch is the branch that Keep moves.
const WorkBranch = "work"

// PackFile returns the path of the pack that holds what is new in the snapshot with this commit.
func (r Repo) PackFile(commit string) string { return r.packPath(commit, ".pack") }

func (r Repo) packPath(commit, extension string) string {
	return filepath.Join(r.Dir, "objects", "pack", "pack-"+commit+extension)
}

// HasPack reports whether AddPack has succeeded for a commit.
func (r Repo) HasPack(commit string) bool {
	_, err := os.Stat(r.packPath(commit, ".idx"))
	return err == nil
}

// AddPack stores the pack of a snapshot. It may come from anybody: git computes each object's id from its content.
func (r Repo) AddPack(ctx context.Context, commit string, pack io.Reader) error {
	if err := r.writePack(commit, pack); err != nil {
		return err
	}
	return r.indexPack(ctx, commit)
}

// MaxPack is the size limit of what is new in one snapshot, after compression, in bytes.
const MaxPack = 512 << 20

func (r Repo) writePack(commit string, pack io.Reader) error {
	_ = os.Remove(r.packPath(commit, ".idx")) // git ignores a pack that has no index
	file, err := os.OpenFile(r.PackFile(commit), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = copyUpTo(file, pack, MaxPack); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func (r Repo) indexPack(ctx context.Context, commit string) error {
	_, err := r.output(ctx, "index-pack", r.PackFile(commit))
	if err != nil {
		_ = os.Remove(r.PackFile(commit))
	}
	return err
}

// Keep moves WorkBranch to a snapshot's commit, so that a person can fetch it with plain git.
func (r Repo) Keep(commit string) error {
	return durable.WriteFile(filepath.Join(r.Dir, "refs", "heads", WorkBranch), []byte(commit+"\n"), 0o600)
}
