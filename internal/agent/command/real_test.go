package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/command"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func TestRealOpenCode(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	dir, model := scriptedModel(t)
	settings := command.Defaults()
	settings.Command, settings.Env = realagent.OpenCode(t, model.URL)
	settings.Command[1], settings.Prompt = "run", command.AsArgument
	expect(t, settings, agent.Turn{Prompt: "--version", Dir: dir}, "Hello from the model.")

	settings.Command, settings.Prompt = append(settings.Command, "--format", "json"), command.OnStdin
	settings.Output = command.JSON
	_, err := runTurn(t, settings, agent.Turn{Prompt: "Run it.", Dir: dir})
	agenttest.WantError(t, err, nil, `needed permission for "bash"`)

	delete(settings.Env, "OPENCODE_PERMISSION")
	driveRealAgent(t, settings, dir, model, true)
}

func TestRealGemini(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	dir, model := scriptedModel(t)
	settings := command.Defaults()
	settings.Command, settings.Env = realagent.Gemini(t, model.URL)
	settings.Command[1], settings.Output = "--output-format=stream-json", command.JSON
	settings.EffectArgs.Full = []string{"--approval-mode", "yolo"}
	driveRealAgent(t, settings, dir, model, false)
}

func scriptedModel(t *testing.T) (dir string, model *realagent.Meter) {
	return t.TempDir(), realagent.Aimock(t,
		realagent.Fixture{Prompt: "Run it.", Command: "touch made.txt", Answer: "Ran."},
		realagent.Fixture{Prompt: "Fail.", Status: 400, Answer: "out of credit"},
		realagent.Fixture{Prompt: "WALRUS", Answer: "The file was read."},
		realagent.Fixture{Answer: "Hello from the model."},
	).Meter()
}

func driveRealAgent(t *testing.T, settings *command.Settings, dir string, model *realagent.Meter, hasCost bool) {
	model.Take()
	host := expect(t, settings, agent.Turn{Prompt: "Run it.", Dir: dir, Effects: []agent.Effect{agent.Command}}, "Ran.")
	wantUsage(t, host, model, hasCost)
	if ended := agenttest.EventsOf[agent.ToolEnded](host); len(ended) != 1 || ended[0].Failed {
		t.Errorf("tools %+v", ended)
	}
	if _, err := os.Stat(filepath.Join(dir, "made.txt")); err != nil {
		t.Error(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "secret.txt"), []byte("WALRUS"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, settings, agent.Turn{Prompt: "/init x@secret.txt", Dir: dir}, "Hello from the model.")
	_, err := runTurn(t, settings, agent.Turn{Prompt: "Fail.", Dir: dir})
	agenttest.WantError(t, err, nil, "out of credit")
}

func TestRealAgentsCountWhatTheModelReported(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		recipe  func(testing.TB, string) ([]string, map[string]string)
		command string
		events  int
	}{
		"claude": {realagent.Claude, "@anthropic-ai/claude-agent-sdk-linux-x64/claude -p --output-format stream-json --verbose --allowedTools Bash", 3},
		"codex":  {realagent.Codex, ".bin/codex exec --skip-git-repo-check --json", 1},
		"qwen":   {realagent.Qwen, ".bin/qwen -o stream-json --approval-mode yolo", 2},
	} {
		t.Run(name, func(t *testing.T) {
			if !outside.Isolate(t) {
				return
			}
			model := realagent.Aimock(t, realagent.Fixture{Command: "true", InOwnSandbox: true, Reasoning: "Let me see.", Answer: "Ran."}).Meter()
			settings := command.Defaults()
			_, settings.Env = test.recipe(t, model.URL)
			settings.Command, settings.Output = strings.Fields(test.command), name
			settings.Command[0] = filepath.Join(outside.NodeModules(t), settings.Command[0])
			host := expect(t, settings, agent.Turn{Prompt: "Run it.", Dir: t.TempDir()}, "Ran.")
			wantUsage(t, host, model, name == "claude")
			if events := agenttest.EventsOf[agent.Usage](host); len(events) != test.events {
				t.Errorf("got %+v, want %d events", events, test.events)
			}
		})
	}
}

func wantUsage(t *testing.T, host *agenttest.Host, model *realagent.Meter, hasCost bool) {
	t.Helper()
	got, want := host.Usage(), model.Take()
	if got.InputTokens != want.InputTokens || got.OutputTokens != want.OutputTokens || want.InputTokens == 0 || (got.CostUSD > 0) != hasCost {
		t.Errorf("counted %+v, but the model reported %+v", got, want)
	}
}
