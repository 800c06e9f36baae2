package e2e

import (
	"fmt"
	"testing"
)

func TestAChangeIsConfirmedAtTheTerminal(t *testing.T) {
	t.Parallel()
	f, _ := newScriptedFixture(t, removeApprovalAnswer)
	f.write("flows/release.yaml", releaseFlow)
	for _, typed := range []string{"n", "y"} {
		p, keyboard := startAtTerminal(f, "y\n", "flow", "revise", "release", "Push") // Input that is typed before the question is ignored.
		p.awaitOutput(p.stderr, "Apply this change?")
		fmt.Fprintln(keyboard, typed)
		wantEqual(t, "the exit code", p.wait(), 0)
		wantEqual(t, "whether the file is changed after "+typed, f.read("flows/release.yaml") != releaseFlow, typed == "y")
	}
}
