//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
	"errand/internal/test/testkit/outside"
)

// examplePath returns the path of a file in examples.
func examplePath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs("../../../examples/" + name + ".yaml")
	check(t, err)
	return path
}

// newRepository returns a fixture whose workspace is a git repository.
func newRepository(t testing.TB, config string) *fixture {
	t.Helper()
	if _, err := os.Stat("/usr/bin/git"); err != nil {
		outside.Skip(t, "needs git")
	}
	f := newFixture(t, config)
	f.write("../home/.gitconfig", "[user]\nname = Author A\nemail = a@example.com\n")
	f.write(".gitignore", "errand.yaml\n")
	f.shell("git init -q -b main && git add . && git commit -qm Begin")
	return f
}

// wantNoClone checks that no scratch folder is left beside the repository or inside it.
func (f *fixture) wantNoClone() {
	f.t.Helper()
	beside, _ := filepath.Glob(f.dir + ".*")
	inside, _ := filepath.Glob(filepath.Join(f.dir, ".review-*"))
	wantEqual(f.t, "folders left", strings.Join(append(beside, inside...), " "), "")
}

func TestExampleHotspots(t *testing.T) {
	t.Parallel()
	f := newRepository(t, "")
	f.shell(`
		change() { echo line >> "$1"; git add .; git commit -qm Change --author "$2 <x@example.com>"; }
		for i in 1 2 3 4; do change gone.txt "Author A"; done
		git rm -q gone.txt
		change "说明 [1].md" "Author B"; change "说明 [1].md" "Author B"; change "说明 [1].md" "Author A"
		change main.go "Author A"; change main.go "Author A"`)
	stdout, _ := f.run(0, "run", examplePath(t, "hotspots"), "--input", "top=2")
	wantEqual(t, "the table", stdout, `Changes   Lines  File (main author)
      3       3  说明 [1].md (Author B)
      2       2  main.go (Author A)
`)
	stdout, _ = f.run(0, "run", examplePath(t, "hotspots"))
	wantContains(t, stdout, "1       1  .gitignore")
}

func TestExampleReview(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Say(`{"risk": "low", "summary": "It adds a greeting."}`)))
	f := newRepository(t, "agents: {coder: "+modelEntry(model, "")+"}")
	f.shell("git switch -qc greet; echo hello > hello.txt; git add .; git commit -qm Greet; git switch -q main")
	review := examplePath(t, "review")
	wantOutput(t, runJSON[client.Run](f, 0, "run", review, "--input", "branch=main"), `"main adds nothing to main."`)
	wantOutput(t, runJSON[client.Run](f, 0, "run", review, "--input", "branch=greet", "--input", "test=grep hello hello.txt"),
		`"greet is ready to merge. It adds a greeting."`)
	wantContains(t, model.Await(0).Prompt(), "+hello")

	p := f.start("run", review, "--input", "branch=greet", "--input", "test=grep goodbye hello.txt")
	id := p.awaitRunID()
	p.awaitOutput(p.stderr, "Pass greet anyway? Its tests failed")
	f.run(0, "answer", id+"-1", "deny")
	wantEqual(t, "exit code", p.wait(), 1)
	f.wantNoClone()
}

func TestExampleReleaseNotes(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply {
		switch {
		case strings.Contains(r.Prompt(), "Add export"):
			return openaitest.Say(`{"kind": "feature", "sentence": "Orders can be exported."}`)
		case strings.Contains(r.Prompt(), "Round totals"):
			return openaitest.Say(`{"kind": "fix", "sentence": "Totals are right."}`)
		}
		return openaitest.Say(`{"kind": "internal", "sentence": "Tidying."}`)
	})
	f := newRepository(t, "agents: {coder: "+modelEntry(model, "")+"}")
	f.shell(`git tag v1; for subject in "Round totals" "Tidy up" "Add export"; do git commit -q --allow-empty -m "$subject"; done`)
	f.run(0, "flow", "publish", examplePath(t, "classify-change"))
	listed, _ := f.run(0, "flow", "list")
	wantContains(t, listed, "classify-change@1 (capability)", "takes {commit: string}", "gives {kind:")
	stdout, _ := f.run(0, "run", examplePath(t, "release-notes"), "--input", "since=v1")
	wantEqual(t, "the notes", stdout, "## New\n- Orders can be exported.\n\n## Fixed\n- Totals are right.\n")
}
