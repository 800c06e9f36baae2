package e2e

import (
	"fmt"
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

func TestExampleFixIssuesPushesOutsideTheAgentsFolder(t *testing.T) {
	t.Parallel()
	for _, tier := range linuxTiers {
		t.Run(string(tier), func(t *testing.T) {
			const script = `if grep -q "Fix issue"; then echo fixed > fix.txt; echo Done.; else echo '{"easy": [1]}'; fi`
			f := newRepository(t, scriptCoder("../agent", script)+"resources: {repo: ., GH_TOKEN: token-of-the-tracker}")
			f.addTracker()
			// A clone has no hooks, and a confined step could not write this file.
			f.write(".git/hooks/pre-push", "#!/bin/sh\npwd > ../pushed-from\n")
			f.shell("chmod +x .git/hooks/pre-push")
			srv := f.awaitServer(f.startInTier(tier, "serve", "--json"))
			test := fmt.Sprintf("test=cat fix.txt && ! cat %s/errand.yaml", f.dir)
			id := runJSON[client.Run](f, 0, "run", examplePath(t, "fix-issues"), "--input", test, "--detach").ID

			question := srv.awaitQuestion(id, 1)
			srv.answer(question, "allow")
			wantOutput(t, srv.awaitSettled(id), `{"left": [2, 3, 4], "pushed": [1]}`)
			wantEqual(t, "the push's folder", f.read("../pushed-from"), f.dir+"\n")
			wantEqual(t, "the pushed file", f.shell("git -C ../origin show fix-1:fix.txt"), "fixed\n")
			wantContains(t, question.Text, f.shell("printf %s $(git -C ../origin rev-parse fix-1)"))
			f.wantNoClone()
		})
	}
}
