package config_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"errand/internal/config"
)

type mode string

type programSettings struct {
	Mode    mode           `yaml:"mode" oneof:"shared private"`
	Command config.Command `yaml:"command,required"`
	Env     config.Env     `yaml:"env"`
	Idle    time.Duration  `yaml:"idle"`
	Args    []string       `yaml:"args" items:"arguments"`
}

type botSettings struct {
	Token config.Secret `yaml:"token,required"`
	URL   string        `yaml:"url"`
	Pace  struct {
		Burst int `yaml:"burst"`
	} `yaml:"pace"`
}

func (b *botSettings) Check(report func(key, problem string)) {
	if problem := config.CheckURL(b.URL, "https"); problem != "" {
		report("url", problem)
	}
	if token := string(b.Token); !strings.Contains(token, ":") {
		report("token", fmt.Sprintf("%q has no colon", token))
	}
	if b.Pace.Burst < 0 {
		report("pace.burst", "must not be negative")
	}
	if b.Token == "1:needs-url" {
		report("url", "is needed with this token")
	}
}

var kinds = config.Kinds{
	Agents: map[string]func() any{
		"echo":    func() any { return &struct{}{} },
		"program": func() any { return &programSettings{Idle: time.Minute} },
	},
	Channels: map[string]func() any{"bot": func() any { return &botSettings{URL: "https://bot.test"} }},
}

func writeFile(t *testing.T, file, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text, dotEnv string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "errand.yaml"), text)
	writeFile(t, filepath.Join(dir, ".env"), dotEnv)
	return config.Load(filepath.Join(dir, "errand.yaml"), kinds)
}

func mustLoad(t *testing.T, text, dotEnv string) *config.Config {
	t.Helper()
	c, err := load(t, text, dotEnv)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "# nothing\n", "agents:\nchannels: {}\nlisten:\ntoken:\n"} {
		c := mustLoad(t, text, "not a line that is ever read")
		equal(t, fmt.Sprint(c.Listen, " ", c.Language, " ", c.MaxProcesses), "127.0.0.1:8700 en 32")
		equal(t, c.Agents, map[string]*config.Agent{"echo": {
			Kind: "echo", Dir: c.Workspace, Effects: []string{"read"}, MaxTurns: 8, Timeout: 30 * time.Minute, PermissionTimeout: 15 * time.Minute,
			Enabled: true, OnInterrupt: "recover", Settings: &struct{}{},
		}})
	}
}

func TestLoadAcceptsCommonSpellings(t *testing.T) {
	t.Parallel()
	c := mustLoad(t, `
x-base: &base {kind: Program, max_turns: 010}
listen: 9000
data: state
agents:
  编码:
    <<: *base
    command: ./bin/run --name 'two words' "a\"b"
    dir: "chats/{{conversation}}"
    effects: WRITE
    mode: Private
    commands: {deny: sudo *}
    timeout: 1h30m
    repeatable: No
    on_interrupt: Stop
  spare: {<<: *base, command: [x, 007, ~], effects: [], enabled: off, dir: "~/work"}
channels:
  a: {kind: bot, token: 1:one, allow: [12345, 007, -100123, +8613800000000, 1e3], pace: {burst: 3}}
  b: {kind: bot, token: " 2:two ", allow: "*", agent: echo, placeholder: "", send_rate: Unlimited, on_unknown: hold}
language: ZH
`, "")
	equal(t, c.Listen, "127.0.0.1:9000")
	equal(t, c.Data, filepath.Join(c.Workspace, "state"))
	equal(t, *c.Agents["编码"], config.Agent{
		Kind: "program", Dir: filepath.Join(c.Workspace, "chats", config.ConversationPlaceholder), HasDir: true,
		Effects: []string{"write"}, Commands: config.CommandRules{Deny: []string{"sudo *"}}, MaxTurns: 10,
		Timeout: 90 * time.Minute, PermissionTimeout: 15 * time.Minute, Enabled: true, Repeatable: new(false), OnInterrupt: "stop",
		Settings: &programSettings{
			Command: config.Command{filepath.Join(c.Workspace, "bin", "run"), "--name", "two words", `a"b`},
			Idle:    time.Minute, Mode: "private",
		},
	})
	home, _ := os.UserHomeDir()
	spare := c.Agents["spare"]
	equal(t, spare.Dir, filepath.Join(home, "work"))
	equal(t, spare.Effects, []string{})
	equal(t, spare.Settings.(*programSettings).Command, config.Command{"x", "007", "~"})
	a := c.Channels["a"]
	equal(t, a.Allow, []string{"12345", "007", "-100123", "+8613800000000", "1e3"})
	equal(t, []string{a.Agent, a.Placeholder, a.SendRate, a.OnUnknown}, []string{"编码", "正在处理…", "platform", "repeat"})
	equal(t, a.Settings.(*botSettings).Pace.Burst, 3)
	equal(t, *c.Channels["b"], config.Channel{
		Kind: "bot", Agent: "echo", Allow: []string{"*"}, Pairing: true, Stream: true, Busy: "queue", SendRate: "unlimited", OnUnknown: "hold",
		Settings: &botSettings{Token: "2:two", URL: "https://bot.test"},
	})
}

func TestFileLimit(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int64{"": 10 << 30, "2GiB": 2 << 30, "500 mb": 500e6, "1.5G": 1.5e9, "100B": 100} {
		equal(t, mustLoad(t, "limits:\n  files: "+text, "").Limits.Files, want)
	}
}

func TestAgentCommandsAreStoredWithoutSlash(t *testing.T) {
	t.Parallel()
	c := mustLoad(t, "agents: {a: {kind: echo, agent_commands: [compact, /review, 'git:commit']}}", "")
	equal(t, c.Agents["a"].AgentCommands, []string{"compact", "review", "git:commit"})
}

func TestVariablesAndSecrets(t *testing.T) {
	t.Setenv("T_BOTH", "environment")
	c := mustLoad(t, `
token: ${T_PLAIN}
agents:
  a:
    kind: program
    max_turns: ${T_TURNS}
    command: run ${T_ODD} $${T_BOTH} $HOME --key=${T_API_KEY}
    env: {FROM: "${T_BOTH}", PGPASSWORD: literal, MAX_TOKENS: 100000, KEY_FILE: /etc/key, PROXY: "http://u:p%40ss@proxy.test"}
  off: {kind: program, command: "${T_UNSET}", idle: "${T_UNSET}", enabled: false}
channels:
  c: {kind: bot, token: "1:${T_TURNS}"}
`, "T_BOTH=file\nT_PLAIN=long-enough\nT_TURNS=3\nT_API_KEY=sk-1\nT_ODD=[a, b]: ${T_BOTH} 'c\n")
	settings := c.Agents["a"].Settings.(*programSettings)
	equal(t, settings.Command, config.Command{"run", "[a, b]: ${T_BOTH} 'c", "${T_BOTH}", "$HOME", "--key=sk-1"})
	equal(t, settings.Env["FROM"], "environment")
	equal(t, c.Agents["a"].MaxTurns, 3)
	equal(t, c.Secrets, []string{"1:3", "literal", "long-enough", "p%40ss", "p@ss", "sk-1"})
	equal(t, os.Getenv("T_PLAIN"), "")
}

func TestFileSearchOrder(t *testing.T) {
	home, work := t.TempDir(), t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData", "XDG_STATE_HOME"} {
		t.Setenv(name, home)
	}
	t.Chdir(work)
	userDir, _ := os.UserConfigDir()
	for _, file := range []string{
		"", filepath.Join(userDir, "errand", "errand.yaml"), filepath.Join(work, "errand.yml"), filepath.Join(work, "errand.yaml"),
	} {
		workspace := work
		if file != "" {
			writeFile(t, file, "")
			workspace = filepath.Dir(file)
		}
		c, err := config.Load("", kinds)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, []string{c.File, c.Workspace}, []string{file, workspace})
		equal(t, c.Data[:len(c.Data)-8], filepath.Join(home, "errand", filepath.Base(workspace)+"-"))
	}
	if _, err := config.Load("absent.yaml", kinds); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a named file that is missing: got %v", err)
	}
}

func TestDefaultDataDirResolvesSymlinks(t *testing.T) {
	t.Parallel()
	first, second := mustLoad(t, "", ""), mustLoad(t, "", "")
	if first.Data == second.Data {
		t.Errorf("two workspaces share %s", first.Data)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(first.Workspace, link); err != nil {
		t.Skip(err)
	}
	linked, err := config.Load(filepath.Join(link, "errand.yaml"), kinds)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, linked.Data, first.Data)
}
