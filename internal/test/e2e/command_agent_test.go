package e2e

import "testing"

func TestAnAgentThatNeverAsksDoesNotRunWithCommandPatterns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `agents: {plain: {kind: command, dir: agent, command: [cat], effects: [command], commands: {deny: ["rm *"]}}}`)
	_, stderr := f.run(1, "ask", "--agent", "plain", "Hello.")
	wantContains(t, stderr, "its commands patterns cannot hold")
}
