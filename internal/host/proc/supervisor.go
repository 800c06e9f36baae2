// Package proc starts external programs and makes sure that they end.
//
// Each process gets a minimal environment, its own process group and a private temporary folder. When a
// process ends, its descendants are ended too. After a crash, the next Open ends the processes that were
// left. Which descendants can be found depends on the system: see the tree type in each tree_*.go file.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"errand/internal/host/sandbox"
	"errand/internal/text/redact"
)

// ErrClosed is returned by Start once Close has been called.
var ErrClosed = errors.New("shutting down")

// A Spec describes the process to start.
type Spec struct {
	// Argv is the program and its arguments. A bare name is looked up in the child's own PATH, and
	// a relative path starts from Dir.
	Argv []string
	Dir  string
	// Env is added to the base environment. If Env has TMPDIR, the private temporary folder is created inside
	// that folder.
	Env map[string]string
	// Sandbox confines the process. If it is nil, the process has all of Errand's rights.
	Sandbox *sandbox.Policy
	// Stderr, if set, receives all of the standard error. Its Write must not block.
	Stderr io.Writer
	// Uncapped starts the process at once, and does not count it toward max_processes. Use it for a short
	// command, or for a program that has its own limit.
	Uncapped bool
	// SidePipes connects Stdin and Stdout to two extra file descriptors of the child. The child's standard
	// input is then empty, and its standard output is merged into its standard error.
	SidePipes bool
	// Prepare, if set, is called just before the start, and returns the arguments that follow Argv.
	Prepare func(Setup) ([]string, error)
}

// A Setup holds the values that are known only just before a process starts.
type Setup struct {
	// Temp is the process's private temporary folder.
	Temp string
	// In and Out identify the side pipes in the child: descriptors 3 and 4, or handles on Windows.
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
	onClose func() // set by OpenShared; removes its folder and its lock

	mu            sync.Mutex
	closed        bool
	live          map[*Process]struct{}
	slotsUsed     int             // slots that are in use
	slotsStopping int             // used slots whose process is stopping
	idle          []*Process      // longest idle first
	waiters       []chan struct{} // Start calls that wait for a slot, oldest first
}

// Open ends the leftover processes that are recorded in dir, and returns a Supervisor that records its
// processes there. No other open Supervisor may use dir. A maxProcesses of zero means no limit.
func Open(dir string, maxProcesses int) (*Supervisor, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	if err := stopLeftovers(dir); err != nil {
		return nil, fmt.Errorf("end leftover processes: %w", err)
	}
	return &Supervisor{Redactor: redact.New(), dir: dir, limit: maxProcesses, closing: make(chan struct{}), live: map[*Process]struct{}{}}, nil
}

// Start starts a process, which counts as busy until Idle is called. At the process limit, Start stops the
// process that has been idle longest, or else waits for a free slot. The context cancels only that wait.
func (s *Supervisor) Start(ctx context.Context, spec Spec) (*Process, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("start a program: the command is empty")
	}
	p, err := s.start(ctx, spec)
	if _, refused := errors.AsType[*sandbox.RefusedError](err); refused {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	return p, nil
}

func (s *Supervisor) start(ctx context.Context, spec Spec) (*Process, error) {
	env := buildEnv(spec.Env)
	program, err := findProgram(spec.Argv[0], spec.Dir, env["PATH"])
	if err != nil {
		return nil, err
	}
	if !s.beginStart() {
		return nil, ErrClosed
	}
	defer s.running.Done()

	p := newProcess(s, !spec.Uncapped && s.limit > 0)
	if p.capped {
		if err := s.acquireSlot(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.launch(program, spec, env); err != nil {
		s.release(p)
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[p] = struct{}{}
	if s.closed {
		s.requestStop(p)
	}
	s.running.Go(p.supervise)
	return p, nil
}

// beginStart makes Close wait for the caller. It returns false if Close has already been called.
func (s *Supervisor) beginStart() bool {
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
		s.requestStop(p)
	}
	s.mu.Unlock()
	s.running.Wait()
	if s.onClose != nil {
		s.onClose()
	}
}
