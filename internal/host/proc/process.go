package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"errand/internal/host/sandbox"
)

const (
	// stopGrace is the time between asking a process tree to end and killing it.
	stopGrace = time.Second
	// killTimeout limits the wait for a killed tree, because a process can be stuck in the kernel.
	killTimeout = 2 * time.Second
)

// A Process is a running program and its descendants. The caller must read Stdout to the end, or call Stop,
// or both.
type Process struct {
	supervisor *Supervisor
	capped     bool
	stopping   bool // guarded by supervisor.mu

	cmd            *exec.Cmd
	sandbox        *sandbox.Child
	exit           Exit
	record         record
	tree           *tree
	stdin          *os.File
	stdout, stderr *outputPipe
	tail           *Tail
	stderrCopy     io.Writer

	stopRequested chan struct{} // closed when the process must stop
	exited        chan struct{} // closed when the main process has exited
	stderrDrained chan struct{} // closed when stderr has been read to the end
	done          chan struct{} // closed when the tree and its temporary folder are gone
}

// An Exit describes how a process ended.
type Exit struct {
	// Code is -1 if a signal ended the process.
	Code int
	// Status is text such as "exit status 3" or "signal: killed".
	Status string
}

func newProcess(s *Supervisor, capped bool) *Process {
	return &Process{
		supervisor:    s,
		capped:        capped,
		tail:          NewTail(tailSize, s.Redactor),
		stopRequested: make(chan struct{}),
		exited:        make(chan struct{}),
		stderrDrained: make(chan struct{}),
		done:          make(chan struct{}),
	}
}

// Pid is the id of the process that was started.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdin is the process's standard input. A write that is blocked fails once the process ends.
func (p *Process) Stdin() io.WriteCloser { return p.stdin }

// TryWrite writes as much to Stdin as it can without waiting, which may be nothing.
func (p *Process) TryWrite(data []byte) (int, error) { return tryWrite(p.stdin, data) }

// Stdout is the process's standard output. It can be read to its end after the process is gone.
func (p *Process) Stdout() io.Reader { return p.stdout }

// StderrTail returns the masked end of the standard error so far, for use in an error message.
func (p *Process) StderrTail() string { return p.tail.String() }

// Done is closed when the process and its descendants have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until Done is closed, and returns how the process ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Stop closes Stdin, asks the whole tree to end, kills what is left after a short grace, and waits.
// Output that has not been read by then is dropped.
func (p *Process) Stop() Exit {
	p.requestStop()
	exit := p.Wait()
	_ = p.stdout.file.Close()
	return exit
}

func (p *Process) requestStop() {
	p.supervisor.mu.Lock()
	defer p.supervisor.mu.Unlock()
	p.supervisor.requestStop(p)
}

func (p *Process) launch(program string, spec Spec, env map[string]string) (err error) {
	if p.record, err = newRecord(p.supervisor.dir, env["TMPDIR"]); err != nil {
		return err
	}
	for _, name := range tempVariables() {
		env[name] = p.record.Temp
	}

	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	p.cmd = &exec.Cmd{
		Path: program, Args: spec.Argv, Dir: spec.Dir, Env: toEnvList(env),
		Stdin: childIn, Stdout: childOut, Stderr: childErr,
	}
	setup := Setup{Temp: p.record.Temp, In: 3, Out: 4}
	if spec.SidePipes {
		p.cmd.Stdin, p.cmd.Stdout, p.cmd.ExtraFiles = nil, childErr, []*os.File{childIn, childOut}
		if isWindows {
			setup.In, setup.Out = childIn.Fd(), childOut.Fd()
		}
	}
	err = errors.Join(errIn, errOut, errErr)
	if err == nil && spec.Prepare != nil {
		var more []string
		more, err = spec.Prepare(setup)
		p.cmd.Args = slices.Concat(spec.Argv, more)
	}
	if err == nil {
		p.sandbox, err = spec.Sandbox.Wrap(p.cmd, p.record.Temp)
	}
	if err == nil {
		p.tree, err = startTree(p.cmd, p.record.Temp)
	}
	if err == nil {
		if err = p.sandbox.Started(); err != nil {
			p.tree.release()
			_ = p.cmd.Wait() // err says more than the exit status
		}
	}
	if err != nil {
		p.sandbox.Close()
		closeAll(stdin, stdout, stderr)
		p.record.remove()
		return err
	}
	p.record.addLeader(p.Pid())
	p.stdin, p.stdout, p.stderr = stdin, &outputPipe{file: stdout}, &outputPipe{file: stderr}
	p.stderrCopy = spec.Stderr
	return nil
}

// supervise waits until the process exits or is asked to stop. It then ends the descendants and releases the
// resources.
func (p *Process) supervise() {
	go func() {
		defer close(p.stderrDrained)
		buf := make([]byte, tailSize)
		for {
			n, err := p.stderr.Read(buf)
			if err != nil {
				return
			}
			if p.stderrCopy != nil {
				_, _ = p.stderrCopy.Write(buf[:n]) // The pipe must be drained even if the copy fails.
			}
			_, _ = p.tail.Write(buf[:n])
		}
	}()
	go func() {
		_ = p.cmd.Wait() // The result is in ProcessState.
		p.requestStop()
		close(p.exited)
	}()
	<-p.stopRequested

	// Find the descendants before closing stdin. The main process may then exit, and its children could no
	// longer be found by their parent.
	alive := p.tree.alive()
	_ = p.stdin.Close()
	if alive {
		stopTree(p.tree)
	}
	p.tree.release()
	<-p.exited

	p.stdout.finish()
	p.stderr.finish()
	<-p.stderrDrained
	p.exit.Code, p.exit.Status = p.sandbox.Exit(p.cmd.ProcessState)
	p.sandbox.Close()
	p.record.remove()
	p.supervisor.release(p)
	close(p.done)
}

// stopTree asks a tree to end, and kills it after stopGrace. It polls, because the system reports an exit
// only to the parent.
func stopTree(t *tree) {
	t.terminate()
	start := time.Now()
	for pause := time.Millisecond; t.alive(); pause = min(2*pause, 50*time.Millisecond) {
		waited := time.Since(start)
		if waited > stopGrace {
			t.kill()
		}
		if waited > stopGrace+killTimeout {
			return
		}
		time.Sleep(pause)
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
