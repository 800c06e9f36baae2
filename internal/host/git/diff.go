package git

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"
)

// A Diff is the difference between two trees.
type Diff struct {
	// From and To are the ids of the trees, or of their commits.
	From, To       string
	Files          []FileChange
	Added, Deleted int
	// Patch is in the unified format. If IsCut, it stops early, at the end of a line.
	Patch string
	IsCut bool
}

// A FileChange counts the changed lines of one file. A binary file has none.
type FileChange struct {
	// OldPath is empty unless the file was renamed.
	Path, OldPath  string
	Added, Deleted int
	IsBinary       bool
}

// Paths returns the paths of the changed files.
func (d Diff) Paths() []string {
	paths := make([]string, len(d.Files))
	for i, file := range d.Files {
		paths[i] = file.Path
	}
	return paths
}

// Diff compares two trees, and keeps up to maxPatch bytes of the patch. The trees' own attributes have no effect, so
// they cannot hide a change.
func (r Repo) Diff(ctx context.Context, from, to string, maxPatch int) (Diff, error) {
	diff := Diff{From: from, To: to}
	if from == to {
		return diff, nil
	}
	_, err := r.command("diff-tree", "-r", "-z", "--find-renames", "--numstat", "--patch", from, to).run(ctx, r.Procs, func(out io.Reader) error {
		reader := bufio.NewReader(out)
		diff.readCounts(reader)
		patch, err := io.ReadAll(io.LimitReader(reader, int64(maxPatch)+1))
		if diff.IsCut = len(patch) > maxPatch; diff.IsCut {
			patch, err = patch[:bytes.LastIndexByte(patch[:maxPatch], '\n')+1], errEnough
		}
		diff.Patch = string(patch)
		return err
	})
	return diff, err
}

// readCounts reads the output of --numstat, up to the empty record that ends it.
func (d *Diff) readCounts(from *bufio.Reader) {
	for {
		fields := strings.SplitN(readRecord(from), "\t", 3)
		if len(fields) < 3 {
			return
		}
		file := FileChange{Path: fields[2], IsBinary: fields[0] == "-"}
		if file.Path == "" { // a rename, followed by the old and the new path
			file.OldPath, file.Path = readRecord(from), readRecord(from)
		}
		file.Added, _ = strconv.Atoi(fields[0])
		file.Deleted, _ = strconv.Atoi(fields[1])
		d.Files, d.Added, d.Deleted = append(d.Files, file), d.Added+file.Added, d.Deleted+file.Deleted
	}
}

// readRecord reads one record of the output of -z.
func readRecord(from *bufio.Reader) string {
	record, _ := from.ReadString(0) // the exit code tells of an early end
	return strings.TrimSuffix(record, "\x00")
}

// ChangedPaths returns the set of paths that differ between two trees.
func (r Repo) ChangedPaths(ctx context.Context, from, to string) (map[string]bool, error) {
	paths := map[string]bool{}
	if from == to {
		return paths, nil
	}
	out, err := r.output(ctx, "diff-tree", "-r", "-z", "--name-only", from, to)
	for _, path := range splitNUL(out) {
		paths[path] = true
	}
	return paths, err
}

// NewGitlinks lists the paths that have become a link to another repository, as a submodule is.
func (r Repo) NewGitlinks(ctx context.Context, from, to string) (paths []string, err error) {
	out, err := r.output(ctx, "diff-tree", "-r", "-z", "--diff-filter=AT", from, to)
	for fields := splitNUL(out); len(fields) >= 2; fields = fields[2:] { // ":OLD_MODE NEW_MODE …", and the path
		if strings.Contains(fields[0], " 160000 ") {
			paths = append(paths, fields[1])
		}
	}
	return paths, err
}

// MaxPatch is the size limit of WritePatch, in bytes.
const MaxPatch = 32 << 20

// WritePatch writes a patch that git apply can use, binary files included. It fails with ErrTooLarge past MaxPatch.
func (r Repo) WritePatch(ctx context.Context, from, to string, w io.Writer) error {
	_, err := r.command("diff-tree", "-r", "--find-renames", "--binary", from, to).run(ctx, r.Procs, func(out io.Reader) error {
		return copyUpTo(w, out, MaxPatch)
	})
	return err
}
