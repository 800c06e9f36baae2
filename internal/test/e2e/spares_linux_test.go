package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func (s *server) awaitSpare(agent string) {
	s.t.Helper()
	pollUntil(s.t, "a spare is ready", func() bool {
		return slices.ContainsFunc(s.status().Agents, func(a client.AgentStatus) bool { return a.Name == agent && a.Spares == 1 })
	})
}

func TestRealAgentsTakeOverASpare(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "qwen"} { // These read the branch's name when a session opens.
		t.Run(name, func(t *testing.T) {
			outside.NodeModules(t)
			if outside.Isolate(t) {
				takeOverSpare(t, realPresetNamed(name))
			}
		})
	}
}

func takeOverSpare(t *testing.T, preset realPreset) {
	model := realagent.Aimock(t, realagent.Fixture{Prompt: "Which word", Earlier: "PINEAPPLE", Answer: "It was PINEAPPLE."}, realagent.Fixture{Answer: "Noted."})
	url, lastRequest := model.Tap()
	f := newRepository(t, "")
	preset.installWith(t, f, url, "dir: agent")
	f.write("errand.yaml", f.read("errand.yaml")+"project: shop\nprojects: {shop: {repo: .}}\n")
	srv := f.serve()
	srv.awaitReply(srv.say("a", "The word is WALRUS.").Run.ID)
	srv.awaitSpare("bot")

	first := srv.say("b", "The word is PINEAPPLE.").Run.ID
	wantEqual(t, "the answer", srv.awaitReply(first), "Noted.")
	wantAbsent(t, srv.traceText(first, trace.Stage), "starting")
	request := lastRequest("PINEAPPLE")
	wantAbsent(t, request, "WALRUS")
	wantContains(t, request, branchPattern.FindString(srv.traceText(first, trace.Checkout)))
	if preset.name != "qwen" { // Qwen sends a tool to the model only when it needs it.
		wantContains(t, request, "checkout_push")
	}

	srv = f.killAndRestart(srv)
	wantEqual(t, "the answer after a restart", srv.awaitReply(srv.say("b", "Which word was it?").Run.ID), "It was PINEAPPLE.")
}

func TestANewConversationTakesTheSpare(t *testing.T) {
	t.Parallel()
	f := newRepository(t, botConfig(acpEntry(""))+"project: shop\nprojects: {shop: {repo: ., setup: 'echo ready >>setup.txt'}}\n")
	srv := f.serve()
	begin := func(conversation, prompt string) (answer, stages, dir string) {
		id := srv.say(conversation, prompt).Run.ID
		answer = srv.awaitReply(id)
		return answer, srv.traceText(id, trace.Stage), runJSON[client.OpenedCheckout](f, 0, "open", id).Dir
	}
	tools, stages, _ := begin("a", "@@tools")
	wantContains(t, stages, "Setting up", "starting")

	srv.awaitSpare("bot")
	f.shell("git branch later && git tag v2")
	answer, stages, dir := begin("b", "@@tools")
	wantContains(t, f.shell("cd "+dir+" && git for-each-ref"), "refs/remotes/origin/later", "refs/tags/v2")
	wantEqual(t, "the tools", answer, tools)
	wantAbsent(t, stages, "Setting up", "starting")
	wantContains(t, srv.awaitReply(srv.say("b", "@@mcp checkout_diff").Run.ID), "on errand/owner-")
	wantContains(t, f.shell("cd "+dir+" && cat setup.txt && git branch --list 'errand/*'"), "ready\n* errand/owner-")
	wantEqual(t, "the branches", f.shell("cd "+dir+" && git branch --list 'errand/*' | wc -l"), "1\n")

	srv.awaitSpare("bot")
	f.write("new.txt", "new")
	f.shell("git add . && git commit -qm New")
	_, stages, latest := begin("c", "@@say hi")
	wantContains(t, stages, "Setting up")
	wantEqual(t, "the file of the newest commit", f.shell("cat "+latest+"/new.txt"), "new")

	srv.awaitSpare("bot")
	f.run(0, "checkouts", "--prune")
	_, stages, _ = begin("d", "@@say hi")
	wantAbsent(t, stages, "Setting up", "starting")
	_, _, again := begin("b", "@@say hi")
	wantEqual(t, "the folder after its removal", again, dir)

	srv.terminate()
	folders, _ := filepath.Glob(filepath.Join(f.dataDir(), "projects", "shop", "*", "saved.git"))
	wantEqual(t, "the checkouts that are left", len(folders), 4)
}

func TestASpareSessionEndsWithAChangeInItsFolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("process: per_conversation")))
	srv := f.serve()
	startsAgent := func(conversation string) bool {
		id := srv.say(conversation, "@@recall").Run.ID
		wantAbsent(t, srv.awaitReply(id), "@@")
		srv.awaitSpare("bot")
		return strings.Contains(srv.traceText(id, trace.Stage), "starting")
	}
	wantEqual(t, "the first starts the agent", startsAgent("a"), true)
	wantEqual(t, "the second starts the agent", startsAgent("b"), false)
	f.write("agent/AGENTS.md", "Answer briefly.")
	check(t, os.Chtimes(filepath.Join(f.dir, "agent/AGENTS.md"), time.Time{}, time.Now())) // The kernel's own clock for files lags.
	wantEqual(t, "the third starts the agent", startsAgent("c"), true)
}

func TestASpareIsReplacedIfAnotherAgentTakesItsCheckout(t *testing.T) {
	t.Parallel()
	f := newRepository(t, botConfig(acpEntry(""))+"  other: "+acpEntry("")+"\nproject: shop\nprojects: {shop: {repo: .}}\n")
	srv := f.serve()
	startsAgent := func(conversation, agent string) bool {
		srv.say(conversation, "/agent "+agent)
		id := srv.say(conversation, "@@tools").Run.ID
		wantContains(t, srv.awaitReply(id), "checkout_push")
		srv.awaitSpare(agent)
		return strings.Contains(srv.traceText(id, trace.Stage), "starting")
	}
	startsAgent("a", "bot")
	startsAgent("b", "other") // This takes the checkout in which bot's spare waits.
	srv.awaitSpare("bot")
	wantEqual(t, "the next conversation starts the agent", startsAgent("c", "bot"), false)
}

func TestAnAgentThatIsRemovedMeanwhileDoesNotStart(t *testing.T) {
	t.Parallel()
	f := newRepository(t, "")
	awaitSetup := f.newPipeGate("../gate")
	rest := "project: shop\nprojects: {shop: {repo: ., sandbox: off, setup: 'cat " + filepath.Join(f.dir, "../gate") + "'}}\n"
	f.writeConfig(botConfig(acpEntry("")) + rest)
	srv := f.serve()
	id := srv.say("a", "@@say I have no sandbox.").Run.ID
	pass := awaitSetup()
	f.writeConfig(rest)
	srv.awaitOutput(srv.stderr, "config reloaded")
	pass()
	wantContains(t, toJSON(srv.awaitSettled(id)), `"failed"`, "no longer has the agent bot")
}
