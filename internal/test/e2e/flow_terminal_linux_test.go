package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"testing"
)

// startAtTerminal starts a command whose input is a terminal, and returns a writer for typing. The text
// typedAhead is typed before the command starts.
func startAtTerminal(f *fixture, typedAhead string, args ...string) (*process, io.Writer) {
	f.t.Helper()
	keyboard, terminal := openPTY(f.t)
	defer terminal.Close()
	fmt.Fprint(keyboard, typedAhead)

	cmd := exec.Command(binary, args...)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return f.startCommand(cmd), keyboard
}

func TestAnswerAtTheTerminal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents: {coder: "+acpEntry("")+"}")
	f.write("draft.yaml", `
steps:
  - {id: gate, approve: Go on, on_error: continue}
  - {id: route, branch: [{case: refused, if: steps.gate.status == "failed"}, {case: approved}]}
  - {id: count, ask: How many, schema: {type: integer}}
  - {id: size, ask: Which size, schema: {enum: [small, large]}}
  - {id: edit, agent: coder, prompt: `+toJSON(editTwice)+`}
output: "{{ steps.route.output }} {{ steps.count.output }} {{ steps.edit.output }}"`)
	p, keyboard := startAtTerminal(f, "y\n", "run", "draft.yaml") // Input that is typed before the question is ignored.
	for _, exchange := range [][2]string{
		{"gate: [y]es or [n]o> ", "perhaps"},
		{"[n]o>   gate: [y]es or [n]o> ", "n"},
		{"takes integer\n  count: your answer> ", "many"},
		{"not string\n  count: your answer> ", "7"},
		{"1. small\n    2. large\n  size: a number, or your answer> ", "2"},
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
	f := newFixture(t, "")
	f.write("draft.yaml", twoQuestionsFlow)
	p, keyboard := startAtTerminal(f, "", "run", "draft.yaml")
	id := p.awaitRunID()
	p.awaitOutput(p.stderr, "[n]o> ")
	f.run(0, "answer", id+"-1", "allow")
	p.awaitOutput(p.stderr, "your answer> ")
	fmt.Fprint(keyboard, ctrlD)
	p.awaitOutput(p.stderr, "errand answer "+id+"-2 TEXT")
	fmt.Fprint(keyboard, ctrlC)
	wantEqual(t, "exit code", p.wait(), 1)
	wantContains(t, p.stderr.String(), "was cancelled")
}
