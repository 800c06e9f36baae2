package acp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

// exitTimeout is how long to wait for a process to exit after it has closed its output. Waiting lets the
// error show the process's own exit status.
const exitTimeout = 250 * time.Millisecond

// A peer manages one process of the agent, from waiting for a process slot until the exit.
type peer struct {
	settings  *Settings
	procs     *proc.Supervisor
	dedicated bool   // the process serves only one key
	dir       string // the working folder of the process
	sandbox   *sandbox.Policy
	rulesDir  string // a temporary folder with permission rules, or ""
	asks      bool   // the process starts with the rules that make it ask

	ctx  context.Context // done when the process must stop
	stop context.CancelCauseFunc
	// broken means that the process must not get new turns.
	broken atomic.Bool

	// These are guarded by Agent.mu.
	process     *proc.Process // nil until the handshake has succeeded
	activeTurns int
	retired     bool
	idle        idleTimer

	ready chan struct{} // closed after the handshake; conn and info are then set
	conn  *conn
	info  initializeResult

	done chan struct{} // closed after the process exits; exit and err are then set
	exit proc.Exit
	err  error

	mu       sync.Mutex
	sessions map[string]*session      // by id
	turns    map[string]*turn         // by session id
	closing  map[string]chan struct{} // sessions with an unanswered session/close
}

func newPeer(settings *Settings, procs *proc.Supervisor, dir string, policy *sandbox.Policy, dedicated bool) *peer {
	p := &peer{
		settings:    settings,
		procs:       procs,
		dedicated:   dedicated,
		dir:         dir,
		sandbox:     policy,
		activeTurns: 1,
		ready:       make(chan struct{}),
		done:        make(chan struct{}),
		sessions:    map[string]*session{},
		turns:       map[string]*turn{},
		closing:     map[string]chan struct{}{},
	}
	p.ctx, p.stop = context.WithCancelCause(context.Background())
	return p
}

// name returns the agent's name for error messages.
func (p *peer) name() string {
	if len(p.settings.Command) == 0 {
		return "the agent"
	}
	return filepath.Base(p.settings.Command[0])
}

// launch starts the process, and serves it. It calls onReady after a successful handshake.
func (p *peer) launch(onReady func(*proc.Process)) {
	defer close(p.done)
	var process *proc.Process
	err := agent.CatchPanic(func() error {
		spec, err := p.launchSpec()
		if err == nil {
			process, err = p.procs.Start(p.ctx, spec)
		}
		return err
	})
	defer func() { _ = os.RemoveAll(p.rulesDir) }()
	if err != nil {
		p.broken.Store(true)
		p.err = agent.WithInstallHint(err, p.settings.Install)
		return
	}
	p.conn = newConn(process, p)
	p.serve(p.conn.handle, func() error {
		err := p.handshake()
		if err == nil {
			onReady(process)
		}
		return err
	})
}

// serve passes the process's lines to handle, until the process exits or is stopped. The peer is ready when
// prepare has succeeded.
func (p *peer) serve(handle func(line []byte), prepare func() error) {
	process, read := p.conn.process, make(chan struct{})
	go func() {
		defer close(read)
		p.stop(agent.CatchPanic(func() error { return readLines(process.Stdout(), handle) }))
	}()
	err := agent.CatchPanic(prepare)
	if err != nil {
		p.stop(err)
	} else {
		close(p.ready)
	}
	<-p.ctx.Done()
	p.broken.Store(true)

	cause := context.Cause(p.ctx)
	if errors.Is(cause, errOutputClosed) {
		select {
		case <-process.Done():
		case <-time.After(exitTimeout):
		}
	}
	p.exit = process.Stop()
	<-read
	p.err = p.exitError(cause, err == nil, p.exit, process.StderrTail())
}

func (p *peer) handshake() error {
	params := initializeParams{ProtocolVersion: protocolVersion, ClientInfo: implementation{Name: "errand", Version: "1"}}
	if err := p.call(p.ctx, "initialize", params, &p.info); err != nil {
		return err
	}
	if v := p.info.ProtocolVersion; v != protocolVersion {
		return fmt.Errorf("it speaks version %d of ACP, not %d", v, protocolVersion)
	}
	return nil
}

// call sends a request and waits for the response, for at most the handshake timeout.
func (p *peer) call(ctx context.Context, method string, params, result any) error {
	return p.callWith(ctx, method, params, result, func(response) {})
}

// callWith is like call. The read loop also calls onResponse, before it handles any later message.
func (p *peer) callWith(ctx context.Context, method string, params, result any, onResponse func(response)) error {
	responses := make(chan response, 1)
	// A write error is ignored, because the exit of the process or the timeout gives a better message.
	_ = p.conn.request(method, params, func(r response) {
		onResponse(r)
		responses <- r
	})
	timeout := time.NewTimer(p.settings.HandshakeTimeout)
	defer timeout.Stop()
	select {
	case r := <-responses:
		return r.decode(result)
	case <-timeout.C:
		p.broken.Store(true)
		return fmt.Errorf("no answer to %s in %v (handshake_timeout)", method, p.settings.HandshakeTimeout)
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// waitIfStopped waits for the process to exit, but only if it has been told to stop.
func (p *peer) waitIfStopped() {
	if p.ctx.Err() != nil {
		<-p.done
	}
}
