package command

import (
	"slices"
	"testing"

	"errand/internal/agent/agenttest"
)

func TestTextIsTheSameHoweverItIsRead(t *testing.T) {
	t.Parallel()
	for printed, want := range map[string]string{
		"你好🙂\n":      "你好🙂",
		"a\r\nb\r\n": "a\r\nb",
		"a\n\n":      "a\n",
		"a\n🙂":       "a\n🙂",
		"a\r":        "a\r",
		"\n":         "",
		"a\xffb\xe4": "a\uFFFDb\uFFFD",
	} {
		for size := 1; size <= len(printed); size++ {
			host := new(agenttest.Host)
			output := newOutputParser(Text, host, false)
			for piece := range slices.Chunk([]byte(printed), size) {
				_, _ = output.Write(piece)
			}
			output.end()
			if host.Text() != want {
				t.Errorf("%q in pieces of %d: got %q", printed, size, host.Text())
			}
		}
	}
}

func TestArgumentsOnWindows(t *testing.T) {
	t.Parallel()
	if got, err := promptArgument("/quit", `C:\agent.exe`, true); got != " /quit" || err != nil {
		t.Errorf("got %q: %v", got, err)
	}
	if _, err := promptArgument("a & b", `C:\agent.CMD`, true); err == nil {
		t.Error("a batch file was given a prompt as an argument")
	}
}
