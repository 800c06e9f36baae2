package acp_test

import (
	"testing"

	"errand/internal/agent/agenttest"
)

func TestRunningCostIsCountedOnce(t *testing.T) {
	t.Parallel()
	settings := fakeSettings()
	c := newChat(t, newAgent(t, settings), "a")
	expect := func(prompt string, want float64) {
		t.Helper()
		host := new(agenttest.Host)
		_ = c.run(t.Context(), host, prompt) // A turn that fails counts too.
		if got := host.Usage().CostUSD; got != want {
			t.Errorf("%s: got %v, want %v", prompt, got, want)
		}
	}
	expect("@@cost 25 USD @@cost 25 USD @@cost 50 USD", 0.5)
	expect("@@cost 75 USD @@error failed", 0.25)
	expect("@@cost 900 JPY", 0)
	expect("@@cost 0 USD @@cost 100 USD", 1)

	// The first total of a restored session includes its earlier turns.
	c.agent.Close()
	c.agent, c.MustRestore = newAgent(t, settings), true
	expect("@@cost 125 USD @@cost 150 USD", 0.25)
}
