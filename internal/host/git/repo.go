package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"errand/internal/host/proc"
)

// A Repo is a bare repository that no agent can write.
type Repo struct {
	Procs *proc.Supervisor
	Dir   string
}

// repoConfig never lets git delete an object, because other repositories borrow them. Files over the threshold count
// as binary, so that a diff stays quick.
const repoConfig = `[core]
	bare = true
	quotePath = false
	bigFileThreshold = 8m
[gc]
	pruneExpire = never
	autoDetach = false
`

// Exists reports whether Init has succeeded.
func (r Repo) Exists() bool {
	_, err := os.Stat(filepath.Join(r.Dir, "HEAD"))
	return err == nil
}

// Init creates the repository, unless it exists. It borrows the objects of the lenders.
func (r Repo) Init(lenders ...Repo) error {
	if r.Exists() {
		return nil
	}
	return initGitDir(r.Dir, repoConfig, lenders)
}

// initGitDir does what git init does, without a process. HEAD comes last, so a folder that has it is complete.
func initGitDir(dir, config string, lenders []Repo) (err error) {
	for _, folder := range []string{"objects/info", "objects/pack", "refs/heads", "info"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	write := func(name, content string) {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
		}
	}
	var alternates strings.Builder
	for _, lender := range lenders {
		relative, _ := filepath.Rel(filepath.Join(dir, "objects"), filepath.Join(lender.Dir, "objects")) // both are absolute
		alternates.WriteString(filepath.ToSlash(relative) + "\n")
		// Without this list, git would look for the parents that a shallow repository lacks.
		if shallow, missing := os.ReadFile(filepath.Join(lender.Dir, "shallow")); missing == nil {
			write("shallow", string(shallow))
		}
	}
	write("objects/info/alternates", alternates.String())
	write("config", config)
	write("HEAD", "ref: refs/heads/"+WorkBranch+"\n")
	return err
}

func (r Repo) command(args ...string) command {
	return command{argv: append([]string{"git", "--git-dir", r.Dir}, args...), dir: r.Dir}
}

func (r Repo) output(ctx context.Context, args ...string) (string, error) {
	return r.command(args...).output(ctx, r.Procs)
}

// Branch returns the commit and the tree at the tip of a branch. They are empty if there is no such branch.
func (r Repo) Branch(ctx context.Context, name string) (commit, tree string, err error) {
	if name == "" {
		return "", "", nil
	}
	out, err := r.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(tree)", "refs/heads/"+name)
	if fields := strings.Fields(out); len(fields) == 3 && fields[0] == "refs/heads/"+name {
		return fields[1], fields[2], err
	}
	return "", "", err
}

// Branches returns the names of all branches.
func (r Repo) Branches(ctx context.Context) ([]string, error) {
	out, err := r.output(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	return strings.Fields(out), err
}

// Resolve returns the commit that a full ref, such as refs/pull/1/head, names.
func (r Repo) Resolve(ctx context.Context, ref string) (string, error) {
	return r.output(ctx, "rev-parse", "--verify", ref+"^{commit}")
}

// Subject returns the first line of a commit's message.
func (r Repo) Subject(ctx context.Context, commit string) (string, error) {
	return r.output(ctx, "log", "-1", "--format=%s", commit)
}

// Has reports whether the repository has an object.
func (r Repo) Has(ctx context.Context, id string) bool {
	_, err := r.output(ctx, "cat-file", "-e", id)
	return err == nil
}

// MergeBase returns the latest commit that two commits both contain, or "" if there is none.
func (r Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	if a == "" || b == "" {
		return "", nil
	} else if a == b {
		return a, nil
	}
	base, err := r.output(ctx, "merge-base", a, b)
	if hasCode(err, 1) {
		return "", nil
	}
	return base, err
}

// A ConflictError lists the files that were changed again after the change to revert.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	return "changed again since: " + strings.Join(e.Paths, ", ")
}

// Revert returns the tree current without the change from before to after. It keeps the changes to other files, and
// fails with a ConflictError for any other change to the same files.
func (r Repo) Revert(ctx context.Context, current, before, after string) (tree string, err error) {
	if current == after {
		return before, nil
	}
	err = r.withIndex(func(git func(input string, args ...string) command) error {
		if _, err := git("", "read-tree", "-i", "-m", "--aggressive", after, current, before).output(ctx, r.Procs); err != nil {
			return err
		}
		unmerged, err := git("", "ls-files", "-z", "--unmerged").output(ctx, r.Procs)
		conflict := &ConflictError{}
		for _, entry := range splitNUL(unmerged) {
			if _, path, _ := strings.Cut(entry, "\t"); len(conflict.Paths) == 0 || conflict.Paths[len(conflict.Paths)-1] != path {
				conflict.Paths = append(conflict.Paths, path)
			}
		}
		if len(conflict.Paths) > 0 {
			return conflict
		} else if err == nil {
			tree, err = git("", "write-tree").output(ctx, r.Procs)
		}
		return err
	})
	return tree, err
}

// InLFS returns those of the paths that a tree's attributes give to Git LFS.
func (r Repo) InLFS(ctx context.Context, tree string, paths []string) (found []string, err error) {
	err = r.withIndex(func(git func(input string, args ...string) command) error {
		if _, err := git("", "read-tree", tree).output(ctx, r.Procs); err != nil {
			return err
		}
		out, err := git(strings.Join(paths, "\x00"), "check-attr", "--cached", "-z", "--stdin", "filter").output(ctx, r.Procs)
		for fields := splitNUL(out); len(fields) >= 3; fields = fields[3:] { // path, attribute, value
			if fields[2] == "lfs" {
				found = append(found, fields[0])
			}
		}
		return err
	})
	return found, err
}

// withIndex calls use with a function that makes commands which share a temporary index.
func (r Repo) withIndex(use func(git func(input string, args ...string) command) error) error {
	dir, err := os.MkdirTemp(r.Dir, "index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return use(func(input string, args ...string) command {
		c := r.command(args...)
		c.input, c.env = input, map[string]string{"GIT_INDEX_FILE": filepath.Join(dir, "index")}
		return c
	})
}

// removeLocks removes the lock files that a killed git has left, and reports whether there were any. No git may be
// writing the repository.
func (r Repo) removeLocks() (found bool) {
	_ = filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error { // the caller has git's own error
		found = strings.HasSuffix(path, ".lock") && os.Remove(path) == nil || found
		return nil
	})
	return found
}
