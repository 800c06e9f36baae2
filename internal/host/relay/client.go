package relay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"errand/internal/host/proc"

	"golang.org/x/sync/semaphore"
)

const (
	// idleTimeout is how long a relay stays after its last job.
	idleTimeout = time.Minute
	// maxBody is the size limit of a request through a relay. A keeper ends a process that leaves twice that unread.
	maxBody = 32 << 20
)

// A Client has one relay for as long as it has work. It is safe for concurrent use.
type Client struct {
	procs *proc.Supervisor

	mu sync.Mutex
	// current takes the new jobs, of which it has jobs. It may be nil.
	current *relay
	jobs    int
	idle    *time.Timer
	// inherited holds the relays of earlier Errands.
	inherited map[*proc.Process]*relay
}

// NewClient returns a Client that starts nothing until its first job.
func NewClient(procs *proc.Supervisor) *Client {
	c := &Client{procs: procs, inherited: map[*proc.Process]*relay{}}
	c.idle = time.AfterFunc(idleTimeout, c.stopIfIdle)
	c.idle.Stop()
	return c
}

// Begin returns a new job. The caller must call its End, and release its name with the Supervisor.
func (c *Client) Begin(ctx context.Context, name string) (*Job, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.current.hasEnded() {
		process, err := c.procs.Start(ctx, proc.Spec{Service: Name, Uncapped: true})
		if err != nil {
			return nil, fmt.Errorf("start the process that holds requests during a restart: %w", err)
		}
		c.current = newRelay(process)
		go c.current.read()
	}
	c.jobs++
	return &Job{name: name, relay: c.current, onEnd: c.endJob}, nil
}

func (c *Client) endJob() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs--; c.jobs == 0 {
		c.idle.Reset(idleTimeout)
	}
}

func (c *Client) stopIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs == 0 && c.current != nil {
		go c.current.process.Stop()
		c.current = nil
	}
}

// Attach returns a job of an earlier Errand, or nil if no relay has it. Its first request is not sent: it gets the
// response to the job's last request, unless that is a refusal.
func (c *Client) Attach(name string) *Job {
	process := c.procs.Attach(name, nil)
	if process == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.inherited[process]
	if r == nil {
		r = c.adopt(process)
	}
	earlier := r.earlier[name]
	if delete(r.earlier, name); earlier == nil {
		return nil
	}
	return &Job{name: name, relay: r, earlier: earlier, onEnd: func() {}}
}

// adopt collects the responses of an inherited relay, and stops it after its last job. The caller holds c.mu.
func (c *Client) adopt(process *proc.Process) *relay {
	r := newRelay(process)
	r.earlier, c.inherited[process] = map[string]*exchange{}, r
	for _, job := range process.InheritedJobs() {
		if len(job.Notes) == 0 {
			continue
		}
		// Any other note is of a request that was sent directly, or of another kind of agent.
		if id, err := strconv.ParseInt(job.Notes[len(job.Notes)-1], 10, 64); err == nil {
			r.exchanges[id] = newExchange(id)
			r.earlier[job.Name] = r.exchanges[id]
		}
	}
	go r.read()
	go func() {
		for _, job := range process.InheritedJobs() {
			<-process.Released(job.Name)
		}
		process.Stop()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.inherited, process)
	}()
	return r
}

// A relay is Errand's side of one relay process.
type relay struct {
	process *proc.Process
	// earlier holds the last exchange of each inherited job that nobody has attached to. The Client's lock guards it.
	earlier map[string]*exchange
	// unread counts the bytes of the large requests that the process has not read yet.
	unread *semaphore.Weighted

	mu        sync.Mutex
	lastID    int64
	exchanges map[int64]*exchange // nil once the process has ended
}

func newRelay(process *proc.Process) *relay {
	lastID := time.Now().UnixMicro() // above any earlier id
	return &relay{process: process, unread: semaphore.NewWeighted(maxBody), exchanges: map[int64]*exchange{}, lastID: lastID}
}

var errEnded = errors.New("the process that held the request has ended")

// read passes each part to its exchange, until the process ends.
func (r *relay) read() {
	lines := bufio.NewScanner(r.process.Stdout())
	lines.Buffer(make([]byte, 32<<10), 16*maxHeader)
	for buf := []byte{}; lines.Scan(); {
		kind, id, payload := parsePart(buf[:0], lines.Bytes())
		r.mu.Lock()
		e := r.exchanges[id]
		r.mu.Unlock()
		if buf = payload; e != nil {
			e.add(kind, payload)
		}
	}
	ended := fmt.Errorf("%w (%s)", errEnded, r.process.Stop().Status)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.exchanges {
		e.fail(ended)
	}
	r.exchanges = nil
}

func (r *relay) hasEnded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.exchanges == nil
}

// send starts an exchange, and notes its id with the job in the same step.
func (r *relay) send(ctx context.Context, job string, outgoing request) (*exchange, error) {
	isLarge := outgoing.Size > largeBody
	if isLarge {
		if err := r.unread.Acquire(ctx, int64(outgoing.Size)); err != nil {
			return nil, context.Cause(ctx)
		}
		defer r.unread.Release(int64(outgoing.Size))
	}
	r.mu.Lock()
	if r.exchanges == nil {
		r.mu.Unlock()
		return nil, errEnded
	}
	r.lastID++
	e := newExchange(r.lastID)
	r.exchanges[e.id], outgoing.ID = e, e.id
	r.mu.Unlock()
	err := r.process.SendJob(job, strconv.FormatInt(e.id, 10), slices.Concat(encode(outgoing), []byte{'\n'}, outgoing.body))
	if err == nil && isLarge {
		_ = e.await(context.WithoutCancel(ctx), func() bool { return e.isTaken }) // the caller sees an early end
	}
	if err != nil {
		r.close(e)
	}
	return e, err
}

// close forgets an exchange, and cancels it if it is still running.
func (r *relay) close(e *exchange) {
	r.mu.Lock()
	delete(r.exchanges, e.id)
	r.mu.Unlock()
	if _, ended := e.state(); !ended {
		_, _ = r.process.Stdin().Write(append(encode(request{ID: e.id}), '\n')) // during a handover this fails, as it must
	}
}
