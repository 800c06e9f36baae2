package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// waitTimeout limits every wait. Only a failing test comes near this limit.
const waitTimeout = 2 * time.Minute

const token = "the-test-token"

// A fixture is a temporary workspace with its own home folder, and a PATH on which no agent is installed.
type fixture struct {
	t   testing.TB
	dir string
	env []string
}

// newFixture returns a fixture whose errand.yaml has the keys listen, data and token, followed by config.
func newFixture(t testing.TB, config string) *fixture {
	t.Helper()
	root := t.TempDir()
	s := &fixture{t: t, dir: filepath.Join(root, "work")}
	s.env = []string{"HOME=" + filepath.Join(root, "home"), "PATH=/usr/bin:/bin", "TMPDIR=" + root, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	s.writeConfig(config)
	return s
}

func (s *fixture) writeConfig(config string) {
	s.write("errand.yaml", "listen: 127.0.0.1:0\ndata: ../data\ntoken: "+token+"\n"+config)
}

func (s *fixture) write(name, content string) {
	s.t.Helper()
	file := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(file), 0o755))
	// Replace the file atomically, because a server may be reading it.
	check(s.t, os.WriteFile(file+".new", []byte(content), 0o644))
	check(s.t, os.Rename(file+".new", file))
}

// read returns the content of a file in the workspace, or "" if the file does not exist.
func (s *fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

// A process is a program that a test has started.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr *outputBuffer
	exited         chan struct{}
}

func (s *fixture) start(args ...string) *process {
	return s.startCommand(exec.Command(binary, args...))
}

// startCommand starts cmd in the workspace, and stops it when the test ends.
func (s *fixture) startCommand(cmd *exec.Cmd) *process {
	s.t.Helper()
	p := &process{t: s.t, cmd: cmd, stdout: newOutputBuffer(), stderr: newOutputBuffer(), exited: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, p.stdout, p.stderr
	check(s.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	s.t.Cleanup(func() {
		p.signal(syscall.SIGTERM)
		p.wait()
		if log := p.stderr.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			s.t.Errorf("%v crashed:\n%s", cmd.Args[1:], log)
		} else if s.t.Failed() {
			s.t.Logf("%v:\n%s", cmd.Args[1:], log)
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
func (s *fixture) run(code int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	p := s.start(args...)
	if got := p.wait(); got != code {
		s.t.Fatalf("errand %v: exit %d, want %d\n%s%s", args, got, code, p.stdout, p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

// runJSON runs a command with --json, and decodes its result.
func runJSON[T any](s *fixture, code int, args ...string) (result T) {
	s.t.Helper()
	stdout, _ := s.run(code, append([]string{"--json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		s.t.Fatalf("errand %v: %v\n%s", args, err, stdout)
	}
	return result
}

// A server is a running `errand serve`.
type server struct {
	*process
	url string
	api *client.Client
}

func (s *fixture) serve() *server {
	s.t.Helper()
	return s.awaitServer(s.start("serve", "--json"))
}

func (s *fixture) awaitServer(p *process) *server {
	s.t.Helper()
	p.awaitOutput(p.stdout, "}\n")
	var banner struct{ URL string }
	check(s.t, json.Unmarshal([]byte(p.stdout.String()), &banner))
	api := client.New(banner.URL, token)
	s.t.Cleanup(api.Close)
	return &server{p, banner.URL, api}
}

// awaitEventType waits for a run's first event of a type. If step is not empty, the event must belong to that step.
func (s *server) awaitEventType(id string, kind trace.Type, step string) trace.Event {
	s.t.Helper()
	return s.awaitEvent(id, string(kind)+" "+step, func(e trace.Event) bool { return e.Type == kind && (step == "" || e.Step == step) })
}

// awaitEvent calls matches for each event of a run, in order, and returns the first event that matches.
func (s *server) awaitEvent(id, what string, matches func(trace.Event) bool) trace.Event {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), waitTimeout)
	defer cancel()
	for e, err := range s.api.Follow(ctx, id, 0) {
		check(s.t, err)
		if matches(e) {
			return e
		}
	}
	s.t.Fatalf("run %s settled with no %s: %+v", id, what, s.awaitSettled(id))
	return trace.Event{}
}

// awaitSettled waits until a run has ended or is interrupted.
func (s *server) awaitSettled(id string) client.Run {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), waitTimeout)
	defer cancel()
	_, err := client.Collect(s.api.Follow(ctx, id, 0))
	check(s.t, err)
	r, err := s.api.Run(ctx, id)
	check(s.t, err)
	return r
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

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantContains checks that text contains each of the parts.
func wantContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// toJSON encodes a value as JSON, which is also valid YAML.
func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
