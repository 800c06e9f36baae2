package proc

import (
	"encoding/json"
	"io"
	"sync"
	"time"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox"
)

const (
	// tailSize is how many bytes of standard error are kept.
	tailSize = 2 << 10
	// stopTimeout is how long a keeper may take to end its child. After that, the keeper is killed too.
	stopTimeout = 30 * time.Second
)

// A Process is a running program and its descendants. The caller must read Stdout to the end, or call Stop,
// or both.
type Process struct {
	supervisor *Supervisor
	record     keeper.Record
	link       *link
	hello      keeper.Hello
	sandbox    *sandbox.Child
	capped     bool
	// inherited means that an earlier Errand started the process, and has left sandboxState.
	inherited    bool
	sandboxState json.RawMessage
	released     map[string]chan struct{} // by inherited job

	// These are guarded by supervisor.mu.
	stopping, attached, detached bool
	jobs                         int

	reading    sync.Once
	stdout     outputBuffer
	tail       *Tail
	stderrCopy io.Writer
	exit       Exit
	done       chan struct{} // closed when the tree and its temporary folder are gone
}

// An Exit describes how a process ended.
type Exit = keeper.Exit

func newProcess(s *Supervisor, capped bool) *Process {
	p := &Process{supervisor: s, capped: capped, done: make(chan struct{})}
	p.stdout.changed.L = &p.stdout.mu
	return p
}

// Pid is the id of the process that was started.
func (p *Process) Pid() int { return p.hello.Pid }

// Stdin is the process's standard input. A write does not wait for the process, which is stopped if it
// leaves too much unread.
func (p *Process) Stdin() io.WriteCloser { return stdin{p} }

type stdin struct{ *Process }

func (in stdin) Write(data []byte) (int, error) {
	if err := in.send(keeper.AppendFrame(nil, keeper.KindInput, data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (in stdin) Close() error { return in.send(keeper.AppendFrame(nil, keeper.KindCloseInput, nil)) }

// send writes a frame for the process. It fails if the process is known to have ended.
func (p *Process) send(frame []byte) error {
	select {
	case <-p.done:
		return io.ErrClosedPipe
	default:
		return p.link.send(frame)
	}
}

// Stdout is the process's standard output. It can be read to its end after the process is gone.
func (p *Process) Stdout() io.Reader { return &p.stdout }

// StderrTail returns the masked end of the standard error so far, for use in an error message.
func (p *Process) StderrTail() string { return p.tail.String() }

// Done is closed when the process and its descendants have ended, or when Detach has left them with their keeper.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until Done is closed, and returns how the process ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Stop closes Stdin, asks the whole tree to end, kills what is left after a short grace, and waits.
// Output that is not being read may be dropped.
func (p *Process) Stop() Exit {
	p.supervisor.mu.Lock()
	p.supervisor.requestStop(p)
	p.supervisor.mu.Unlock()
	return p.Wait()
}

// stop has the keeper end the process, and waits.
func (p *Process) stop() {
	p.stdout.stopBlocking()
	p.startReading(nil)
	overdue := time.AfterFunc(stopTimeout, func() { keeper.ReadRecord(p.record.File).EndProcesses() })
	defer overdue.Stop()
	_ = p.send(keeper.AppendFrame(nil, keeper.KindStop, nil)) // the reader notices a keeper that is gone
	<-p.done
}

// startReading starts to read the keeper's frames, unless that has begun.
func (p *Process) startReading(stderrCopy io.Writer) {
	p.reading.Do(func() {
		p.tail, p.stderrCopy = NewTail(tailSize, p.supervisor.Redactor), stderrCopy
		go p.supervise()
	})
}

// supervise follows the keeper until its connection ends, and releases the process's resources.
func (p *Process) supervise() {
	s := p.supervisor
	defer s.running.Done()
	exited := p.readOutput()
	s.mu.Lock()
	detached, hasJobs := p.detached, p.jobs > 0
	s.mu.Unlock()
	switch {
	case exited:
	case detached:
		p.exit = Exit{Code: -1, Status: "left with its keeper", Stopped: true}
	default:
		p.exit = Exit{Code: -1, Status: "its keeper was killed"}
		s.clearAway(readRecord(p.record.File), hasJobs)
	}
	if exited || !detached {
		p.sandbox.Close()
	}
	s.release(p)
	if dropped := p.stdout.close(); dropped {
		p.exit.Stopped = true // a part of the output must not pass for a result
	}
	close(p.done)

	p.link.drain() // a keeper stays until its jobs are released
	s.mu.Lock()
	detached = p.detached
	s.mu.Unlock()
	p.link.wait(detached)
	s.forget(p)
}

// readOutput handles the keeper's frames, and reports whether the last one was the exit.
func (p *Process) readOutput() (exited bool) {
	for {
		kind, payload, err := p.link.frames.Next()
		if err != nil {
			return false
		}
		switch kind {
		case keeper.KindStdout:
			p.stdout.write(payload)
		case keeper.KindStderr:
			if p.stderrCopy != nil {
				_, _ = p.stderrCopy.Write(payload) // the rest must be read even if the copy fails
			}
			_, _ = p.tail.Write(payload)
		case keeper.KindNotice:
			p.sandbox.Note(string(payload))
		case keeper.KindExit:
			return json.Unmarshal(payload, &p.exit) == nil
		}
	}
}
