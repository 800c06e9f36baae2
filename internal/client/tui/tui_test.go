package tui

import (
	"os"
	"testing"

	"errand/internal/client/tui/tuitest"
)

func TestReadNeverSplitsACharacter(t *testing.T) {
	input, keyboard, err := os.Pipe()
	check(t, err)
	defer input.Close()
	defer keyboard.Close()
	reader, buffer := &utf8Reader{File: input}, make([]byte, 64)
	for _, c := range [][2]string{{"a\xe4", "a"}, {"\xb8", ""}, {"\xad\xf0\x9f\x8e", "中"}, {"\x89\x1b", "🎉\x1b"}, {"\xff", "\xff"}} {
		_, err := keyboard.WriteString(c[0])
		check(t, err)
		n, err := reader.Read(buffer)
		check(t, err)
		wantEqual(t, "what is read", string(buffer[:n]), c[1])
	}
}

func TestEscLeavesABackgroundFlowRunning(t *testing.T) {
	s := newFixture(t)
	s.publish("name: ship\nsteps:\n  - {id: pause, agent: bot, prompt: '@@hang'}")
	ui := s.openUI(uiOptions{})
	ui.send("/run ship")
	ui.WaitFor("pause")
	flow := s.latestRun()
	ui.Type(tuitest.Esc)
	ui.WaitFor(idle)

	ui.send("@@say Begun @@hang")
	ui.WaitFor("\nBegun\n", "esc stops")
	ui.Type(tuitest.Esc)
	ui.WaitFor("Begun\n\n· Stopped.", idle)
	after, err := s.api.Run(t.Context(), flow.ID)
	check(t, err)
	wantEqual(t, "whether the flow has ended", after.Settled(), false)
}
