package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// claudePreset returns an agent entry with preset: claude, run by the pinned adapter.
func claudePreset(t *testing.T, modelURL, keys string) string {
	command, env := realagent.Claude(t, modelURL)
	return fmt.Sprintf("{preset: claude, command: %s, env: %s, %s}", toJSON(command), toJSON(env), keys)
}

func TestRealClaudeObeysDenyRulesInNewAndResumedSessions(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Remove it", Command: "rm README.md", Answer: "Tried."},
		realagent.Fixture{Prompt: "Make it", Command: "touch made.txt", Answer: "Made."},
		realagent.Fixture{Answer: "A title"},
	)
	p := fakeWeCom(t)
	f := newFixture(t, botConfig(claudePreset(t, model.URL, `dir: work, effects: [read, write, command], commands: {deny: ["rm *"]}`))+p.channelConfig(""))
	f.write("work/README.md", "Keep me.")
	srv := f.serveHealthy()
	p.Say(userAlice, "Remove it.")
	wantEqual(t, "the answer", srv.awaitReply(srv.awaitRuns(1)[0]), "Tried.")
	wantEqual(t, "the file", f.read("work/README.md"), "Keep me.")

	srv = f.killAndRestart(srv)
	p.Say(userAlice, "Remove it, please.")
	wantEqual(t, "the answer after a restart", srv.awaitReply(srv.awaitRuns(2)[1]), "Tried.")
	wantEqual(t, "the file after a restart", f.read("work/README.md"), "Keep me.")
	p.Say(userAlice, "Make it.")
	wantEqual(t, "the answer to an allowed command", srv.awaitReply(srv.awaitRuns(3)[2]), "Made.")
	_, err := os.Stat(filepath.Join(f.dir, "work", "made.txt"))
	check(t, err)
}
