package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// waitTimeout limits every wait. Only a failing test comes near this limit.
const waitTimeout = 2 * time.Minute

const token = "the-test-token"

// noHandover is the config under which children end with the server, as they do at a reboot.
const noHandover = "handover: 0s\n"

// A fixture is a temporary workspace with its own home folder, and a PATH on which no agent is installed.
// Agents work in its subfolder "agent", because only namespaces can hide a config inside an agent's folder.
type fixture struct {
	t   testing.TB
	dir string
	env []string
}

// newFixture returns a fixture whose errand.yaml has the keys listen, data and token, followed by config.
func newFixture(t testing.TB, config string) *fixture {
	t.Helper()
	root := t.TempDir()
	f := &fixture{t: t, dir: filepath.Join(root, "work")}
	f.env = []string{"HOME=" + filepath.Join(root, "home"), "PATH=/usr/bin:/bin", "TMPDIR=" + root, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	check(t, os.MkdirAll(filepath.Join(f.dir, "agent"), 0o755))
	f.writeConfig(config)
	t.Cleanup(func() {
		endKeepers(f.dataDir())
		f.awaitNoChildren()
	})
	return f
}

func (f *fixture) dataDir() string { return filepath.Join(f.dir, "../data") }

func (f *fixture) writeConfig(config string) {
	f.write("errand.yaml", "listen: 127.0.0.1:0\ndata: ../data\ntoken: "+token+"\n"+config)
}

func (f *fixture) write(name, content string) {
	f.t.Helper()
	file := filepath.Join(f.dir, name)
	check(f.t, os.MkdirAll(filepath.Dir(file), 0o755))
	// Replace the file atomically, because a server may be reading it.
	check(f.t, os.WriteFile(file+".new", []byte(content), 0o644))
	check(f.t, os.Rename(file+".new", file))
}

// read returns the content of a file in the workspace, or "" if the file does not exist.
func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(content)
}

// A process is a program that a test has started.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr *outputBuffer
	exited         chan struct{}
}

func (f *fixture) start(args ...string) *process {
	return f.startCommand(exec.Command(binary, args...))
}

// startCommand starts cmd in the workspace, and stops it when the test ends.
func (f *fixture) startCommand(cmd *exec.Cmd) *process {
	f.t.Helper()
	p := &process{t: f.t, cmd: cmd, stdout: newOutputBuffer(), stderr: newOutputBuffer(), exited: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = f.dir, f.env, p.stdout, p.stderr
	check(f.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	f.t.Cleanup(func() {
		p.signal(syscall.SIGTERM)
		p.wait()
		if log := p.stderr.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			f.t.Errorf("%v crashed:\n%s", cmd.Args[1:], log)
		} else if f.t.Failed() {
			f.t.Logf("%v:\n%s", cmd.Args[1:], log)
		}
	})
	return p
}

func (p *process) signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// wait waits until the process has exited, and returns its exit code.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(waitTimeout):
		p.signal(syscall.SIGQUIT)
		<-p.exited
		p.t.Fatalf("%v did not end:\n%s", p.cmd.Args[1:], p.stderr)
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) kill() {
	p.signal(os.Kill)
	p.wait()
}

// awaitOutput waits until the process has written text to the given output.
func (p *process) awaitOutput(o *outputBuffer, text string) {
	p.t.Helper()
	for deadline, gone := time.After(waitTimeout), false; ; {
		written, changed := o.snapshot()
		if strings.Contains(written, text) {
			return
		}
		if gone {
			p.t.Fatalf("%v never wrote %q:\n%s%s", p.cmd.Args[1:], text, p.stdout, p.stderr)
		}
		select {
		case <-changed:
		case <-p.exited:
			gone = true
		case <-deadline:
			gone = true
		}
	}
}

// run runs an errand command until it exits, and checks the exit code.
func (f *fixture) run(code int, args ...string) (stdout, stderr string) {
	f.t.Helper()
	p := f.start(args...)
	if got := p.wait(); got != code {
		f.t.Fatalf("errand %v: exit %d, want %d\n%s%s", args, got, code, p.stdout, p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

// runJSON runs a command with --json, and decodes its result.
func runJSON[T any](f *fixture, code int, args ...string) (result T) {
	f.t.Helper()
	stdout, _ := f.run(code, append([]string{"--json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		f.t.Fatalf("errand %v: %v\n%s", args, err, stdout)
	}
	return result
}

// An outputBuffer collects what a process writes. It is safe for concurrent use.
type outputBuffer struct {
	mu      sync.Mutex
	written bytes.Buffer
	changed chan struct{}
}

func newOutputBuffer() *outputBuffer { return &outputBuffer{changed: make(chan struct{})} }

func (o *outputBuffer) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.changed)
	o.changed = make(chan struct{})
	return o.written.Write(p)
}

func (o *outputBuffer) snapshot() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written.String(), o.changed
}

func (o *outputBuffer) String() string {
	written, _ := o.snapshot()
	return written
}
