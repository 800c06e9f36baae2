//go:build linux

package checkout

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/test/testkit/outside"
)

const shop = `echo one >a.txt; echo two >b.txt; echo 'build/' >.gitignore`

func TestTwentyConversationsKeepTheirOwnWork(t *testing.T) {
	t.Parallel()
	outside.Slow(t)
	f := newFixture(t, shop)
	f.sh(f.repo, "echo unsaved >>a.txt")
	before := readTree(f.repo)
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			key, own := fmt.Sprint("chat", i), fmt.Sprintf("own%d.txt", i)
			_, result := f.turn(key, fmt.Sprintf("echo %d >>a.txt; git commit -qam mine; echo x >%s; mkdir build; echo x >build/out", i, own))
			f.equal("the turn's files", strings.Join(result.Paths(), " "), "a.txt "+own)
			if want := fmt.Sprintf(" one\n+%d\n", i); result.Added != 2 || result.Deleted != 0 || !strings.Contains(result.Patch, want) {
				t.Errorf("the patch of %s is\n%s", key, result.Patch)
			}
			push, err := f.push(key, "")
			if err != nil {
				t.Error(err)
				return
			}
			f.equal("the pushed files", f.sh(f.repo, "git diff --name-only main "+push.Branch), "a.txt\n"+own)
			f.equal("the commits", f.sh(f.repo, "git log --format='%an <%ae> %s' main.."+push.Branch),
				"Ann Lee <ann@example.com> Change "+own+"\nAnn Lee <ann@example.com> mine")
		})
	}
	group.Wait()
	if !maps.Equal(readTree(f.repo), before) || f.sh(f.repo, "git log --format=%s%d --decorate-refs=HEAD") != "first (HEAD)" {
		t.Error("the user's own working copy has changed")
	}
}

func TestANewCheckoutStartsFromTheLatestBase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	f.project.Setup = "mkdir build; git log -1 --format=%s >build/made; echo set up >>b.txt"
	old, result := f.turn("old", "true")
	f.equal("what the turn changed", len(result.Files), 0)
	f.equal("the whole change", f.total("old"), "")
	f.turn("pushed", "echo more >>a.txt")
	f.equal("what is pushed", fmt.Sprint(must(f.push("pushed", "")).Paths()), "[a.txt]")

	f.sh(f.repo, "echo new >c.txt; git add c.txt; git commit -qm second")
	fresh, _ := f.turn("new", "test -f c.txt")
	f.equal("the new one's setup", f.sh(fresh.Dir, "cat build/made"), "second")
	f.turn("old", "git commit -qam setup; git pull -q --no-rebase origin main")
	f.equal("the old one's setup", f.sh(old.Dir, "cat build/made b.txt"), "first\ntwo\nset up")
	f.equal("the whole change after a merge of the base", f.total("old"), "b.txt")
}

func TestNothingPlantedRunsOutsideTheSandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	other, _ := f.turn("other", "echo private >secret.txt")
	outside := t.TempDir()
	u := f.begin("ann")
	// The desk writes these, so that they are there even where the sandbox would lock the files.
	f.sh(u.Dir, fmt.Sprintf(`
		printf '#!/bin/sh\ntouch %s/escaped %s/ran\ncat\n' >evil; chmod +x evil
		plant() { git config core.fsmonitor %[2]s/evil; git config filter.x.clean %[2]s/evil; git config filter.x.smudge %[2]s/evil; git config diff.x.textconv %[2]s/evil; }
		git init -q nested; (cd nested; echo '* filter=x' >.gitattributes; git add -A; git commit -qm nested; plant)
		for hook in pre-commit post-commit pre-push reference-transaction post-index-change post-checkout; do cp evil .git/hooks/$hook; done
		echo '* filter=x diff=x' >.gitattributes; echo ran >>.gitignore; plant`, outside, u.Dir))
	must(u.End(t.Context(), 0, true))
	f.turn("ann", "echo more >>a.txt; echo more >>nested/.gitattributes")
	f.total("ann")
	_, err := f.push("ann", "")
	f.fails(err, "nested is a git repository of its own")
	must(f.undo("ann"))
	if _, err := os.Stat(filepath.Join(u.Dir, "ran")); err != nil {
		t.Errorf("nothing planted has run, so this test proves nothing: %v", err)
	}

	u = f.begin("ann")
	source := f.source("shop").Dir
	for _, script := range []string{
		"cat " + other.Dir + "/secret.txt", "ls " + u.Dir + "/../saved.git/objects", "touch " + u.Dir + "/../index.git/x", "echo >>" + u.Dir + "/../author.d/config",
		"echo >>" + source + "/config", "touch " + source + "/refs/heads/x", "touch " + f.repo + "/x", "git push origin HEAD:x", "git push " + source + " HEAD:refs/heads/x",
		"git cat-file -e " + f.sh(other.Dir, "git hash-object secret.txt"),
	} {
		if exit, _ := f.confined(u, script); exit.Code == 0 {
			t.Errorf("an agent could run %s", script)
		}
	}
	must(u.End(t.Context(), 0, true))
	must(f.Prune(t.Context(), true))
	f.newNode().turn("ann", "test -f evil")
	if entries := must(os.ReadDir(outside)); len(entries) > 0 {
		t.Error("a planted program has run outside the sandbox")
	}
}

func TestPushNeverReplacesOthersCommits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	f.turn("ann", "true")
	_, err := f.push("ann", "")
	f.equal("a push of nothing", err, ErrNothingToPush)

	f.turn("ann", "git checkout -q main; git commit -q --allow-empty -m early; echo 1 >one")
	first := must(f.push("ann", "My own words"))
	branch := first.Branch
	f.equal("the message", f.sh(f.repo, "git log -1 --format=%s "+branch), "My own words")
	f.equal("a second push", must(f.push("ann", "")).Commit, first.Commit)
	f.equal("work left to push", must(f.Get(ID("ann", "shop"))).HasUnpushedWork(), false)

	must(f.undo("ann"))
	f.turn("ann", "echo 2 >two")
	must(f.push("ann", ""))
	f.equal("after an undo, its own commit is replaced", f.sh(f.repo, "git diff --name-only main "+branch), "two")

	theirs := f.sh(f.repo, "c=$(git commit-tree -m theirs -p "+branch+" "+branch+"^{tree}); git update-ref refs/heads/"+branch+" $c; echo $c")
	f.turn("ann", "echo 3 >three")
	_, err = f.push("ann", "")
	f.fails(err, "somebody else has pushed")
	f.turn("ann", "git pull -q --no-rebase origin "+branch)
	must(f.push("ann", ""))
	must(f.undo("ann")) // this takes their commit out again
	_, err = f.push("ann", "")
	f.fails(err, "somebody else has pushed")
	f.sh(f.repo, "git merge-base --is-ancestor "+theirs+" "+branch)
	f.equal("the base", f.sh(f.repo, "git log --format=%s main"), "first")

	f.sh(f.repo, "git checkout -q "+branch)
	f.turn("ann", "git pull -q --no-rebase origin "+branch+"; echo 4 >four")
	_, err = f.push("ann", "")
	f.fails(err, "switch to another branch there")

	f.turn("ann", "git checkout -q --orphan alone")
	_, err = f.push("ann", "")
	f.fails(err, "shares no history")
}

func TestWorkComesBackAfterRemoval(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	f.project.Setup = "mkdir build; echo made >build/out"
	f.turn("ann", "echo 1 >one; git add one; git commit -qm one")
	u, _ := f.turn("ann", "echo 2 >two; rm b.txt")
	f.sh(u.Dir, "echo desk >desk")
	files := readTree(u.Dir)

	f.equal("removed before its time", must(f.Prune(t.Context(), false)), 0)
	busy := f.begin("busy")
	f.project.Keep = time.Nanosecond
	f.equal("removed", must(f.Prune(t.Context(), false)), 1)
	f.equal("files left", len(readTree(u.Dir)), 0)
	f.equal("files of the one in use", len(readTree(busy.Dir)), 4)
	f.equal("the ref", f.sh(u.Dir+"/../saved.git", "git ls-tree --name-only work"), ".gitignore\na.txt\ndesk\none\ntwo")
	f.equal("the whole change", f.total("ann"), "b.txt desk one two")

	back, _ := f.turn("ann", "true")
	if !maps.Equal(readTree(back.Dir), files) || len(back.Notices) != 1 {
		t.Errorf("got %q and the notices %q", readTree(back.Dir), back.Notices)
	}
	f.equal("its state", f.sh(back.Dir, "git log -1 --format=%s; git branch --show-current; git status -s"), "one\n"+u.Branch+"\n D b.txt\n?? desk\n?? two")
	must(f.undo("ann"))
	f.equal("after an undo", f.total("ann"), "desk one")

	f.equal("expired", must(f.Expire(t.Context(), time.Nanosecond)), 1)
	if _, err := os.Stat(u.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an expired checkout has left its folder: %v", err)
	}
}

func TestAFolderStaysIfItHasWorkThatCannotBeSaved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	const conflict = "git checkout -qb x; echo x >a.txt; git commit -qam x; git checkout -q -; echo y >a.txt; git commit -qam y; git merge x || git branch -D x"
	for _, script := range []string{
		"echo x >a.txt; git stash -q", "git checkout -qb x; git commit -qm x --allow-empty; git checkout -q -", conflict,
		"git init -q app; echo x >app/x", "git init -q app; git -C app -c user.name=A -c user.email=a@example.com commit -qm x --allow-empty",
	} {
		f.turn(script, script)
		f.Finish(script, "shop")
		f.Close()
		f.equal(script+": has its folder", must(f.Get(ID(script, "shop"))).Dir != "", true)
	}
	open, _ := f.turn("open", "true")
	hold := must(Hold(open.Dir))
	f.equal("removed with a terminal there", must(f.Prune(t.Context(), true)), 0)
	hold.Close()
	f.equal("removed afterwards", must(f.Prune(t.Context(), true)), 1)

	_, err := f.newNode().push(conflict, "")
	f.fails(err, "conflict marker")
}

func TestOnlyTheLatestCheckoutsKeepTheirFolders(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	f.project.MaxCheckouts = 2
	var counts []int
	for _, u := range []*Use{first(f.turn("1", "true")), first(f.turn("2", "true")), first(f.turn("3", "true"))} {
		f.Close()
		counts = append(counts, len(readTree(u.Dir)))
	}
	f.equal("files", fmt.Sprint(counts), "[0 3 3]")
}

func first(u *Use, _ Result) *Use { return u }

func TestWorkMovesBetweenNodes(t *testing.T) {
	t.Parallel()
	a := newFixture(t, shop)
	b := a.newNode()
	a.turn("ann", "echo 1 >one; git add one; git commit -qm one")
	a.equal("the diff on the other node", b.total("ann"), "one")
	b.turn("ann", "test -f one; git log -1 --format=%s | grep -qx one; echo 2 >two")
	a.turn("ann", "test -f two")
	must(b.undo("ann"))
	a.equal("after an undo there", a.total("ann"), "one")

	a.turn("ann", fmt.Sprintf("head -c %d /dev/urandom >big", maxStored))
	_, err := b.Diff(t.Context(), ID("ann", "shop"), 0)
	a.fails(err, "only the machine that made them")
	u, _ := b.turn("ann", "test -f one; test ! -f big")
	if len(u.Notes) != 1 || !strings.Contains(u.Notes[0], "moved to another machine") {
		t.Errorf("got the notes %q", u.Notes)
	}
	a.sh(filepath.Join(a.deps.Dir, "shop", u.ID, "saved.git"), "git cat-file -e work:big")
}

func TestUnusualRepositories(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script string
		check  func(f *fixture)
	}{
		"empty": {"", func(f *fixture) {
			_, result := f.turn("ann", "echo 1 >one; git add one; git commit -qm one")
			f.equal("added", result.Added, 1)
			must(f.undo("ann"))
			f.turn("ann", "! git rev-parse -q --verify HEAD; echo 2 >two")
			f.equal("pushed", f.sh(f.repo, "git ls-tree --name-only "+must(f.push("ann", "")).Branch), "two")
		}},
		"missing base": {shop, func(f *fixture) {
			f.project.Base = "mian"
			_, err := f.Begin(f.Context(), f.request("ann"))
			f.fails(err, `has no branch "mian"; correct projects.shop.base: did you mean "main"`)
		}},
		"no repository": {shop, func(f *fixture) {
			f.project.Repo = f.TempDir()
			_, err := f.Begin(f.Context(), f.request("ann"))
			f.fails(err, "Check projects.shop.repo")
		}},
		"failing setup": {shop, func(f *fixture) {
			f.project.Setup = "touch half; echo no such package; false; echo not reached"
			_, err := f.Begin(f.Context(), f.request("ann"))
			f.fails(err, "correct projects.shop.setup, and try again\nno such package\n")
			f.equal("folders left", len(f.folders("shop")), 0)
			f.project.Setup = "true"
			f.turn("ann", "test ! -f half")
		}},
		"shallow": {shop, func(f *fixture) {
			shallow := f.TempDir()
			f.sh(f.repo, "git commit -qm second --allow-empty; git clone -q --depth 1 file://$PWD "+shallow)
			f.project.Repo = shallow
			f.turn("ann", "echo 1 >one")
			f.sh(shallow, "git cat-file -e "+must(f.push("ann", "")).Branch+":one")
		}},
		"submodule": {shop + `; printf '[submodule "lib"]\npath = lib\nurl = ../lib\n' >.gitmodules; git init -q lib; git -C lib commit -qm lib --allow-empty`, func(f *fixture) {
			u, result := f.turn("ann", "test -d lib; echo 1 >one")
			f.equal("notes", fmt.Sprint(u.Notes), "["+f.phrases().HasSubmodules+"]")
			f.equal("changed", fmt.Sprint(result.Paths()), "[one]")
			f.equal("pushed", fmt.Sprint(must(f.push("ann", "")).Paths()), "[one]")
		}},
		"LFS": {shop + "; echo '*.bin filter=lfs' >.gitattributes; echo pointer >art.bin", func(f *fixture) {
			u, _ := f.turn("ann", "echo 1 >one")
			f.equal("notes", fmt.Sprint(u.Notes), "["+f.phrases().UsesLFS+"]")
			must(f.push("ann", ""))
			f.turn("ann", "echo raw >new.bin")
			_, err := f.push("ann", "")
			f.fails(err, "Git LFS, which holds new.bin")
		}},
		"converted line ends": {shop + `; echo '*.bat text eol=crlf' >.gitattributes; printf 'a\r\nb\r\n' >run.bat`, func(f *fixture) {
			_, result := f.turn("ann", `printf 'c\r\n' >>run.bat`)
			f.equal("lines", fmt.Sprint(result.Added, result.Deleted), "1 0")
			f.equal("whole change", must(f.Diff(f.Context(), ID("ann", "shop"), 0)).Added, 1)
			f.equal("pushed", f.sh(f.repo, "git show "+must(f.push("ann", "")).Branch+":run.bat"), "a\nb\nc")
		}},
		"binary, renamed and big": {shop + "; seq 100 >old", func(f *fixture) {
			u, result := f.turn("ann", `printf '\0\1\2' >图.png; mv old new; seq 400000 >long; echo '* -diff' >.gitattributes`)
			f.equal("files", fmt.Sprint(result.Files), "[{.gitattributes  1 0 false} {long  400000 0 false} {new old 0 0 false} {图.png  0 0 true}]")
			f.equal("cut at a line's end", result.IsCut && strings.HasSuffix(result.Patch, "\n"), true)
			patch := must(os.Create(filepath.Join(f.TempDir(), "patch")))
			defer patch.Close()
			f.equal("the patch", f.WritePatch(f.Context(), u.ID, result.From, result.To, patch), nil)
			f.sh(f.repo, "git apply "+patch.Name())
			f.equal("applied", maps.Equal(readTree(f.repo), readTree(u.Dir)), true)
		}},
		"ignore rules that change": {shop, func(f *fixture) {
			f.turn("ann", "mkdir deps build; echo x >deps/lib; echo x >build/out")
			f.turn("ann", "echo deps/ >>.gitignore")
			f.equal("newly ignored", f.total("ann"), ".gitignore")
			f.turn("ann", "git add -f build/out; git commit -qm forced")
			f.equal("ignored, but committed", f.total("ann"), ".gitignore build/out")
			f.turn("ann", "mkdir -p .git/info; echo own.env >>.git/info/exclude; echo x >own.env")
			f.equal("excluded", f.total("ann"), ".gitignore build/out")
		}},
		"a nested repository with no commit": {shop, func(f *fixture) {
			_, result := f.turn("ann", "git init -q sub; echo x >sub/x; echo 1 >one")
			f.equal("changed", fmt.Sprint(result.Paths()), "[one]")
			f.equal("named", strings.Contains(fmt.Sprint(result.Notes), "sub/"), true)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.check(newFixture(t, test.script))
		})
	}
}
