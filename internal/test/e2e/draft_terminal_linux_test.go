package e2e

import (
	"fmt"
	"testing"
)

func TestAChangeIsConfirmedAtTheTerminal(t *testing.T) {
	t.Parallel()
	s, _ := newScriptedFixture(t, removeApprovalAnswer)
	s.write("flows/release.yaml", releaseFlow)
	for _, typed := range []string{"n", "y"} {
		p, keyboard := startAtTerminal(s, "y\n", "flow", "revise", "release", "Push") // too early to count
		p.awaitOutput(p.stderr, "Apply this change?")
		fmt.Fprintln(keyboard, typed)
		wantEqual(t, "the exit code", p.wait(), 0)
		wantEqual(t, "whether the file is changed after "+typed, s.read("flows/release.yaml") != releaseFlow, typed == "y")
	}
}
