package keeper

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// stopGrace is the time between asking a process tree to end and killing it.
	stopGrace = time.Second
	// killTimeout limits the wait for a killed tree, because a process can be stuck in the kernel.
	killTimeout = 2 * time.Second
)

// A child is the program that a keeper runs, with its descendants.
type child struct {
	process
	input          input
	stdout, stderr outputPipe

	stopRequests chan time.Duration
	// failure replaces the status of a child that the keeper stopped because of a fault.
	failure atomic.Pointer[string]
	// keeperSignalled means that the keeper was told to exit. A machine that shuts down tells the child at the same time.
	keeperSignalled atomic.Bool
	// ended is closed when the tree and its temporary folder are gone, and all output is sent.
	ended chan struct{}
}

// A process is what each system's spawn function returns.
type process struct {
	pid  int
	tree *tree
	// exited receives how the main process ended.
	exited <-chan Exit
	// listeners belong to the child's private network.
	listeners []*os.File
}

func startChild(plan *Plan, out *output, proxy ProxyFunc) (_ *child, err error) {
	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	null, errNull := os.Open(os.DevNull)
	defer closeAll(childIn, childOut, childErr, null)
	defer func() {
		if err != nil {
			closeAll(stdin, stdout, stderr)
		}
	}()
	if err := errors.Join(errIn, errOut, errErr, errNull); err != nil {
		return nil, err
	}
	files := []*os.File{childIn, childOut, childErr}
	if plan.SidePipes {
		files = []*os.File{null, childErr, childErr, childIn, childOut}
	}

	if err := plan.Record.addKeeper(); err != nil {
		return nil, fmt.Errorf("record the process: %w", err)
	}
	c := &child{input: input{pipe: newStream(stdin), limit: plan.Limits.Input}, stopRequests: make(chan time.Duration, 1), ended: make(chan struct{})}
	c.stdout.file, c.stdout.stream = stdout, newStream(stdout)
	c.stderr.file, c.stderr.stream = stderr, newStream(stderr)
	if c.process, err = spawn(plan.Command, files, plan.Record.Temp); err != nil {
		return nil, err
	}
	plan.Record.addLeader(c.pid)
	if plan.Proxy != nil {
		if err := proxy(plan.Proxy, c.listeners, func(text string) { out.send(KindNotice, []byte(text)) }); err != nil {
			c.fail("its network could not be set up: " + err.Error())
		}
	}
	go c.supervise(out, plan.Record.Temp)
	return c, nil
}

// stop asks the whole tree to end, and kills what is left after grace. It does not wait.
func (c *child) stop(grace time.Duration) {
	select {
	case c.stopRequests <- grace:
	default:
	}
}

func (c *child) fail(reason string) {
	c.failure.CompareAndSwap(nil, &reason)
	c.stop(stopGrace)
}

// supervise relays the output until the child exits or is stopped. It then ends the descendants.
func (c *child) supervise(out *output, temp string) {
	defer close(c.ended)
	var relays sync.WaitGroup
	relays.Go(func() { relay(&c.stdout, out, KindStdout) })
	relays.Go(func() { relay(&c.stderr, out, KindStderr) })

	var exit Exit
	select {
	case exit = <-c.exited:
		c.endTree(stopGrace)
	case grace := <-c.stopRequests:
		out.stopping.Store(true)
		c.endTree(grace)
		exit = <-c.exited
		exit.Stopped = true
	}
	if reason := c.failure.Load(); reason != nil {
		exit = Exit{Code: -1, Status: *reason}
	}
	c.stdout.finish()
	c.stderr.finish()
	relays.Wait()
	_ = os.RemoveAll(temp) // Record.Remove tries again
	exit.Stopped = exit.Stopped || exit.Code != 0 && c.keeperSignalled.Load()
	out.finish(exit)
}

func (c *child) endTree(grace time.Duration) {
	// Find the descendants before closing the input. The main process may then exit, and its children could no
	// longer be found by their parent.
	alive := c.tree.alive()
	_ = c.input.pipe.Close()
	if alive {
		stopTree(c.tree, grace)
	}
	c.tree.release()
}

func relay(from *outputPipe, to *output, kind Kind) {
	buf := make([]byte, maxChunk)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		to.send(kind, buf[:n])
	}
}

// stopTree asks a tree to end, and kills it after grace. It polls, because the system reports an exit only
// to the parent.
func stopTree(t *tree, grace time.Duration) {
	t.terminate()
	start := time.Now()
	for pause := time.Millisecond; t.alive(); pause = min(2*pause, 50*time.Millisecond) {
		waited := time.Since(start)
		if waited > grace {
			t.kill()
		}
		if waited > grace+killTimeout {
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
