package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/host/sandbox"
)

// scriptCoder returns the config of a confined agent named coder, which is a shell script.
func scriptCoder(dir, script string) string {
	return fmt.Sprintf("agents: {coder: {kind: command, command: [sh, -c, %q], dir: %s, effects: [read, write]}}\n", script, dir)
}

func TestExampleReviewWithAConfinedAgent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name string
		tier sandbox.Tier
		dir  string
	}{
		{"agent in the workspace", sandbox.Namespaces, "."},
		{"agent in its own folder", sandbox.Namespaces, "../agent"},
		{"Landlock", sandbox.Landlock, "../agent"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newRepository(t, scriptCoder(c.dir, `printf '{"risk": "low", "summary": "%s"}' "$(git log -1 --format=%s)"`))
			f.shell("git switch -qc greet; echo hello > hello.txt; git add .; git commit -qm Greet; git switch -q main")
			p := f.startInTier(c.tier, "run", examplePath(t, "review"), "--input", "branch=greet",
				"--input", "test=grep hello hello.txt && ! cat ../../errand.yaml")
			wantEqual(t, "exit code", p.wait(), 0)
			wantEqual(t, "the verdict", p.stdout.String(), "greet is ready to merge. Greet\n")
			f.wantNoClone()
		})
	}
}

// addTracker adds a fake GitHub CLI that lists four issues.
func (f *fixture) addTracker() {
	f.write("../bin/gh", `#!/bin/sh
[ "$GH_TOKEN $*" = "token-of-the-tracker issue list --repo=team/shop --label=bug --limit=10 --json=number,title,body" ] || exit 4
echo '[{"number": 1, "title": "A $(typo)", "body": ""}, {"number": 2, "title": "B", "body": ""},
	{"number": 3, "title": "C", "body": ""}, {"number": 4, "title": "D", "body": ""}]'`)
	f.shell("chmod +x ../bin/gh")
	f.env = append(f.env, "PATH="+filepath.Join(f.dir, "../bin")+":/usr/bin:/bin")
}

func TestExampleFixIssues(t *testing.T) {
	t.Parallel()
	// Issue 1 needs two attempts. The fix for issue 2 is denied. Issue 3 never passes its test. Triage skips issue 4.
	const script = `case "$(cat)" in
		*"Fix issue 1"*"fix.txt: No such file"*) echo 1 > fix.txt;;
		*"Fix issue 2"*) echo 2 > fix.txt;;
		*"Fix issue"*) ;;
		*) echo '{"easy": [1, 2, 3, 99]}'; exit;;
		esac; echo Done.`
	for _, tier := range linuxTiers {
		t.Run(string(tier), func(t *testing.T) {
			f := newRepository(t, scriptCoder("../agent", script)+"projects: {shop: {repo: .}}\nresources: {GH_TOKEN: token-of-the-tracker}")
			f.addTracker()
			srv := f.awaitServer(f.startInTier(tier, "serve", "--json"))
			test := fmt.Sprintf("test=cat fix.txt && ! cat %s/errand.yaml", f.dir)
			id := runJSON[client.Run](f, 0, "run", examplePath(t, "fix-issues"), "--input", "repo=team/shop", "--input", test, "--detach").ID

			first, second := srv.awaitQuestion(id, 1), srv.awaitQuestion(id, 2)
			if strings.Contains(first.Text, "#2") {
				first, second = second, first
			}
			wantContains(t, first.Text, "#1", "1 file, +1 −0: fix.txt")
			wantEqual(t, "pushed before any answer", f.shell("git branch --list 'errand/*'"), "")
			srv.answer(first, "allow")
			srv.answer(second, "deny")
			ended := srv.awaitSettled(id)
			branch := f.shell("printf %s $(git branch --list 'errand/*')")
			wantOutput(t, ended, `{"pushed": [{"branch": "`+branch+`", "issue": 1}]}`)
			wantEqual(t, "the commit", f.shell("git log --format='%an: %s' main.."+branch+"; git show "+branch+":fix.txt"), "Author A: Fix #1: A $(typo)\n1\n")

			// The denied fix is kept, and the checkouts with no change are gone.
			pollUntil(t, "two checkouts with no folder", func() bool {
				left := runJSON[client.Page[client.Checkout]](f, 0, "checkouts").Items
				return len(left) == 2 && left[0].Dir+left[1].Dir == "" && left[0].Unpushed != left[1].Unpushed
			})
			patch, _ := f.run(0, "diff", id, "--step", "each[1]")
			wantContains(t, patch, "+2\n")
			wantAbsent(t, patch, "+1\n")
			_, refusal := f.run(2, "open", id)
			wantContains(t, refusal, "several checkouts")
			wantEqual(t, "the denied fix", f.shell("cat "+runJSON[client.OpenedCheckout](f, 0, "open", id, "--step", "each[1]").Dir+"/fix.txt"), "2\n")
		})
	}
}
