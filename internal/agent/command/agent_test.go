package command_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/command"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, format := range []string{command.Text, command.JSON} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			agenttest.Run(t, agenttest.Harness{Tools: format != command.Text, New: func(t *testing.T) agent.Agent {
				settings := program(format)
				settings.Output, settings.History = format, true
				return newAgent(t, settings)
			}})
		})
	}
}

func TestStdinGetsExactlyThePrompt(t *testing.T) {
	t.Parallel()
	expect(t, program("args"), agent.Turn{Prompt: " --help\n$(id)\n"}, `[] " --help\n$(id)\n"`)
	if newAgent(t, program("args")).Traits() != (agent.Traits{StartsProcesses: true, HasFiles: true, TakesAudio: true, NeverAsks: true}) {
		t.Error("by default a program has no history, and is not safe to repeat")
	}
	expect(t, program("cat"), agent.Turn{Prompt: "hi", Instructions: "Be brief.\n"}, "<instructions>\nBe brief.\n</instructions>\n\nhi")
	long := strings.Repeat("more than a pipe holds ", 50_000)
	expect(t, program("cat"), agent.Turn{Prompt: long}, long)
	expect(t, program("deaf"), agent.Turn{Prompt: long}, "")
}

func TestFilesGoByPath(t *testing.T) {
	t.Parallel()
	turn := agent.Turn{Prompt: "Look.", Files: []agent.File{{Name: "a\nb.png", Path: "/in/1.png"}}}
	expect(t, program("cat"), turn, "Look.\n\nAttached files:\n- \"a\\nb.png\": /in/1.png")
}

func TestPromptAsArgument(t *testing.T) {
	t.Parallel()
	settings := program("args")
	settings.Prompt = command.AsArgument
	for prompt, want := range map[string]string{
		"a b; $(id) 'c'": `["a b; $(id) 'c'"] ""`,
		"--yolo":         `[" --yolo"] ""`,
		"@options":       `[" @options"] ""`,
		"":               `[""] ""`,
	} {
		expect(t, settings, agent.Turn{Prompt: prompt}, want)
	}
	longest := strings.Repeat("x", command.MaxArgument)
	expect(t, settings, agent.Turn{Prompt: longest}, `["`+longest+`"] ""`)
	for _, prompt := range []string{longest + "x", "a\x00b"} {
		_, err := runTurn(t, settings, agent.Turn{Prompt: prompt})
		agenttest.WantError(t, err, agent.ErrNotStarted, "set prompt: stdin")
	}
}

func TestTheStrongestEffectPicksTheArguments(t *testing.T) {
	t.Parallel()
	settings := program("args")
	settings.Prompt = command.AsArgument
	settings.EffectArgs = command.EffectArgs{None: []string{"none"}, Read: []string{"read"}, Write: []string{"write"}, Full: []string{"full"}}
	for level, effects := range map[string][]agent.Effect{
		"none": {agent.Network}, "read": {agent.Read}, "write": {agent.Read, agent.Write}, "full": {agent.Command, agent.Read},
	} {
		expect(t, settings, agent.Turn{Prompt: "hi", Effects: effects}, `["`+level+`" "hi"] ""`)
	}
}

func TestFailureHasTheCodeAndStderr(t *testing.T) {
	t.Parallel()
	settings := program("fail")
	_, err := runTurn(t, settings, agent.Turn{})
	agenttest.WantError(t, err, nil, "exit status 3", "no credit")

	settings.Output = command.JSON
	_, err = runTurn(t, settings, agent.Turn{Prompt: `{"type":"result","status":"success"}`})
	agenttest.WantError(t, err, nil, "exit status 3", "no credit")
}

func TestOutputCap(t *testing.T) {
	t.Parallel()
	settings := program("cat")
	settings.MaxOutput = 5
	expect(t, settings, agent.Turn{Prompt: "12345"}, "12345")
	_, err := runTurn(t, settings, agent.Turn{Prompt: strings.Repeat("123456", 100_000)})
	agenttest.WantError(t, err, agent.ErrCutOff, "more than 5 bytes", "max_output")
}

func TestIdleTimeoutEndsTheTurn(t *testing.T) {
	t.Parallel()
	settings := program("hang")
	settings.IdleTimeout = 50 * time.Millisecond
	_, err := runTurn(t, settings, agent.Turn{})
	agenttest.WantError(t, err, agent.ErrCutOff, "idle_timeout")
}

func TestCloseEndsATurn(t *testing.T) {
	t.Parallel()
	a, turn := newAgent(t, program(command.Text)), agent.Turn{Prompt: "conformance:hang on", Dir: t.TempDir()}
	closed := make(chan struct{})
	ctx, spoke := context.WithCancel(t.Context())
	context.AfterFunc(ctx, func() { a.Close(); close(closed) })
	host := &agenttest.Host{OnEvent: func(agent.Event) { spoke() }}
	agenttest.WantError(t, host.RunTurn(t.Context(), t, a, turn), agent.ErrCutOff, "closed")
	<-closed
	agenttest.WantError(t, a.Run(t.Context(), turn, new(agenttest.Host)), agent.ErrNotStarted)
}

func TestCheckDoesNotRunTheProgram(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"answer": 0o700, "notes": 0o600} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("would not run"), mode); err != nil {
			t.Fatal(err)
		}
	}
	settings := command.Defaults()
	settings.Env, settings.Install = map[string]string{"PATH": dir}, "get it"
	for name, want := range map[string]string{
		"answer": "", "./answer": "", "./notes": "make the file executable", "absent": "To install it: get it",
	} {
		settings.Command = []string{name}
		found := newAgent(t, settings).Check(t.Context(), agent.CheckOptions{Dir: dir})
		if len(found) != 1 || found[0].OK != (want == "") || !strings.Contains(found[0].Detail, want) {
			t.Errorf("%s: found %+v", name, found)
		}
		if want != "" {
			_, err := runTurn(t, settings, agent.Turn{Dir: dir})
			agenttest.WantError(t, err, agent.ErrNotStarted, want)
		}
	}
}
