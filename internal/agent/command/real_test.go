package command_test

import (
	"os"
	"path/filepath"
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
	settings.Command, settings.Env = realagent.OpenCode(t, model)
	settings.Command[1], settings.Prompt = "run", command.AsArgument
	expect(t, settings, agent.Turn{Prompt: "--version", Dir: dir}, "Hello from the model.")

	settings.Command, settings.Prompt = append(settings.Command, "--format", "json"), command.OnStdin
	settings.Output = command.JSON
	_, err := runTurn(t, settings, agent.Turn{Prompt: "Run it.", Dir: dir})
	agenttest.WantError(t, err, nil, `needed permission for "bash"`)

	delete(settings.Env, "OPENCODE_PERMISSION")
	driveRealAgent(t, settings, dir)
}

func TestRealGemini(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	dir, model := scriptedModel(t)
	settings := command.Defaults()
	settings.Command, settings.Env = realagent.Gemini(t, model)
	settings.Command[1], settings.Output = "--output-format=stream-json", command.JSON
	settings.EffectArgs.Full = []string{"--approval-mode", "yolo"}
	driveRealAgent(t, settings, dir)
}

func scriptedModel(t *testing.T) (dir, url string) {
	return t.TempDir(), realagent.Aimock(t,
		realagent.Fixture{Prompt: "Run it.", Command: "touch made.txt", Answer: "Ran."},
		realagent.Fixture{Prompt: "Fail.", Status: 400, Answer: "out of credit"},
		realagent.Fixture{Prompt: "WALRUS", Answer: "The file was read."},
		realagent.Fixture{Answer: "Hello from the model."},
	).URL
}

func driveRealAgent(t *testing.T, settings *command.Settings, dir string) {
	host := expect(t, settings, agent.Turn{Prompt: "Run it.", Dir: dir, Effects: []agent.Effect{agent.Command}}, "Ran.")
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
