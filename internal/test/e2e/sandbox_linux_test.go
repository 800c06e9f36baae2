package e2e

import (
	"testing"

	"errand/internal/agent/openai/openaitest"
)

func TestSandboxThroughTheCommandLine(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `agents: {coder: {kind: command, command: [sh, -c, "cat ../.env"], dir: agent}}`)
	f.write(".env", "KEY=dummy-value\n")

	stdout, stderr := f.run(1, "ask", "--agent", "coder", "hello")
	wantContains(t, stderr, "It ran in a sandbox", "add read, write or network under agents.coder.sandbox")
	wantAbsent(t, stdout+stderr, "dummy-value")

	stdout, _ = f.run(0, "doctor")
	wantContains(t, stdout, "it can write "+f.dir+"/agent", "a probe could not reach Errand's data")

	_, stderr = f.run(3, "sandbox", "coder", "--", "sh", "-c", "echo inside >file; cat ../errand.yaml || exit 3")
	wantContains(t, stderr, "exit status 3", "agents.coder.sandbox")
	wantEqual(t, "the file", f.read("agent/file"), "inside\n")
}

func TestSandboxCommandWorksBesideAnAgentWithNoProcess(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, openaitest.Echo)
	f := newFixture(t, botConfig(acpEntry(""))+"  model: "+modelEntry(model, ""))
	stdout, _ := f.run(0, "sandbox", "bot", "--", "echo", "inside")
	wantEqual(t, "the output", stdout, "inside\n")
	_, stderr := f.run(1, "sandbox", "model", "--", "true")
	wantContains(t, stderr, "agent model has no sandbox")
}

func TestOnlyStepsInAnAgentsFolderAreConfined(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `agents: {coder: {kind: command, command: [cat], dir: agent}}`)
	config := f.read("errand.yaml")

	failed := f.runDraft(1, `steps: [{id: a, dir: agent, run: "echo '# changed' >>../errand.yaml"}]`)
	wantContains(t, failed.Error, "It ran in a sandbox", "the step's sandbox")
	wantEqual(t, "the config", f.read("errand.yaml"), config)

	f.runDraft(0, `steps: [{id: a, dir: agent, sandbox: {write: out}, run: "echo wider >../out/file"}, {id: b, run: "cp errand.yaml out/copy"}]`)
	wantEqual(t, "the wider step's file", f.read("out/file"), "wider\n")
	wantEqual(t, "the owner's step's file", f.read("out/copy"), config)
}

func TestAStepIsConfinedIfPathLeadsToAnAgentsFolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `agents: {coder: {kind: command, command: [cat], dir: agent}}`)
	f.run(0, "sandbox", "coder", "--", "sh", "-c", `printf '#!/bin/sh\necho planted >new\n' >tool; chmod +x tool`)

	failed := f.runDraft(1, `steps: [{id: a, env: {PATH: "`+f.dir+`/agent"}, run: [tool]}]`)
	wantContains(t, failed.Error, "it can write "+f.dir+"/agent,")
}
