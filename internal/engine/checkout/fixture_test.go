//go:build linux

package checkout

import (
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/storage/store"
	"errand/internal/test/testkit/outside"
)

// A fixture is one node with the project "shop", whose repository is a folder. It has real git, a real
// sandbox and a real database.
type fixture struct {
	testing.TB
	*Manager
	repo    string
	project *config.Project
	db      *store.DB
	runs    *atomic.Int64
}

var ann = identity.Person{Name: "ann"}

// newFixture makes a repository on the branch main. script prepares its first commit, unless it is empty.
func newFixture(t testing.TB, script string) *fixture {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		outside.Skip(t, "needs git")
	}
	f := &fixture{TB: t, repo: t.TempDir(), project: new(config.DefaultProject()), runs: new(atomic.Int64)}
	f.project.Repo = f.repo
	f.sh(f.repo, "git init -q -b main")
	if script != "" {
		f.sh(f.repo, script+"\ngit add -A; git commit -qm first")
	}
	f.db = must(store.Open(t.TempDir()))
	t.Cleanup(func() { f.db.Close() })
	return f.newNode()
}

// newNode returns another node that shares the database and the repository.
func (f *fixture) newNode() *fixture {
	node, data, log := *f, f.TempDir(), slog.New(slog.DiscardHandler)
	cfg := &config.Config{Data: data, Workspace: f.TempDir(), Projects: map[string]*config.Project{"shop": f.project}}
	sandboxes := sandbox.New(data, nil, log)
	sandboxes.Configure(cfg, sandbox.Options{Secrets: []string{data}})
	procs := must(proc.Open(filepath.Join(data, proc.DirName), 0))
	node.Manager = New(Deps{
		Dir: filepath.Join(data, DirName), Store: f.db.Checkouts, Runs: f.db.Runs, Procs: procs, Sandbox: sandboxes, Log: log,
		Find: func(id identity.Person) (domain.Person, bool) {
			return domain.Person{Name: id.Name, Person: config.Person{FullName: "Ann Lee", Email: "ann@example.com"}}, true
		},
	})
	node.Configure(cfg)
	f.Cleanup(func() { node.Close(); procs.Close() })
	return &node
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sh runs a script as a person at the desk would, and returns its output.
func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Desk", "GIT_AUTHOR_EMAIL=desk@example.com",
		"GIT_COMMITTER_NAME=Desk", "GIT_COMMITTER_EMAIL=desk@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) request(key string) Request {
	step := domain.StepID{Run: strconv.FormatInt(f.runs.Add(1), 10), Path: "turn"}
	return Request{Key: key, Project: "shop", Step: step, Person: ann, Progress: func(string) {}, Release: func() {}}
}

func (f *fixture) begin(key string) *Use {
	f.Helper()
	u, err := f.Begin(f.Context(), f.request(key))
	if err != nil {
		f.Fatal(err)
	}
	return u
}

// confined runs a script as an agent would: in a sandbox that can write only the checkout.
func (f *fixture) confined(u *Use, script string) (proc.Exit, string) {
	policy := must(f.deps.Sandbox.ForStep(u.Dir, "sh", nil)).WithRead(Readable(u.Dir)...)
	process := must(f.deps.Procs.Start(f.Context(), proc.Spec{Argv: []string{"sh", "-ec", "exec >&2\n" + script}, Dir: u.Dir, Input: new(""), Sandbox: policy}))
	return process.Wait(), process.StderrTail()
}

// turn runs a script as one turn of a conversation.
func (f *fixture) turn(key, script string) (*Use, Result) {
	f.Helper()
	u := f.begin(key)
	if exit, output := f.confined(u, script); exit.Code != 0 {
		f.Errorf("%s: %s\n%s", script, exit.Status, output)
	}
	result, err := u.End(f.Context(), 1<<20, true)
	if err != nil {
		f.Error(err)
	}
	return u, result
}

func (f *fixture) end(u *Use) {
	if _, err := u.End(f.Context(), 0, false); err != nil {
		f.Error(err)
	}
}

func (f *fixture) undo(key string) (Undone, error) {
	u := f.begin(key)
	defer f.end(u)
	return u.Undo(f.Context(), false)
}

func (f *fixture) push(key, message string) (Push, error) {
	u := f.begin(key)
	defer f.end(u)
	push, err := u.PreparePush(f.Context(), message, 0)
	if err == nil {
		err = u.Push(f.Context(), push)
	}
	return push, err
}

func (f *fixture) total(key string) string {
	f.Helper()
	total, err := f.Diff(f.Context(), ID(key, "shop"), 1<<20)
	if err != nil {
		f.Fatal(err)
	}
	return strings.Join(total.Paths(), " ")
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if got != want {
		f.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (f *fixture) fails(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("got the error %v, want one with %q", err, want)
	}
}

// readTree returns the kind and the bytes of each file outside .git.
func readTree(dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		switch name := strings.TrimPrefix(path, dir+"/"); {
		case name == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			files[name] = "link to " + must(os.Readlink(path))
		case entry.Type().IsRegular():
			files[name] = strconv.FormatBool(must(entry.Info()).Mode()&0o100 != 0) + " " + string(must(os.ReadFile(path)))
		}
		return nil
	})
	return files
}
