package e2e

import "testing"

func TestAnAgentThatNeverAsksDoesNotRunWithCommandPatterns(t *testing.T) {
	t.Parallel()
	s := newFixture(t, `agents: {plain: {kind: command, command: [cat], effects: [command], commands: {deny: ["rm *"]}}}`)
	_, stderr := s.run(1, "ask", "--agent", "plain", "Hello.")
	wantContains(t, stderr, "its commands patterns cannot hold")
}
