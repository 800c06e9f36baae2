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

// patience bounds every wait. Only a failing test comes near it.
const patience = 2 * time.Minute

const token = "the-test-token"

// A site is a workspace with a home of its own, and a PATH on which no agent is installed.
type site struct {
	t   testing.TB
	dir string
	env []string
}

// newSite writes config below the keys listen, data and token.
func newSite(t testing.TB, config string) *site {
	t.Helper()
	root := t.TempDir()
	s := &site{t: t, dir: filepath.Join(root, "work")}
	s.env = []string{"HOME=" + filepath.Join(root, "home"), "PATH=/usr/bin:/bin", "TMPDIR=" + root, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	s.configure(config)
	return s
}

func (s *site) configure(config string) {
	s.write("errand.yaml", "listen: 127.0.0.1:0\ndata: ../data\ntoken: "+token+"\n"+config)
}

func (s *site) write(name, content string) {
	s.t.Helper()
	file := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(file), 0o755))
	// Replaced whole, since a server may be reading it.
	check(s.t, os.WriteFile(file+".new", []byte(content), 0o644))
	check(s.t, os.Rename(file+".new", file))
}

// read returns a file of the workspace, which is empty if it is not there.
func (s *site) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

// A process is the binary, started with some arguments.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr *output
	exited         chan struct{}
}

func (s *site) start(args ...string) *process { return s.launch(exec.Command(binary, args...)) }

// launch starts cmd in the site, and stops it when the test ends.
func (s *site) launch(cmd *exec.Cmd) *process {
	s.t.Helper()
	p := &process{t: s.t, cmd: cmd, stdout: newOutput(), stderr: newOutput(), exited: make(chan struct{})}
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

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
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

// await returns when the process has written text to one of its outputs.
func (p *process) await(o *output, text string) {
	p.t.Helper()
	for deadline, gone := time.After(patience), false; ; {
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

// errand runs a command to its end, and expects an exit code.
func (s *site) errand(code int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	p := s.start(args...)
	if got := p.wait(); got != code {
		s.t.Fatalf("errand %v: exit %d, want %d\n%s%s", args, got, code, p.stdout, p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

// jsonOf runs a command with --json, and decodes its result.
func jsonOf[T any](s *site, code int, args ...string) (result T) {
	s.t.Helper()
	stdout, _ := s.errand(code, append([]string{"--json"}, args...)...)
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

func (s *site) serve() *server {
	s.t.Helper()
	return s.served(s.start("serve", "--json"))
}

func (s *site) served(p *process) *server {
	s.t.Helper()
	p.await(p.stdout, "}\n")
	var banner struct{ URL string }
	check(s.t, json.Unmarshal([]byte(p.stdout.String()), &banner))
	api := client.New(banner.URL, token)
	s.t.Cleanup(api.Close)
	return &server{p, banner.URL, api}
}

// event waits for a run's first event of a type, in the given step unless that is empty.
func (s *server) event(id string, kind trace.Type, step string) trace.Event {
	s.t.Helper()
	return s.awaitEvent(id, string(kind)+" "+step, func(e trace.Event) bool { return e.Type == kind && (step == "" || e.Step == step) })
}

// awaitEvent shows matches each event of a run, in order, and returns the first that it takes.
func (s *server) awaitEvent(id, what string, matches func(trace.Event) bool) trace.Event {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for e, err := range s.api.Follow(ctx, id, 0) {
		check(s.t, err)
		if matches(e) {
			return e
		}
	}
	s.t.Fatalf("run %s settled with no %s: %+v", id, what, s.settled(id))
	return trace.Event{}
}

// settled waits until a run has ended or is interrupted.
func (s *server) settled(id string) client.Run {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	_, err := client.Collect(s.api.Follow(ctx, id, 0))
	check(s.t, err)
	r, err := s.api.Run(ctx, id)
	check(s.t, err)
	return r
}

// An output collects what a process writes.
type output struct {
	mu      sync.Mutex
	written bytes.Buffer
	changed chan struct{}
}

func newOutput() *output { return &output{changed: make(chan struct{})} }

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.changed)
	o.changed = make(chan struct{})
	return o.written.Write(p)
}

func (o *output) snapshot() (string, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written.String(), o.changed
}

func (o *output) String() string {
	written, _ := o.snapshot()
	return written
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contains fails the test unless text has each of the parts.
func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// inline writes a value as JSON, which is also YAML.
func inline(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
