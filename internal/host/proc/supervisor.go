// Package proc starts external programs and makes sure that they end.
//
// Each process gets a minimal environment, its own session, a private temporary folder and a keeper. When a
// process ends, its keeper ends its descendants too. A process that has a job outlives a crash, and the next
// Open takes it over. See package keeper.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox"
	"errand/internal/text/redact"
)

// DirName is the folder, in the data directory, that holds the records of processes.
const DirName = "processes"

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
	// Job, if set, names a job that is the whole life of the process.
	Job string
	// Input, if set, is the whole standard input. The process gets it even if Errand stops right after the start.
	Input *string
	// Stderr, if set, receives all of the standard error. Its Write must not block.
	Stderr io.Writer
	// Uncapped starts the process at once, and does not count it toward max_processes. Use it for a short
	// command, or for a program that has its own limit.
	Uncapped bool
	// SidePipes connects Stdin and Stdout to two extra file descriptors of the child. The child's standard
	// input is then empty, and its standard output is merged into its standard error.
	SidePipes bool
	// Service, if set, is the name under which a keeper runs a keeper.ServiceFunc in the place of a program. Argv is then unused.
	Service string
	// Prepare, if set, is called just before the start, and returns the arguments that follow Argv.
	Prepare func(Setup) ([]string, error)
}

// A Setup holds the values that are known only just before a process starts.
type Setup struct {
	// Temp is the process's private temporary folder.
	Temp string
	// In and Out name the side pipes in an argument: descriptors 3 and 4, or handles on Windows.
	In, Out string
}

// A Supervisor owns a set of processes. It is safe for concurrent use.
type Supervisor struct {
	// Redactor masks each process's StderrTail. It may be replaced before the first Start.
	Redactor *redact.Redactor
	// Handover is how long a process with a job outlives this Errand. It may be set before the first Start.
	Handover time.Duration

	dir, leaseFile string
	limit          int
	keeperLimits   keeper.Limits
	// held is the listener that keepers hold. inheritedListener is the one that a keeper has sent.
	held, inheritedListener *os.File
	closing, allAttached    chan struct{}
	running                 sync.WaitGroup // counts the links, and the Start calls
	onClose                 func()         // set by OpenShared; removes its folder and its lock

	mu               sync.Mutex
	closed, detached bool
	noHandover       bool                  // set by CancelHandover
	linked           map[*Process]struct{} // the processes whose keeper is connected
	jobs             map[string]*Process
	unattached       map[string]bool // the inherited jobs that are neither attached to nor released
	slotsUsed        int             // slots that are in use
	slotsStopping    int             // used slots whose process is stopping
	idle             []*Process      // longest idle first
	waiters          []chan struct{} // Start calls that wait for a slot, oldest first
}

// Open takes over the processes that are recorded in dir, and returns a Supervisor that records its own
// processes there. No other open Supervisor may use dir. A maxProcesses of zero means no limit.
func Open(dir string, maxProcesses int) (*Supervisor, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	s := &Supervisor{
		Redactor: redact.New(), dir: dir, limit: maxProcesses, closing: make(chan struct{}), allAttached: make(chan struct{}),
		linked: map[*Process]struct{}{}, jobs: map[string]*Process{}, unattached: map[string]bool{},
		keeperLimits: keeper.Limits{Input: 64 << 20, Output: 128 << 20},
	}
	if err := s.inherit(); err != nil {
		return nil, fmt.Errorf("look for the processes of the last Errand: %w", err)
	}
	return s, nil
}

// Start starts a process, which counts as busy until Idle is called. At the process limit, Start stops the
// process that has been idle longest, or else waits for a free slot. The context cancels only that wait.
func (s *Supervisor) Start(ctx context.Context, spec Spec) (*Process, error) {
	if spec.Service != "" {
		spec.Argv = []string{spec.Service}
	}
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
	if err != nil && spec.Service == "" {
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
	s.running.Add(1)
	s.linked[p] = struct{}{}
	p.startReading(spec.Stderr)
	if spec.Job != "" {
		s.addJob(spec.Job, p)
	}
	if s.noHandover {
		go p.cancelHandover() //nolint:errcheck // it may have ended
	}
	if s.detached {
		s.detachIfKept(p)
	}
	if s.closed {
		s.closeLink(p)
	}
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

// forget is called when the link to a process's keeper has ended. It removes a result that nobody needs.
func (s *Supervisor) forget(p *Process) {
	s.mu.Lock()
	delete(s.linked, p)
	unneeded := p.jobs == 0
	s.mu.Unlock()
	if unneeded {
		p.record.Remove()
	}
}

// closeLink stops a process, and then lets its keeper exit. The caller must hold s.mu.
func (s *Supervisor) closeLink(p *Process) {
	s.requestStop(p)
	s.running.Go(func() {
		<-p.done
		p.link.hangUp()
	})
}

// Close stops every process that is not detached, and waits until they are gone. The result of a job that was
// not released stays for the next Open.
func (s *Supervisor) Close() {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		close(s.closing)
	}
	for p := range s.linked {
		s.closeLink(p)
	}
	s.mu.Unlock()
	s.running.Wait()
	_, _ = s.held.Close(), s.inheritedListener.Close() // either may be nil
	if s.onClose != nil {
		s.onClose()
	}
}
