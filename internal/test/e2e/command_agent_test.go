package e2e

import "testing"

func TestAnAgentThatNeverAsksDoesNotRunWithCommandPatterns(t *testing.T) {
	t.Parallel()
	s := newSite(t, `agents: {plain: {kind: command, command: [cat], effects: [command], commands: {deny: ["rm *"]}}}`)
	_, stderr := s.errand(1, "ask", "--agent", "plain", "Hello.")
	contains(t, stderr, "its commands patterns cannot hold")
}
