package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// startAtTerminal starts a command whose input is a terminal, and returns a writer for typing. The text
// typedAhead is typed before the command starts.
func startAtTerminal(s *fixture, typedAhead string, args ...string) (*process, io.Writer) {
	s.t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		s.t.Skipf("needs a pseudo-terminal: %v", err)
	}
	s.t.Cleanup(func() { keyboard.Close() })
	check(s.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	check(s.t, err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(s.t, err)
	defer terminal.Close()
	fmt.Fprint(keyboard, typedAhead)

	cmd := exec.Command(binary, args...)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return s.startCommand(cmd), keyboard
}

func TestAnswerAtTheTerminal(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "agents: {coder: "+acpEntry("")+"}")
	s.write("draft.yaml", `
steps:
  - {id: gate, approve: Go on, on_error: continue}
  - {id: route, branch: [{case: refused, if: steps.gate.status == "failed"}, {case: approved}]}
  - {id: count, ask: How many, schema: {type: integer}}
  - {id: edit, agent: coder, prompt: `+toJSON(editTwice)+`}
output: "{{ steps.route.output }} {{ steps.count.output }} {{ steps.edit.output }}"`)
	p, keyboard := startAtTerminal(s, "y\n", "run", "draft.yaml") // too early to count
	for _, exchange := range [][2]string{
		{"gate: [y]es or [n]o> ", "perhaps"},
		{"[n]o>   gate: [y]es or [n]o> ", "n"},
		{"takes integer\n  count: your answer> ", "many"},
		{"not string\n  count: your answer> ", "7"},
		{"edit: [y]es, for this [r]un, or [n]o> ", "r"},
	} {
		p.awaitOutput(p.stderr, exchange[0])
		fmt.Fprintln(keyboard, exchange[1])
	}
	wantEqual(t, "exit code", p.wait(), 0)
	wantEqual(t, "stdout", p.stdout.String(), "refused 7 allow_once\n")
	wantContains(t, p.stderr.String(), "permission allowed by question: edit a.txt", "permission allowed by question: edit b.txt")
}

func TestCtrlDAndCtrlCAtAQuestion(t *testing.T) {
	t.Parallel()
	const ctrlC, ctrlD = "\x03", "\x04"
	s := newFixture(t, "")
	s.write("draft.yaml", twoQuestionsFlow)
	p, keyboard := startAtTerminal(s, "", "run", "draft.yaml")
	id := p.awaitRunID()
	p.awaitOutput(p.stderr, "[n]o> ")
	s.run(0, "answer", id+"-1", "allow")
	p.awaitOutput(p.stderr, "your answer> ")
	fmt.Fprint(keyboard, ctrlD)
	p.awaitOutput(p.stderr, "errand answer "+id+"-2 TEXT")
	fmt.Fprint(keyboard, ctrlC)
	wantEqual(t, "exit code", p.wait(), 1)
	wantContains(t, p.stderr.String(), "was cancelled")
}
