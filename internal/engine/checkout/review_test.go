//go:build linux

package checkout

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/host/git"
)

func TestAReviewGivesEachFileItsOwnHunks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 100 >old.txt; seq 3 >gone.txt; echo one >link; echo one >run.sh; echo one >z.txt")
	u, _ := f.turn("a", `mv old.txt new.txt; echo 101 >>new.txt; rm gone.txt link; ln -s z.txt link; chmod +x run.sh; printf 'a\0b' >image.bin
		printf 'diff --git a/x b/x\n@@ -1 +1 @@\n' >':a "patch"'; printf %4095s'diff --git a b' x >long.txt; seq 2000 >many.txt; echo two >z.txt`)
	describe := func(limit git.HunkLimit) string {
		var lines []string
		for _, file := range must(f.ReviewTotal(t.Context(), u.ID, limit)).Files {
			lines = append(lines, fmt.Sprintf("%c %s>%s +%d -%d %d", file.Status, file.OldPath, file.Path, file.Added, file.Deleted, strings.Count(file.Hunks, "\n")))
		}
		return strings.Join(lines, "; ")
	}
	const withCounts = `A >:a "patch" +2 -0 %d; D >gone.txt +0 -3 %d; A >image.bin +0 -0 0; T >link +1 -1 %d; A >long.txt +1 -0 %d; ` +
		`A >many.txt +2000 -0 %d; R old.txt>new.txt +1 -0 %d; M >run.sh +0 -0 0; M >z.txt +1 -1 %d`
	f.equal("all", describe(git.HunkLimit{PerFile: 1 << 20, Total: 1 << 20}), fmt.Sprintf(withCounts, 3, 4, 5, 3, 2001, 5, 3))
	f.equal("small files", describe(git.HunkLimit{PerFile: 1000, Total: 1 << 20}), fmt.Sprintf(withCounts, 3, 4, 5, 0, 0, 5, 3))
	f.equal("the first files", describe(git.HunkLimit{PerFile: 1000, Total: 80}), fmt.Sprintf(withCounts, 3, 4, 0, 0, 0, 0, 0))
	f.equal("one file", describe(git.HunkLimit{Path: "many.txt", PerFile: 1 << 20, Total: 1 << 20}), fmt.Sprintf(withCounts, 0, 0, 0, 0, 2001, 0, 0))

	review := must(f.newNode().ReviewTotal(t.Context(), u.ID, git.HunkLimit{PerFile: 1000, Total: 1 << 20}))
	f.equal("the last hunks, on another node", review.Files[8].Hunks, "@@ -1 +1 @@\n-one\n+two\n")
	f.equal("the run to undo", review.UndoRun, u.request.Step.Run)

	f.project.Forge = "code"
	f.equal("has a forge", fmt.Sprint(review.HasForge, must(f.ReviewTotal(t.Context(), u.ID, git.HunkLimit{})).HasForge), "false true")
}

func TestAnUndoOrPushActsOnlyOnTheReviewedState(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "touch README")
	u, _ := f.turn("a", "echo one >seen.txt")
	state := func() string { return must(f.ReviewTotal(t.Context(), u.ID, git.HunkLimit{})).State }
	stale := state()
	u, _ = f.turn("a", "echo two >unseen.txt")

	request := u.request
	request.Step.Run, request.Reviewed = "command", stale
	u = must(f.Begin(t.Context(), request))
	defer u.Leave()
	_, errUndo := u.Undo(t.Context(), false)
	_, errPush := u.PreparePush(t.Context(), "", 0)
	f.equal("in another state", fmt.Sprint(errUndo, errPush), fmt.Sprint(errNotReviewed, errNotReviewed))

	// Each is repeated, as after a crash.
	u.request.Reviewed = state()
	for range 2 {
		f.equal("the undo", fmt.Sprint(must(u.Undo(t.Context(), false)).Paths()), "[unseen.txt]")
	}
	u.request.Reviewed = state()
	for range 2 {
		f.equal("the push", fmt.Sprint(must(u.PreparePush(t.Context(), "", 0)).Paths()), "[seen.txt]")
	}
}
