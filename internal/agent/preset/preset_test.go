package preset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent/acp"
	"errand/internal/agent/command"
	"errand/internal/agent/preset"
	"errand/internal/config"
)

func kinds() config.Kinds {
	return config.Kinds{
		Agents: map[string]func() any{
			"acp":     func() any { return acp.Defaults() },
			"command": func() any { return command.Defaults() },
			"hermes":  func() any { return new(struct{}) },
		},
		Presets:  preset.All(),
		Discover: preset.Discover,
	}
}

// emptyEnvironment gives the test an empty working folder and an empty PATH, and unsets the variables that
// presets pass on. It returns the folder on PATH.
func emptyEnvironment(t *testing.T) (bin string) {
	for _, p := range preset.All() {
		for _, name := range p.Variables {
			t.Setenv(name, "")
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	bin = t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Chdir(t.TempDir())
	return bin
}

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	write(t, "errand.yaml", text, 0o600)
	c, err := config.Load("", kinds())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryPresetIsACompleteEntry(t *testing.T) {
	emptyEnvironment(t)
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "qwen", "hermes"} {
		a := load(t, "agents: {a: {preset: "+name+"}}").Agents["a"]
		if settings, ok := a.Settings.(*acp.Settings); a.Preset != name || ok == (a.Kind == "hermes") || ok && settings.Install == "" {
			t.Errorf("%s: got %+v with %+v", name, a, a.Settings)
		}
	}
}

func TestKeysOverrideThePreset(t *testing.T) {
	emptyEnvironment(t)
	c := load(t, `
agents:
  a:
    preset: OpenCode
    command: [/opt/opencode, acp]
    effects: [write]
    env: {OPENCODE_PERMISSION: "{}", MINE: x}
  b: {preset: opencode, command: , env: }
`)
	a, b := c.Agents["a"].Settings.(*acp.Settings), c.Agents["b"].Settings.(*acp.Settings)
	if a.Command[0] != "/opt/opencode" || c.Agents["a"].Effects[0] != "write" || a.Env["OPENCODE_PERMISSION"] != "{}" || a.Env["MINE"] != "x" {
		t.Errorf("a is %+v", a)
	}
	if b.Command[0] != "opencode" || len(b.Env) != 1 || b.Product != "opencode" {
		t.Errorf("b is %+v", b)
	}
	if password := a.Env["OPENCODE_SERVER_PASSWORD"]; len(password) < 20 || !slices.Contains(c.Secrets, password) {
		t.Errorf("the password %q is weak or not masked", password)
	}
}

func TestAnAgentsOwnKeysArePassedOnAndMasked(t *testing.T) {
	emptyEnvironment(t)
	const fromShell, fromFile = "sk-${NOT}-$${expanded}", "from-the-file"
	t.Setenv("ANTHROPIC_API_KEY", fromShell)
	t.Setenv("GEMINI_API_KEY", "another-vendors")
	write(t, ".env", "not a line of ours\nCLAUDE_CODE_OAUTH_TOKEN="+fromFile, 0o600)
	c := load(t, "agents: {a: {preset: claude}}")
	env := c.Agents["a"].Settings.(*acp.Settings).Env
	if len(env) != 2 || env["ANTHROPIC_API_KEY"] != fromShell || env["CLAUDE_CODE_OAUTH_TOKEN"] != fromFile {
		t.Errorf("got %q", env)
	}
	if !slices.Equal(c.Secrets, []string{fromFile, fromShell}) {
		t.Errorf("masked are %q", c.Secrets)
	}
}

func TestConfigErrors(t *testing.T) {
	emptyEnvironment(t)
	for entry, want := range map[string]string{
		"{preset: opencod, process: shared}": `2:15: unknown preset "opencod"; did you mean "opencode"?`,
		"{preset: [codex]}":                  `2:15: preset needs a single value, not a list`,
		"{preset: qwen, kind: command}":      `2:27: unknown kind for preset qwen: "command"; choose from acp`,
		"{preset: qwen, command_: [qwen]}":   `2:21: unknown key "command_" in agent "a"; did you mean "command"?`,
		"{preset: codex, env: [a]}":          `2:27: env needs keys with values, not a list`,
	} {
		write(t, "errand.yaml", "agents:\n  a: "+entry, 0o600)
		if _, err := config.Load("", kinds()); err == nil || err.Error() != "errand.yaml:"+want {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

func TestDiscovery(t *testing.T) {
	bin := emptyEnvironment(t)
	for _, name := range []string{"claude", "codex", "codex-acp", "opencode", "hermes"} {
		write(t, filepath.Join(bin, name), "#!/bin/sh\n: >"+bin+"/ran\n", 0o700)
	}
	write(t, filepath.Join(bin, "gemini"), "not executable", 0o600)
	write(t, "qwen", "in a relative folder", 0o700)
	t.Setenv("PATH", "."+string(filepath.ListSeparator)+bin)
	write(t, ".env", "OPENAI_API_KEY=another-projects", 0o600)

	found := preset.Find()
	if len(found) != 4 || !strings.Contains(found[0].Advice, "npm install -g @agentclientprotocol/claude-agent-acp") ||
		found[1].Title != "Codex" || found[1].Program != filepath.Join(bin, "codex-acp") || found[1].Advice != "" || found[1].Kind != "acp" {
		t.Errorf("found %+v", found)
	}
	offered, err := config.Load("", kinds())
	if err != nil {
		t.Fatal(err)
	}
	if offered.File != "" || slices.Contains(offered.Secrets, "another-projects") {
		t.Errorf("with no file, it read %q and the secrets %q", offered.File, offered.Secrets)
	}
	for _, c := range []*config.Config{offered, load(t, preset.YAML(found, ""))} {
		var got []string
		for name, a := range c.Agents {
			got = append(got, name+":"+a.Kind)
		}
		slices.Sort(got)
		if strings.Join(got, " ") != "claude:command codex:acp echo:echo hermes:hermes opencode:acp" {
			t.Errorf("got %q", got)
		}
	}
	for _, text := range []string{"", preset.YAML(nil, "")} {
		if agents := load(t, text).Agents; len(agents) != 1 {
			t.Errorf("the file %q has the agents %v", text, agents)
		}
	}
	if _, err := os.Stat(filepath.Join(bin, "ran")); err == nil {
		t.Error("a program was run")
	}
}
