package preset_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/command"
	"errand/internal/agent/preset"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func TestRealOpenCode(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	file := filepath.Join(t.TempDir(), "note.txt")
	model := realagent.Aimock(t, realagent.Fixture{WritePath: file, WriteText: "hi", Answer: "Written."})
	_, env := realagent.OpenCode(t, model.URL)
	a := install(t, "opencode", "opencode-linux-x64/bin/opencode", "preset: opencode", env)
	expectToAskFirst(t, a, agent.Write, file)

	// In this network namespace, only the process that the test started can be listening on the port.
	response, err := http.Get("http://127.0.0.1:4096/session")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		t.Errorf("its HTTP API answered %s", response.Status)
	}
}

func TestRealGemini(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	file := filepath.Join(t.TempDir(), "note.txt")
	model := realagent.Aimock(t, realagent.Fixture{WritePath: file, WriteText: "hi", Answer: "Written."})
	_, env := realagent.Gemini(t, model.URL)
	env["GEMINI_MODEL"] = "gemini-2.5-flash"
	expectToAskFirst(t, install(t, "gemini", ".bin/gemini", "preset: gemini", env), agent.Write, file)
}

func TestRealCodex(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	file := filepath.Join(t.TempDir(), "note.txt")
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Hello.", Command: "touch plain.txt", InOwnSandbox: true, Answer: "Hello."},
		realagent.Fixture{Command: "touch " + file, Answer: "Written."})
	_, env := realagent.Codex(t, model.URL)
	a := install(t, "codex-acp", ".bin/codex-acp", "preset: codex", env)
	found := a.(agent.Checker).Check(t.Context(), agent.CheckOptions{Dir: filepath.Dir(file)})
	if slices.ContainsFunc(found, func(f agent.CheckResult) bool { return !f.OK }) || len(found) != 3 || len(model.Requests()) > 0 {
		t.Errorf("found %+v, with %d requests to the model", found, len(model.Requests()))
	}
	expectToAskFirst(t, a, agent.Command, file)

	plain, host := install(t, "codex", ".bin/codex", "preset: codex, kind: command", env), new(agenttest.Host)
	turn := agent.Turn{Prompt: "Hello.", Dir: t.TempDir(), Effects: []agent.Effect{agent.Write}}
	if err := host.RunTurn(t.Context(), t, plain, turn); err != nil || host.Text() != "Hello." {
		t.Errorf("without its adapter it said %q: %v", host.Text(), err)
	}
	if _, err := os.Stat(filepath.Join(turn.Dir, "plain.txt")); err != nil {
		t.Errorf("its own sandbox did not run the command: %v", err)
	}
}

// install puts a pinned program on PATH, and returns the agent for an entry with these keys and this env. It
// removes the variables that the preset itself must set.
func install(t *testing.T, name, script, keys string, env map[string]string) agent.Agent {
	t.Helper()
	node, script := outside.Node(t), filepath.Join(outside.NodeModules(t), script)
	bin := emptyEnvironment(t)
	for name, target := range map[string]string{name: script, "node": node, "touch": "/usr/bin/touch", "bash": "/bin/bash", "sh": "/bin/sh", "git": "/usr/bin/git"} {
		if err := os.Symlink(target, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"PATH", "OPENCODE_SERVER_PASSWORD", "OPENCODE_PERMISSION", "INITIAL_AGENT_MODE"} {
		delete(env, name)
	}
	text, _ := json.Marshal(env)
	procs, err := proc.Open(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(procs.Close)
	c := load(t, "agents: {a: {"+keys+", env: "+string(text)+"}}")
	a := confinedAgent{manager: sandbox.New(t.TempDir(), preset.All(), slog.New(slog.DiscardHandler))}
	a.manager.Configure(c, sandbox.Options{Agents: []string{"a"}})
	switch settings := c.Agents["a"].Settings.(type) {
	case *command.Settings:
		a.Agent = command.New(*settings, procs)
	case *acp.Settings:
		a.Agent = acp.New(*settings, procs)
	}
	t.Cleanup(a.Close)
	return a
}

// A confinedAgent runs its turns and checks in the default sandbox.
type confinedAgent struct {
	agent.Agent
	manager *sandbox.Manager
}

func (a confinedAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) (err error) {
	if turn.Sandbox, err = a.manager.ForAgent("a", turn.Dir, nil); err != nil {
		return err
	}
	return a.Agent.Run(ctx, turn, host)
}

func (a confinedAgent) Check(ctx context.Context, options agent.CheckOptions) []agent.CheckResult {
	var err error
	if options.Sandbox, err = a.manager.ForAgent("a", options.Dir, nil); err != nil {
		return []agent.CheckResult{{Name: "sandbox", Detail: err.Error()}}
	}
	return a.Agent.(agent.Checker).Check(ctx, options)
}

func expectToAskFirst(t *testing.T, a agent.Agent, effect agent.Effect, file string) {
	t.Helper()
	host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool {
		if _, err := os.Stat(file); err == nil {
			t.Error("the file was there before the request")
		}
		return true
	}}
	if err := host.RunTurn(t.Context(), t, a, agent.Turn{Key: "a", Prompt: "Write it.", Dir: filepath.Dir(file)}); err != nil {
		t.Fatal(err)
	}
	if asked := host.Permissions(); len(asked) != 1 || asked[0].Effect != effect {
		t.Errorf("asked %+v", asked)
	}
	if _, err := os.Stat(file); err != nil {
		t.Error(err)
	}
}
