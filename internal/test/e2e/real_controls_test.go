//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// realControls says what a real agent offers.
type realControls struct {
	setup agentSetup
	// model is what to type, and sent is how the agent then names it to its server. effort is how it sends "high".
	model, sent, effort string
	mode, laxMode       string
	command             string
	// steers means that the agent takes a message while it runs a command.
	steers bool
}

func qwenWithTwoModels(t testing.TB, url string) ([]string, map[string]string) {
	command, env := realagent.Qwen(t, url)
	realagent.WriteHomeFile(t, env, ".qwen/settings.json",
		fmt.Sprintf(`{"modelProviders": {"openai": [{"id": "scripted", "envKey": "OPENAI_API_KEY", "baseUrl": %[1]q}, {"id": "other", "envKey": "OPENAI_API_KEY", "baseUrl": %[1]q}]}}`, url+"/v1"))
	return command, env
}

func TestRealAgentsCanBeControlled(t *testing.T) {
	t.Parallel()
	for product, c := range map[string]realControls{
		"claude":   {realagent.Claude, "sonnet", `"model":"claude-sonnet`, `"effort":"high"`, "plan", "acceptEdits", "/compact", true},
		"codex":    {realagent.Codex, "gpt-6-sol", `"model":"gpt-6-sol"`, `"effort":"high"`, "read-only", "agent-full-access", "/compact", true},
		"gemini":   {realagent.Gemini, "gemini-2.5-pro", "/gemini-2.5-pro:", "", "plan", "autoEdit", "/memory", false},
		"opencode": {realagent.OpenCode, "local/other", `"model":"other"`, `"reasoning_effort":"high"`, "plan", "", "/review", false},
		"qwen":     {qwenWithTwoModels, "other", `"model":"other"`, `effort":"high"`, "plan", "auto-edit", "/context", true},
	} {
		t.Run(product, func(t *testing.T) {
			t.Parallel()
			outside.NodeModules(t)
			if outside.Isolate(t) {
				controlRealAgent(t, product, c)
			}
		})
	}
}

func controlRealAgent(t *testing.T, product string, c realControls) {
	f := newFixture(t, "")
	url, lastRequest := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Turn left", Answer: "Turned."},
		realagent.Fixture{Prompt: "Which word", Earlier: "PINEAPPLE", Answer: "PINEAPPLE"},
		realagent.Fixture{Prompt: "Wait for it", Command: "touch waiting; until [ -e go ]; do sleep 0.1; done", Answer: "Not steered."},
		realagent.Fixture{Prompt: "Write it", WritePath: filepath.Join(f.dir, "agent/made.txt"), WriteText: "made", Answer: "Written."},
		realagent.Fixture{Answer: "Noted."},
	).Meter().Tap()
	f.writeConfig(botConfig(realEntry(t, c.setup, url, "product: "+product+", dir: agent, effects: [read, command], instructions: Answer in rhyme.")))
	srv := f.serve()
	reply := func(text string, parts ...string) {
		t.Helper()
		wantContains(t, srv.say("a", text).Reply, parts...)
	}
	answer := func(text string) string { t.Helper(); return srv.awaitReply(srv.say("a", text).Run.ID) }
	wantSent := func(prompt string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(lastRequest(prompt), part) {
				t.Errorf("the request for %q lacks %s: %.300s", prompt, part, lastRequest(prompt))
			}
		}
	}

	answer("The word is PINEAPPLE.")
	wantSent("PINEAPPLE", "Answer in rhyme.")
	pollUntil(t, "the agent's commands", func() bool { return strings.Contains(srv.say("a", "/help").Reply, "`"+c.command) })

	id := srv.say("a", "Wait for it.").Run.ID
	pollUntil(t, "the command", func() bool { return f.exists("agent/waiting") })
	reply("/steer Turn left.", "Passed on")
	if product == "qwen" || product == "codex" { // They read the message after the command.
		f.write("agent/go", "")
	}
	wantContains(t, srv.awaitReply(id), "Turned.")
	wantEqual(t, "taken during the turn", !strings.Contains(srv.traceText(id, trace.Note), "prompted again"), c.steers)
	wantSent("Turn left", "PINEAPPLE")

	reply("/model", "Pick one")
	reply("/model "+c.model, "applies from")
	reply("/mode "+c.mode, "applies from")
	if c.effort != "" {
		reply("/effort high", "applies from")
	}
	answer("/new Another topic.")
	wantSent("Another topic", c.sent, c.effort)
	if c.effort == "" {
		reply("/effort high", "no choice of effort")
	}
	wantEqual(t, "the answer to "+c.command+" is blank", strings.TrimSpace(answer(c.command)) == "", false)
	reply("/sessions", "**2**", "**1**")
	reply("/resume 1", "Back in session 1")

	srv = f.killAndRestart(srv)
	wantContains(t, answer("Which word was it?"), "PINEAPPLE")
	wantSent("Which word", c.sent, c.effort, "Answer in rhyme.")
	reply("/status", "Mode: `"+c.mode+"`", "Session 1", "Context: ")

	step := fmt.Sprintf("{id: a, agent: bot, prompt: A step., model: %s, mode: %s", c.model, c.mode)
	if c.effort != "" {
		step += ", effort: high"
	}
	srv.awaitReply(srv.startDraft("steps: [" + step + "}]"))
	wantSent("A step.", c.sent, c.effort, "Answer in rhyme.")

	reply("/model reset")
	reply("/effort reset")
	if c.laxMode != "" {
		reply("/mode "+c.laxMode, "without asking")
	}
	if c.laxMode != "" && product != "codex" { // Codex has no tool that writes a file.
		wantContains(t, answer("Write it."), "Written.")
		wantEqual(t, "the file that needed no permission", f.read("agent/made.txt"), "made")
	}
	reply("/mode reset")
	if product == "codex" { // It lists a model from its own config only while that is in use.
		wantContains(t, srv.awaitSettled(srv.say("a", "The end.").Run.ID).Error, `cannot return to the model "scripted"`)
		return
	}
	answer("The end.")
	wantSent("The end", "PINEAPPLE")
	wantEqual(t, "the chosen model after its reset", strings.Contains(lastRequest("The end"), c.sent), false)
}

func TestRealClaudePlansAndReportsOnABackgroundCommand(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "task-notification", Command: "touch shipped", Answer: "The build passed, and is shipped."},
		realagent.Fixture{Prompt: "Plan it", Calls: map[string]string{"ExitPlanMode": `{"plan": "Build, then ship."}`}, Answer: "Planned."},
		realagent.Fixture{Prompt: "Build it", Answer: "It builds.", Calls: map[string]string{
			"Bash": `{"command": "sh build.sh", "description": "Builds", "run_in_background": true}`,
		}},
		realagent.Fixture{Answer: "Noted."},
	).Meter()
	p := fakeTelegram(t)
	f := newFixture(t, botConfig(claudePreset(t, model.URL, `dir: agent, keep_alive: 1ms, effects: [read, command], commands: {ask: ["touch *"]}`))+p.channelConfig("admins: ["+userAlice+"]"))
	f.write("agent/build.sh", "until [ -e built ]; do sleep 0.1; done")
	srv := f.serveHealthy()
	run := func(n int, allow bool, want string) {
		t.Helper()
		id := srv.awaitRuns(n)[n-1]
		if allow {
			p.Say(userAlice, "/allow "+srv.awaitEventType(id, trace.QuestionAsked, "turn").ID)
		}
		wantContains(t, srv.awaitReply(id), want)
		srv.awaitDelivered(id)
	}

	p.Say(userAlice, "/mode plan")
	p.Say(userAlice, "Plan it.")
	run(1, true, "Planned.")
	p.Say(userAlice, "Build it.")
	run(2, false, "It builds.")
	f.write("agent/built", "")
	run(3, true, "is shipped.")
	wantEqual(t, "the reports", len(bubblesWith(p.Bubbles(userAlice), "The build passed")), 1)
	wantEqual(t, "the command that the report asked for", f.exists("agent/shipped"), true)
	p.Say(userAlice, "/status")
	wantContains(t, bubblesWith(p.awaitText(userAlice, "Session 1"), "Session 1")[0].Text, "Mode: default", "Context: 1k", "Cost: $")
}
