package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"errand/internal/core/trace"
	"errand/internal/host/sandbox"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

var linuxTiers = []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock}

// startInTier starts errand so that the tier is the strongest one that works. For Landlock on a machine with
// namespaces, errand runs in a user namespace of its own, in which no further one can be created.
func (f *fixture) startInTier(tier sandbox.Tier, args ...string) *process {
	_, message := newFixture(f.t, botConfig("{kind: command, command: [cat], dir: agent}")).run(1, "sandbox", "bot", "--", "false")
	if strings.Contains(message, "It ran in a sandbox: "+string(tier)) {
		return f.start(args...)
	}
	if tier == sandbox.Namespaces {
		outside.Skip(f.t, "this machine has no namespaces: %s", message)
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`, "sh", binary}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	return f.startCommand(cmd)
}

// A realPreset is a preset together with the pinned program that it runs.
type realPreset struct {
	name string
	// program is the path of the program in node_modules.
	program string
	setup   agentSetup
}

var realPresets = []realPreset{
	{"claude", ".bin/claude-agent-acp", realagent.Claude},
	{"codex", ".bin/codex-acp", realagent.Codex},
	{"gemini", ".bin/gemini", realagent.Gemini},
	{"opencode", "opencode-linux-x64/bin/opencode", realagent.OpenCode},
	{"qwen", ".bin/qwen", realagent.Qwen},
}

func realPresetNamed(name string) realPreset {
	return realPresets[slices.IndexFunc(realPresets, func(p realPreset) bool { return p.name == name })]
}

// installWith links the program into ~/.local/bin, and makes the preset with these keys the fixture's only agent.
func (p realPreset) installWith(t testing.TB, f *fixture, modelURL, keys string) {
	_, env := p.setup(t, modelURL)
	bin := filepath.Join(env["HOME"], ".local", "bin")
	check(t, os.MkdirAll(bin, 0o755))
	check(t, os.Symlink(filepath.Join(outside.NodeModules(t), p.program), filepath.Join(bin, filepath.Base(p.program))))
	realagent.WriteHomeFile(t, env, ".gitconfig", "[user]\nname = Author A\nemail = a@example.com\n")
	f.env = append(f.env, "HOME="+env["HOME"], "PATH="+bin+":"+env["PATH"])
	for _, name := range []string{"HOME", "PATH", "TMPDIR", "OPENCODE_SERVER_PASSWORD", "OPENCODE_PERMISSION", "INITIAL_AGENT_MODE"} {
		delete(env, name)
	}
	env["GEMINI_MODEL"] = "gemini-2.5-flash"
	f.writeConfig(botConfig(fmt.Sprintf("{preset: %s, env: %s, %s}", p.name, toJSON(env), keys)))
}

func TestRealAgentsWorkInTheSandbox(t *testing.T) {
	t.Parallel()
	for _, tier := range linuxTiers {
		for _, preset := range realPresets {
			t.Run(string(tier)+"/"+preset.name, func(t *testing.T) {
				outside.NodeModules(t)
				if outside.Isolate(t) {
					workInSandbox(t, tier, preset)
				}
			})
		}
	}
}

func workInSandbox(t *testing.T, tier sandbox.Tier, preset realPreset) {
	f := newFixture(t, "")
	// Only namespaces can hide the .env inside the agent's own folder.
	dir := map[sandbox.Tier]string{sandbox.Namespaces: ".", sandbox.Landlock: "project"}[tier]
	f.write(".env", "UNUSED=WALRUS\n")
	f.write(dir+"/commit.sh", fmt.Sprintf("cat %s/.env > seen.txt\ngit add --all && git commit --quiet --message Note && echo COMMITTED\n", f.dir))
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Which word", Earlier: "PINEAPPLE", Answer: "It was PINEAPPLE."},
		writeNote(preset, filepath.Join(f.dir, dir, "note.txt")),
		realagent.Fixture{Prompt: "Commit it", Command: "sh commit.sh", Answer: "Done."},
		realagent.Fixture{Prompt: "Look", Command: "tr a-z A-Z < note.txt; touch inner.txt", InOwnSandbox: true, Answer: "Looked."},
		realagent.Fixture{Answer: "A title"},
	)
	preset.installWith(t, f, model.URL, fmt.Sprintf("dir: %s, effects: [read, write, command], handshake_timeout: %s", dir, waitTimeout))
	f.shell("git init -q " + dir)
	srv := f.awaitServer(f.startInTier(tier, "serve", "--json"))

	first := srv.startTurn("a", "Write the note about PINEAPPLE.")
	if tier == sandbox.Landlock && preset.name == "codex" {
		wantContains(t, toJSON(srv.awaitSettled(first)), "agent bot cannot start in a sandbox", "a sandbox of its own", "agents.bot.sandbox")
		wantEqual(t, "requests to the model", len(model.Requests()), 0)
		return
	}
	wantEqual(t, "the answer", srv.awaitReply(first), "Written.")
	wantEqual(t, "the answer", srv.awaitReply(srv.startTurn("a", "Commit it.")), "Done.")
	// Qwen sometimes loses what a command prints just before it exits.
	if preset.name != "qwen" && !model.Saw("COMMITTED") {
		t.Fatalf("the model did not get the command's output; the tools said:\n%s", toolResults(model))
	}
	wantEqual(t, "the commit", f.shell("cd "+dir+"; git log --format='%an: %s' --name-only; git show HEAD:note.txt HEAD:seen.txt"),
		"Author A: Note\n\ncommit.sh\nnote.txt\nseen.txt\na short note\n")

	if preset.name == "codex" {
		// Its own sandbox is read-only. If that failed to start, the turn would still end normally.
		wantEqual(t, "the answer", srv.awaitReply(srv.startTurn("a", "Look.")), "Looked.")
		wantContains(t, toolResults(model), "A SHORT NOTE", "inner.txt': Read-only file system")
	}

	srv.kill()
	srv = f.awaitServer(f.startInTier(tier, "serve", "--json"))
	last := srv.startTurn("a", "Which word was it?")
	wantEqual(t, "the answer after a restart", srv.awaitReply(last), "It was PINEAPPLE.")
	wantAbsent(t, srv.traceText(last, trace.Session), "new session")
	wantAbsent(t, toJSON(model.Requests()), "WALRUS")
}

// writeNote returns the fixture that makes an agent write a file with its own tool for edits.
func writeNote(preset realPreset, path string) realagent.Fixture {
	fixture := realagent.Fixture{Prompt: "Write the note", WritePath: path, WriteText: "a short note\n", Answer: "Written."}
	if preset.name == "codex" {
		fixture.Command = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: note.txt\n+a short note\n*** End Patch\nEND"
	}
	return fixture
}

// toolResults returns the results of all tool calls that the model has received.
func toolResults(model *realagent.Model) string {
	var results strings.Builder
	for _, request := range model.Requests() {
		if last := len(request.Messages) - 1; last >= 0 && request.Messages[last].Role == "tool" {
			results.WriteString(request.Messages[last].Text + "\n")
		}
	}
	return results.String()
}

func TestRealQwenStartsAfterItHasLeftItsLock(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t, realagent.Fixture{Answer: "Noted."})
	f := newFixture(t, botConfig(realEntry(t, realagent.Qwen, model.URL, "dir: agent")))
	srv := f.serve()
	srv.awaitReply(srv.startTurn("a", "Hello."))
	srv.terminate()

	guarded, _ := filepath.Glob(filepath.Join(f.dir, "../data/sandboxes/*/agent-bot/.qwen/extension-store/lock"))
	if len(guarded) != 1 {
		t.Fatalf("the files that Qwen locks are %v", guarded)
	}
	check(t, os.MkdirAll(guarded[0]+".lock", 0o700))
	srv = f.serve()
	wantEqual(t, "the answer", srv.awaitReply(srv.startTurn("a", "Hello again.")), "Noted.")
}
