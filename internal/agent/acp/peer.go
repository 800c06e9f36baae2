package acp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// exitPatience is how long a process that has closed its output may take to exit by itself, and so
// to report a status of its own.
const exitPatience = 250 * time.Millisecond

// A peer is one process of the agent, from its place in line to its end.
type peer struct {
	settings *Settings
	private  bool   // it serves one key
	dir      string // the folder in which it starts

	life context.Context // done once the process is to end
	stop context.CancelCauseFunc
	// spoilt says that it can be trusted with no new turn.
	spoilt atomic.Bool

	// These are guarded by Agent.mu.
	process *proc.Process // nil until the handshake has succeeded
	users   int
	retired bool
	expiry  expiry

	ready chan struct{} // the handshake has succeeded, and these are set:
	conn  *conn
	hello initializeResult

	gone    chan struct{} // the process has ended, and this is set:
	failure error

	mu      sync.Mutex
	turns   map[string]*turn         // by session id
	closing map[string]chan struct{} // sessions whose close is yet to be confirmed
}

func newPeer(settings *Settings, dir string, private bool) *peer {
	p := &peer{
		settings: settings,
		private:  private,
		dir:      dir,
		users:    1,
		ready:    make(chan struct{}),
		gone:     make(chan struct{}),
		turns:    map[string]*turn{},
		closing:  map[string]chan struct{}{},
	}
	p.life, p.stop = context.WithCancelCause(context.Background())
	return p
}

// name is what errors call the agent.
func (p *peer) name() string {
	if len(p.settings.Command) == 0 {
		return "the agent"
	}
	return filepath.Base(p.settings.Command[0])
}

// serve runs the process until it ends or is stopped. It calls greeted after a good handshake.
func (p *peer) serve(procs *proc.Supervisor, greeted func(*proc.Process)) {
	defer close(p.gone)
	process, cleanup, err := p.start(procs)
	defer cleanup()
	if err != nil {
		p.spoilt.Store(true)
		p.failure = p.explainStart(err)
		return
	}
	p.conn = newConn(process, p)
	read := make(chan struct{})
	go func() {
		defer close(read)
		p.stop(agent.CatchPanic(func() error { return p.conn.read(process.Stdout()) }))
	}()

	if err = agent.CatchPanic(p.handshake); err != nil {
		p.stop(err)
	} else {
		greeted(process)
		close(p.ready)
	}
	<-p.life.Done()
	p.spoilt.Store(true)

	cause := context.Cause(p.life)
	if errors.Is(cause, errHungUp) {
		select {
		case <-process.Done():
		case <-time.After(exitPatience):
		}
	}
	exit := process.Stop()
	<-read
	p.failure = p.explainEnd(cause, err == nil, exit, process.StderrTail())
}

// start starts the process. The caller calls cleanup after the process has ended, or after an error.
func (p *peer) start(procs *proc.Supervisor) (process *proc.Process, cleanup func(), err error) {
	cleanup = func() {}
	err = agent.CatchPanic(func() (err error) {
		var spec proc.Spec
		spec, cleanup, err = p.launchSpec(procs)
		if err == nil {
			process, err = procs.Start(p.life, spec)
		}
		return err
	})
	return process, cleanup, err
}

func (p *peer) handshake() error {
	params := initializeParams{ProtocolVersion: protocolVersion, ClientInfo: implementation{Name: "errand", Version: "1"}}
	if err := p.call(p.life, "initialize", params, &p.hello); err != nil {
		return err
	}
	if v := p.hello.ProtocolVersion; v != protocolVersion {
		return fmt.Errorf("it speaks version %d of ACP, not %d", v, protocolVersion)
	}
	return nil
}

// call makes a request that must be answered within the handshake timeout.
func (p *peer) call(ctx context.Context, method string, params, result any) error {
	replied := make(chan reply, 1)
	// If the request cannot be written, the end of the process or the timeout says why.
	_ = p.conn.request(method, params, func(r reply) { replied <- r })
	timeout := time.NewTimer(p.settings.HandshakeTimeout)
	defer timeout.Stop()
	select {
	case r := <-replied:
		return r.decode(result)
	case <-timeout.C:
		p.spoilt.Store(true)
		return fmt.Errorf("no answer to %s in %v (handshake_timeout)", method, p.settings.HandshakeTimeout)
	case <-p.gone:
		return p.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// awaitIfStopped waits for the process to be gone if it has been told to go.
func (p *peer) awaitIfStopped() {
	if p.life.Err() != nil {
		<-p.gone
	}
}
