package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client/tui/tuitest"
)

func TestQCCaseTerminalMarkdown(t *testing.T) {
	evidence := qcCase(t)
	const rows = 40
	// The streamed answer pauses inside a code block, and inside a table.
	pieces := []string{
		"# Findings\n\nThe build is **mostly fine**, and this sentence is long enough to be wrapped in any of the *three* windows " +
			"that it is shown in, the widest too. 中文也要正确换行。\n\n```go\nfunc sum() int {\n",
		"\treturn 42\n}\n```\n\n| Check | Result |\n|---|---|\n| unit | passed |\n",
		"| lint | 警告 |\n\n1. Fix it.\n2. Ship it.\n\nThe end.",
	}
	const text = "Findings The build is mostly fine, and this sentence is long enough to be wrapped in any of the three windows " +
		"that it is shown in, the widest too. 中文也要正确换行。 go func sum() int { return 42 } Check Result unit passed lint 警告 1. Fix it. 2. Ship it. The end."
	layout, answer := regexp.MustCompile(`[\s─│┼╭╰]`), regexp.MustCompile(`(?ms)^Findings$.*^The end\.$`)

	f, gate := newFixture(t, botConfig(acpEntry(""))), acptest.NewGate(t)
	f.serve()
	for _, width := range []int{40, 80, 120} {
		ask := func(how, prompt string) *console {
			c := openConsole(f, "--conversation", fmt.Sprint("talk-", width, how))
			c.Resize(width, rows)
			check(t, unix.IoctlSetWinsize(int(c.tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width), Row: rows}))
			c.WaitFor("\n" + strings.Repeat("─", width) + "\n")
			c.Paste(prompt)
			c.Type(tuitest.Enter)
			evidence.note("viewports_and_keys.txt", "%d×%d, %s: pasted %q, and pressed Enter", width, rows, how, prompt)
			return c
		}
		capture := func(c *console, when string, texts ...string) string {
			screen := c.WaitFor(texts...)
			evidence.add("screens.txt", fmt.Sprintf("==== %d columns, %s\n%s\n", width, when, screen))
			return screen
		}
		ended := []string{"\nFindings\n", "\nThe end.\n", "!esc stops"}

		c := ask("streamed", fmt.Sprintf("@@say %q %s @@say %q %[2]s @@say %[4]q", pieces[0], gate.Directive(""), pieces[1], pieces[2]))
		turn := gate.Wait()
		capture(c, "inside the code block", "\nFindings\n", "\n│ func sum() int {\n", "esc stops", "!│     return 42")
		turn.Pass()
		turn = gate.Wait()
		capture(c, "inside the table", "\n│     return 42\n", "\nunit  │ passed\n", "esc stops", "!\nThe end.")
		turn.Pass()
		streamed := answer.FindString(capture(c, "at the end", ended...))
		whole := answer.FindString(capture(ask("whole", fmt.Sprintf("@@say %q", strings.Join(pieces, ""))), "in one piece", ended...))

		wantEqual(t, "the streamed answer, against the whole one", streamed, whole)
		wantEqual(t, "the text", layout.ReplaceAllString(streamed, ""), layout.ReplaceAllString(text, ""))
		wantContains(t, streamed, "\nunit  │ passed\nlint  │ 警告\n")
		if first := strings.Split(streamed, "\n")[2]; ansi.StringWidth(first) < width-10 || !strings.Contains(text, first+" ") {
			t.Errorf("at %d columns, this line is not wrapped at its last word: %q", width, first)
		}
	}
}
