//go:build linux

package checkout

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"errand/internal/test/testkit/outside"
)

// randomScript returns what a careless agent might do in one turn. Each line may fail.
func randomScript(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	path := func() string {
		return "'./" + pick("", "", "d/", "d/e/", "a.txt/") + pick("a.txt", "d", "e", "run.bat", "id.c", "-n x", "文件", "new\nline") + "'"
	}
	var lines []string
	for range 1 + r.IntN(6) {
		p := path()
		lines = append(lines, pick(
			fmt.Sprintf(`mkdir -p "$(dirname %s)"; printf '%s%d' >>%[1]s`, p, pick(`\r\n`, `\n`, `\0\377`, `$Id$\n`, `$Id: x $`), r.IntN(100)),
			fmt.Sprintf(`mkdir -p "$(dirname %s)"; printf 'x\r\ny\n' >%[1]s`, p),
			"rm -rf "+p, "chmod +x "+p, "ln -sfn "+pick("a.txt", "missing", "d")+" "+p, "mv "+p+" "+path(),
			"git add -A; git commit -qm work", "git commit -q --amend -m again", "git checkout -qb topic"+fmt.Sprint(r.IntN(100)), "git checkout -q --detach",
			"git stash -q", "git reset -q --hard HEAD^",
			"echo '* "+pick("text=auto", "text eol=crlf", "ident", "-text")+"' >.gitattributes", "rm .gitignore", "echo '*.log' >.gitignore",
		))
	}
	// Ignored files are outside undo, so the turn must not delete the one that the test watches.
	return "set +e\n" + strings.ReplaceAll(strings.Join(lines, "\n"), "git add -A", "git add -A -- . ':!build'") + "\ntrue"
}

func TestUndoRestoresEveryByte(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if seed > 0 {
				outside.Slow(t)
			}
			r := rand.New(rand.NewPCG(seed, 0))
			f := newFixture(t, shop+`; mkdir d; printf '*.bat eol=crlf\n*.c ident\n' >.gitattributes; printf 'a\r\n' >run.bat; echo '$Id$' >d/id.c`)
			f.project.Setup = "mkdir build; echo kept >build/out"
			u, _ := f.turn("ann", "true")
			state := func() map[string]string {
				files := readTree(u.Dir)
				files[".git"] = f.sh(u.Dir, "git rev-parse HEAD")
				return files
			}
			var before []map[string]string
			var scripts []string
			for range 6 {
				old, script := state(), randomScript(r)
				scripts = append(scripts, script)
				if f.turn("ann", script); !maps.Equal(old, state()) {
					before = append(before, old)
				}
			}
			for i, want := range slices.Backward(before) {
				if _, err := f.undo("ann"); err != nil || !maps.Equal(state(), want) {
					t.Fatalf("undo of change %d: %v\ngot  %q\nwant %q\nafter\n%s", i, err, state(), want, strings.Join(scripts, "\n\n"))
				}
			}
			_, err := f.undo("ann")
			f.equal("one more undo", err, ErrNothingToUndo)
		})
	}
}

func TestUndoKeepsWhatAPersonChangedSince(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	u, _ := f.turn("ann", "echo agent >>a.txt")
	f.sh(u.Dir, "echo before >before")
	f.turn("ann", "echo agent >new; git add new; git commit -qm new")
	f.sh(u.Dir, "echo desk >>b.txt; echo desk >>a.txt")

	undone := must(f.undo("ann"))
	f.equal("undone", fmt.Sprint(undone.Paths(), undone.HadCommits, undone.Left), "[new] true 1")
	f.equal("what is left", f.total("ann"), "a.txt b.txt before")
	_, err := f.undo("ann")
	f.fails(err, "somebody has changed a.txt since")
	f.equal("a.txt", f.sh(u.Dir, "cat a.txt"), "one\nagent\ndesk")

	told, _ := f.turn("ann", "true")
	again, _ := f.turn("ann", "true")
	if len(told.Notices) != 1 || !strings.Contains(told.Notices[0], "[new]") || len(again.Notices) > 0 {
		t.Errorf("the agent was told %q, and then %q", told.Notices, again.Notices)
	}
}

func TestUndoKeepsIgnoredFilesAndLaterCommits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	f.turn("ann", "echo 1 >one; git add one; git commit -qm one")
	u, _ := f.turn("ann", `printf 'data/\n*.env\n' >>.gitignore; mkdir src; echo key >'src/my [1].env'`)
	f.sh(u.Dir, "mkdir data; echo rows >data/db; echo mine >mine; git add mine; git commit -qm mine")

	f.equal("notes", len(must(f.undo("ann")).Notes), 0)
	f.equal("what is left", f.sh(u.Dir, "cat .gitignore data/db src/*; git log -1 --format=%s; git status -s"), "build/\nrows\nkey\nmine")
	_, result := f.turn("ann", "echo new >src/new")
	f.equal("a new file beside an ignored one", fmt.Sprint(result.Paths()), "[src/new]")
	must(f.undo("ann"))
	_, err := f.undo("ann")
	f.fails(err, "somebody has committed since")
}

func TestAnInterruptedUndoIsFinishedOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	u, _ := f.turn("ann", "echo 1 >one")
	want := readTree(u.Dir)
	f.turn("ann", "echo 2 >two; echo 2 >>a.txt; rm b.txt")

	request := f.request("ann")
	must(f.Begin(t.Context(), request)).Leave()
	f.equal("the start", f.with(t.Context(), u.ID, func(c *checkout) error { return c.startUndo(context.Background(), request.Step, false) }), nil)
	f.sh(u.Dir, "rm two; printf on >a.txt; touch ../index.git/index.lock") // as far as it got

	for range 2 {
		again := must(f.Begin(t.Context(), request))
		f.equal("undone", fmt.Sprint(must(again.Undo(t.Context(), false)).Paths()), "[a.txt b.txt two]")
		again.Leave()
		f.equal("the files", maps.Equal(readTree(u.Dir), want), true)
	}
}

func TestUndoRepairsADeletedRepository(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	u, _ := f.turn("ann", "echo 1 >one; git add one; git commit -qm one")
	f.turn("ann", "rm -rf .git one || true")
	must(f.undo("ann"))
	f.equal("its state", f.sh(u.Dir, "git log -1 --format=%s; git status -s; cat one"), "one\n1")
}

func TestAStepsWorkCountsAsItsOwnAfterARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	for _, isResumed := range []bool{true, false} {
		request := f.request("ann")
		u := must(f.Begin(t.Context(), request))
		f.confined(u, "echo half >half")
		u.Leave()
		if isResumed {
			result := must(must(f.Begin(t.Context(), request)).End(t.Context(), 0, true))
			f.equal("changed", fmt.Sprint(result.Paths()), "[half]")
		}
		f.equal("undone", fmt.Sprint(must(f.undo("ann")).Paths()), "[half]")
	}
}
