//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// shell runs a script in the workspace, and returns what it printed.
func (s *site) shell(script string) string {
	s.t.Helper()
	p := s.launch(exec.Command("sh", "-ec", script))
	if p.wait() != 0 {
		s.t.Fatalf("%s: %s", script, p.stderr)
	}
	return p.stdout.String()
}

// latch makes a named pipe in the workspace, at which a script waits with `read _ < NAME`.
// The function that it returns waits until a script has got there, and holds it until the test ends.
func (s *site) latch(name string) (reached func()) {
	pipe := filepath.Join(s.dir, name)
	check(s.t, syscall.Mkfifo(pipe, 0o600))
	return func() {
		s.t.Helper()
		opened := make(chan *os.File, 1)
		go func() {
			file, _ := os.OpenFile(pipe, os.O_WRONLY, 0)
			opened <- file
		}()
		select {
		case file := <-opened:
			s.t.Cleanup(func() { file.Close() })
		case <-time.After(patience):
			s.t.Fatalf("no script came to %s", name)
		}
	}
}

// pidIn returns the process id that a script has written to a file.
func (s *site) pidIn(file string) int {
	s.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(s.read(file)))
	check(s.t, err)
	return pid
}
