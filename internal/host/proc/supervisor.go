// Package proc starts other people's programs, and sees to it that they end.
//
// Each process gets a minimal environment, a process group and a private temporary folder. When it
// ends, so does all that it started; what a crash leaves behind is ended by the next Open. How much
// of a tree can be found depends on the system: see the tree type in each system's file.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"errand/internal/text/redact"
)

// ErrClosed is returned by Start once Close has been called.
var ErrClosed = errors.New("shutting down")

// A Spec says what to start.
type Spec struct {
	// Argv is the program and its arguments. A bare name is looked up in the child's own PATH, and
	// a relative path starts from Dir.
	Argv []string
	Dir  string
	// Env is added to the base environment. A TMPDIR here says where the private one is made.
	Env map[string]string
	// Stderr, if set, is given all of the standard error. It must not block.
	Stderr io.Writer
	// Uncapped starts the process at once, and leaves it out of the count of live processes. It is
	// for a short command, or one that has a cap of its own.
	Uncapped bool
	// SidePipes joins Stdin and Stdout to two extra files of the child's. Its standard input is then
	// empty, and its standard output goes with its standard error.
	SidePipes bool
	// Prepare, if set, is called just before the start, and returns the arguments that follow Argv.
	Prepare func(Setup) ([]string, error)
}

// A Setup is what is known of a process only just before it starts.
type Setup struct {
	// Temp is its private temporary folder.
	Temp string
	// In and Out are its side pipes as it knows them: descriptors 3 and 4, or handles on Windows.
	In, Out uintptr
}

// A Supervisor owns a set of processes. It is safe for concurrent use.
type Supervisor struct {
	// Redactor masks each process's StderrTail. It may be replaced before the first Start.
	Redactor *redact.Redactor

	dir     string
	limit   int
	closing chan struct{}
	running sync.WaitGroup
	leave   func() // set for a guest

	mu      sync.Mutex
	closed  bool
	live    map[*Process]struct{}
	taken   int             // slots under the cap that are in use
	freeing int             // those of them whose process is ending
	idle    []*Process      // longest idle first
	line    []chan struct{} // starts that wait for a slot, oldest first
}

// Open ends whatever the records in dir say was left running, and returns a Supervisor that keeps
// its own there. No other live Supervisor may use dir. A maxProcesses of zero means no cap.
func Open(dir string, maxProcesses int) (*Supervisor, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	if err := endLeftovers(dir); err != nil {
		return nil, fmt.Errorf("end leftover processes: %w", err)
	}
	return &Supervisor{Redactor: redact.New(), dir: dir, limit: maxProcesses, closing: make(chan struct{}), live: map[*Process]struct{}{}}, nil
}

// Start starts a process, which is busy until it is marked Idle. At the cap it evicts the process
// that has been idle longest, or else waits in line. Only that wait is governed by ctx.
func (s *Supervisor) Start(ctx context.Context, spec Spec) (*Process, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("start a program: the command is empty")
	}
	p, err := s.start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	return p, nil
}

func (s *Supervisor) start(ctx context.Context, spec Spec) (*Process, error) {
	env := environment(spec.Env)
	program, err := findProgram(spec.Argv[0], spec.Dir, env["PATH"])
	if err != nil {
		return nil, err
	}
	if !s.enter() {
		return nil, ErrClosed
	}
	defer s.running.Done()

	p := newProcess(s, !spec.Uncapped && s.limit > 0)
	if p.capped {
		if err := s.takeSlot(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.launch(program, spec, env); err != nil {
		s.forget(p)
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[p] = struct{}{}
	if s.closed {
		s.dismiss(p)
	}
	s.running.Go(p.supervise)
	return p, nil
}

// enter makes Close wait for the caller, unless it is too late.
func (s *Supervisor) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

// Close stops every process and waits until they are gone.
func (s *Supervisor) Close() {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		close(s.closing)
	}
	for p := range s.live {
		s.dismiss(p)
	}
	s.mu.Unlock()
	s.running.Wait()
	if s.leave != nil {
		s.leave()
	}
}
