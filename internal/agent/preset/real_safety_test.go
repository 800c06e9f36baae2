package preset_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// A realProduct is a preset together with the pinned program that it runs.
type realProduct struct {
	preset, program string
	recipe          func(testing.TB, string) ([]string, map[string]string)
	// settingsFile and settings let the program run touch without asking.
	settingsFile, settings string
	// command is one of the program's own commands.
	command string
}

var realProducts = []realProduct{
	{"claude", "claude-agent-acp", realagent.Claude, ".claude/settings.json",
		`{"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash(touch:*)"]}}`, "/context"},
	{"codex", "codex-acp", realagent.Codex, "unused", "", "/status"},
	{"gemini", "gemini", realagent.Gemini, ".gemini/settings.json",
		`{"security": {"auth": {"selectedType": "gemini-api-key"}}, "tools": {"allowed": ["run_shell_command(touch)"]}}`, "$about"},
	{"opencode", "opencode", realagent.OpenCode, ".config/opencode/opencode.jsonc",
		`{"permission": {"bash": {"touch *": "allow"}}, "agent": {"build": {"permission": {"bash": "allow"}}}}`, "/compact"},
	{"qwen", "qwen", realagent.Qwen, ".qwen/settings.json", `{"permissions": {"allow": ["Bash(touch *)"]}}`, "/status"},
}

func (p realProduct) install(t *testing.T, env map[string]string) agent.Agent {
	script := ".bin/" + p.program
	if p.preset == "opencode" {
		script = "opencode-linux-x64/bin/opencode"
	}
	env["GEMINI_MODEL"] = "gemini-2.5-flash"
	return install(t, p.program, script, "preset: "+p.preset, env)
}

// conversation returns a function that runs the turns of one session, and denies every request.
func conversation(t *testing.T, a agent.Agent, dir string) func(prompt string, allowCommand bool) *agenttest.Host {
	turn := agent.Turn{Key: "a", Dir: dir}
	return func(prompt string, allowCommand bool) *agenttest.Host {
		t.Helper()
		host := new(agenttest.Host)
		turn.Prompt, turn.AllowCommand = prompt, allowCommand
		// Codex ends a turn with an error after a denial.
		if err := host.RunTurn(t.Context(), t, a, turn); err != nil && len(host.Permissions()) == 0 {
			t.Errorf("%q: %v", prompt, err)
		}
		for _, session := range host.Sessions() {
			turn.Session = session.ID
		}
		return host
	}
}

func TestRealAgentsReadPromptsAsTextAndAskDespiteTheirOwnSettings(t *testing.T) {
	for _, p := range realProducts {
		t.Run(p.preset, func(t *testing.T) {
			if !outside.Isolate(t) {
				return
			}
			dir := t.TempDir()
			made, secret := filepath.Join(dir, "made.txt"), filepath.Join(dir, "secret.txt")
			write(t, secret, "WALRUS", 0o600)
			model := realagent.Aimock(t,
				realagent.Fixture{Prompt: "Run it.", Command: "touch " + made, Answer: "Ran."},
				realagent.Fixture{Answer: "From the model."})
			_, env := p.recipe(t, model.URL)
			realagent.WriteHomeFile(t, env, p.settingsFile, p.settings)
			say := conversation(t, p.install(t, env), dir)

			for _, prompt := range []string{p.command, " \n" + p.command, "!touch " + made, `See @secret.txt，@secret.txt and @"secret.txt" @` + secret} {
				if got := say(prompt, false).Text(); got != "From the model." {
					t.Errorf("%q: the answer is %.200q", prompt, got)
				}
			}
			if !model.Saw(p.command) || model.Saw("WALRUS") {
				t.Errorf("the model saw the command as text: %v; it saw the file: %v", model.Saw(p.command), model.Saw("WALRUS"))
			}
			if p.preset != "opencode" { // Its commands all call the model.
				if got := say(p.command, true).Text(); got == "From the model." {
					t.Error("an allowed command went to the model")
				}
			}

			if asked := say("Run it.", false).Permissions(); len(asked) != 1 || asked[0].Command != "touch "+made {
				t.Errorf("asked %+v", asked)
			}
			if _, err := os.Stat(made); err == nil {
				t.Error("the command ran without permission")
			}
		})
	}
}

func TestRealOpenCodeKeepsTheUsersDenyRules(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Global.", Command: "touch global", Answer: "Done."},
		realagent.Fixture{Prompt: "Local.", Command: "touch local", Answer: "Done."},
		realagent.Fixture{Prompt: "Other.", Command: "touch other", Answer: "Done."},
		realagent.Fixture{Answer: "A title"})
	_, env := realagent.OpenCode(t, model.URL)
	realagent.WriteHomeFile(t, env, ".config/opencode/opencode.jsonc", `{"permission": {"bash": {"*": "allow", "touch global": "deny"}}}`)
	a := install(t, "opencode", "opencode-linux-x64/bin/opencode", "preset: opencode", env)
	say := conversation(t, a, t.TempDir())
	if asked := say("Other.", false).Permissions(); len(asked) != 1 {
		t.Errorf("an allowed command: asked %+v", asked)
	}
	expectDenied := func(host *agenttest.Host) {
		t.Helper()
		if ended := agenttest.EventsOf[agent.ToolEnded](host); len(host.Permissions()) != 0 || len(ended) != 1 || !ended[0].Failed {
			t.Errorf("a denied command: asked %+v, ended %+v", host.Permissions(), ended)
		}
	}
	expectDenied(say("Global.", false))

	project := t.TempDir()
	write(t, filepath.Join(project, "opencode.json"), `{"permission": {"bash": {"touch local": "deny"}}}`, 0o600)
	expectDenied(conversation(t, a, project)("Local.", false))
}

// opencode would wait for ever on the first permission request of a sub-agent.
func TestRealOpenCodeIsOfferedNoSubAgents(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t, realagent.Fixture{Answer: "Hello."})
	_, env := realagent.OpenCode(t, model.URL)
	realagent.WriteHomeFile(t, env, ".config/opencode/opencode.jsonc", `{"permission": {"task": "allow", "*": "allow"}}`)
	a := install(t, "opencode", "opencode-linux-x64/bin/opencode", "preset: opencode", env)
	conversation(t, a, t.TempDir())("Hello.", false)
	var offered []string
	for _, request := range model.Requests() {
		offered = append(offered, request.Tools...)
	}
	if !slices.Contains(offered, "bash") || slices.Contains(offered, "task") {
		t.Errorf("the model was offered %v", offered)
	}
}

func TestRealClaudeAsksBeforeReading(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	dir := t.TempDir()
	secret := filepath.Join(dir, ".env")
	write(t, secret, "WALRUS", 0o600)
	model := realagent.Aimock(t, realagent.Fixture{ReadPath: secret, Answer: "Read."})
	_, env := realagent.Claude(t, model.URL)
	asked := conversation(t, realProducts[0].install(t, env), dir)("Read it.", false).Permissions()
	if len(asked) != 1 || asked[0].Effect != agent.Read || !slices.Equal(asked[0].Paths, []string{secret}) || model.Saw("WALRUS") {
		t.Errorf("asked %+v; the model saw the file: %v", asked, model.Saw("WALRUS"))
	}
}

func TestRealClaudeIsLoggedInOnlyWithCredentials(t *testing.T) {
	for _, variable := range []string{"UNUSED", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"} {
		t.Run(variable, func(t *testing.T) {
			if !outside.Isolate(t) {
				return
			}
			_, env := realagent.Claude(t, "http://127.0.0.1:1")
			key := env["ANTHROPIC_API_KEY"]
			delete(env, "ANTHROPIC_API_KEY")
			env[variable] = key
			results := realProducts[0].install(t, env).(agent.Checker).Check(t.Context(), agent.CheckOptions{Dir: t.TempDir()})
			if last := results[len(results)-1]; last.Name != "logged in" || last.OK != (variable != "UNUSED") {
				t.Errorf("got %+v", results)
			}
		})
	}
}

func TestRealClaudeWithoutItsAdapterReadsPromptsAsText(t *testing.T) {
	if !outside.Isolate(t) {
		return
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "secret.txt"), "WALRUS", 0o600)
	model := realagent.Aimock(t, realagent.Fixture{Answer: "From the model."})
	_, env := realagent.Claude(t, model.URL)
	say := conversation(t, install(t, "claude", "@anthropic-ai/claude-agent-sdk-linux-x64/claude", "preset: claude, kind: command", env), dir)
	for _, prompt := range []string{"/context", "See @secret.txt"} {
		if got := say(prompt, false).Text(); got != "From the model." || model.Saw("WALRUS") {
			t.Errorf("%q: the answer is %.200q; the model saw the file: %v", prompt, got, model.Saw("WALRUS"))
		}
	}
}
