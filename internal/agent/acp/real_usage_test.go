package acp_test

import (
	"context"
	"math"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/agenttest"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// A usageCase says how a real agent reports its usage.
type usageCase struct {
	name   string
	recipe func(testing.TB, string) ([]string, map[string]string)
	// compact is a command of the agent that calls the model, or "".
	compact string
	// asItGoes means that a request is counted before the next one is answered.
	asItGoes bool
	// hasTotal means that it reports the running total of a session.
	hasTotal, hasCost bool
}

func TestRealAgentsCountWhatTheModelReported(t *testing.T) {
	t.Parallel()
	for _, test := range []usageCase{
		{name: "claude", recipe: realagent.Claude, compact: "/compact", asItGoes: true, hasTotal: true, hasCost: true},
		{name: "codex", recipe: realagent.Codex, compact: "/compact"},
		{name: "gemini", recipe: realagent.Gemini},
		{name: "opencode", recipe: realagent.OpenCode, compact: "/compact", hasTotal: true, hasCost: true},
		{name: "qwen", recipe: realagent.Qwen, compact: "/compress", asItGoes: true, hasTotal: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			if outside.Isolate(t) {
				test.run(t)
			}
		})
	}
}

func (test usageCase) run(t *testing.T) {
	slow := realagent.Slow("@@slow")
	slow.Command = "true"
	meter := realagent.Aimock(t,
		realagent.Fixture{Prompt: "@@run", Command: "true", Answer: "Ran."},
		realagent.Fixture{Prompt: "@@fail", Command: "true", Status: 400, Answer: "out of credit"},
		slow, realagent.Fixture{Answer: "Hello."},
	).Meter()
	settings := acp.Defaults()
	settings.Command, settings.Env = test.recipe(t, meter.URL)
	c := newChat(t, newAgent(t, settings), "a")
	c.AllowCommand = true

	var costOfRequest float64
	turn := func(prompt string, complete bool) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { return true }}
		counted := false
		host.OnEvent = func(event agent.Event) {
			_, isUsage := event.(agent.Usage)
			counted = counted || isUsage
			if _, isText := event.(agent.Text); isText && prompt == "@@slow" && ctx.Err() == nil {
				if counted != test.asItGoes {
					t.Errorf("usage before the end of the turn: %v", counted)
				}
				cancel()
			}
		}
		if err := c.run(ctx, host, prompt); complete && prompt != test.compact && err != nil {
			t.Fatalf("%s: %v", prompt, err)
		}
		got, want := host.Usage(), meter.Take()
		requests := want.OutputTokens / realagent.MeterOutput
		if test.name == "claude" && prompt == "@@slow" {
			// Its model reports the input before the answer, but it passes that on only sometimes for a request that is cut off.
			want.InputTokens = min(want.InputTokens, max(got.InputTokens, requests*realagent.MeterInput))
			want.OutputTokens = requests * realagent.MeterOutput
		}
		if test.name == "gemini" && !complete { // It then tells only a sum, without the thinking.
			want.InputTokens, want.OutputTokens = want.InputTokens+want.OutputTokens-realagent.MeterThinking, 0
		}
		if got.InputTokens != want.InputTokens || got.OutputTokens != want.OutputTokens || want.InputTokens == 0 {
			t.Errorf("%s: counted %+v, but the model reported %+v", prompt, got, want)
		}
		// Every request has the same counts, and so the same cost.
		cost := got.CostUSD / float64(requests)
		if costOfRequest == 0 {
			costOfRequest = cost
		}
		if (got.CostUSD > 0) != test.hasCost || math.Abs(cost-costOfRequest) > 1e-8 {
			t.Errorf("%s: a request cost %v, and %v in the first turn", prompt, cost, costOfRequest)
		}
	}
	turn("@@run", true)
	if test.compact != "" {
		turn(test.compact, true)
	}
	turn("@@slow", false)
	if test.hasTotal {
		c.agent.Close()
		c.agent, c.MustRestore = newAgent(t, settings), true
		defer c.agent.Close()
		turn("Hello in a new process.", true)
	}
	turn("@@fail", false)
}
