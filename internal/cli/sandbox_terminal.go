package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"time"

	"errand/internal/host/proc"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// A program in a sandbox never gets the user's terminal, through which it could type commands. It gets a terminal of
// its own instead: a second errand runs inside the sandbox, and relays between that terminal and its pipes.

// resizeFormat is how the outer errand tells the inner one the terminal's rows and columns, among the typed bytes.
const resizeFormat = "\x1b[8;%d;%dt"

var resizePattern = regexp.MustCompile(`\x1b\[8;\d+;\d+t`)

func hasTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

// withTerminal returns a spec that runs the same program under the inner errand.
func withTerminal(spec proc.Spec) (proc.Spec, error) {
	self, selfErr := os.Executable()
	program, err := proc.Find(spec.Argv[0], spec.Dir, spec.Env)
	if err = errors.Join(selfErr, err); err != nil {
		return spec, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	spec.Argv = append([]string{self, "sandbox", "--host-terminal", "--", program}, spec.Argv[1:]...)
	spec.Env["TERM"], spec.Env["COLORTERM"] = os.Getenv("TERM"), os.Getenv("COLORTERM")
	spec.Sandbox = spec.Sandbox.WithProgram([]string{program})
	return spec, nil
}

// shareTerminal makes the user's terminal pass every key on, and reports its size to the inner errand.
func shareTerminal(ctx context.Context, to io.Writer) (restore func(), err error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	var last string
	report := func() {
		columns, rows, _ := term.GetSize(int(os.Stdout.Fd())) // zero means unknown to the program too
		if size := fmt.Sprintf(resizeFormat, rows, columns); size != last {
			last = size
			fmt.Fprint(to, size)
		}
	}
	report()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			report()
		}
	}()
	return func() { stop(); _ = term.Restore(int(os.Stdin.Fd()), before) }, nil
}

// hostTerminal is the inner errand. It runs a program in a new terminal, and returns its exit code.
func hostTerminal(argv []string) error {
	var size pty.Winsize
	if _, err := fmt.Fscanf(os.Stdin, resizeFormat, &size.Rows, &size.Cols); err != nil {
		return fmt.Errorf("read the terminal's size: %w", err)
	}
	program := exec.Command(argv[0], argv[1:]...)
	terminal, err := pty.StartWithSize(program, &size)
	if err != nil {
		return fmt.Errorf("start %s in a terminal of its own: %w", argv[0], err)
	}
	defer terminal.Close()
	go func() { _, _ = io.Copy(resizer{terminal}, os.Stdin) }() // a program need not read its input
	copied := make(chan struct{})
	go func() { _, _ = io.Copy(os.Stdout, terminal); close(copied) }() // it ends with an error when the terminal closes
	err = program.Wait()
	select {
	case <-copied:
	case <-time.After(time.Second): // a program in the background still has the terminal
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return exitCodeError(max(exit.ExitCode(), 1))
	}
	return nil
}

// A resizer writes typed bytes to a terminal, and applies the sizes among them.
type resizer struct{ terminal *os.File }

func (r resizer) Write(typed []byte) (int, error) {
	_, err := r.terminal.Write(resizePattern.ReplaceAllFunc(typed, func(report []byte) []byte {
		var size pty.Winsize
		if _, err := fmt.Sscanf(string(report), resizeFormat, &size.Rows, &size.Cols); err == nil {
			_ = pty.Setsize(r.terminal, &size) // the program works at the old size too
		}
		return nil
	}))
	return len(typed), err
}
