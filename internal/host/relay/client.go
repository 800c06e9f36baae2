package relay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"errand/internal/host/proc"
)

// idleTimeout is how long a relay stays after its last job.
const idleTimeout = time.Minute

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
		self, err := proc.Self()
		if err != nil {
			return nil, err
		}
		// These variables keep its memory small.
		process, err := c.procs.Start(ctx, proc.Spec{Argv: []string{self, Name}, Env: map[string]string{"GOMAXPROCS": "1", "GOGC": "50"}, Uncapped: true})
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

// Attach returns a job of an earlier Errand, or nil if no relay has it. Its first requests are not sent: they get
// the responses to the requests that the job has made before, in order.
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
	if delete(r.earlier, name); len(earlier) == 0 {
		return nil
	}
	return &Job{name: name, relay: r, earlier: earlier, onEnd: func() {}}
}

// adopt collects the responses of an inherited relay, and stops it after its last job. The caller holds c.mu.
func (c *Client) adopt(process *proc.Process) *relay {
	r := newRelay(process)
	r.earlier, c.inherited[process] = map[string][]*exchange{}, r
	for _, job := range process.InheritedJobs() {
		for _, note := range job.Notes {
			if id, err := strconv.ParseInt(note, 10, 64); err == nil { // otherwise the job is of another kind of agent
				r.exchanges[id] = newExchange(id)
				r.earlier[job.Name] = append(r.earlier[job.Name], r.exchanges[id])
			}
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
	// earlier holds the exchanges of the inherited jobs that nobody has attached to. The Client's lock guards it.
	earlier map[string][]*exchange

	mu        sync.Mutex
	lastID    int64
	exchanges map[int64]*exchange // nil once the process has ended
}

func newRelay(process *proc.Process) *relay {
	return &relay{process: process, exchanges: map[int64]*exchange{}, lastID: time.Now().UnixMicro()} // above any earlier id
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
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.exchanges {
		e.fail(errEnded)
	}
	r.exchanges = nil
}

func (r *relay) hasEnded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.exchanges == nil
}

// send starts an exchange, and notes its id with the job in the same step.
func (r *relay) send(job string, outgoing request) (*exchange, error) {
	r.mu.Lock()
	if r.exchanges == nil {
		r.mu.Unlock()
		return nil, errEnded
	}
	r.lastID++
	e := newExchange(r.lastID)
	r.exchanges[e.id], outgoing.ID = e, e.id
	r.mu.Unlock()
	err := r.process.SendJob(job, strconv.FormatInt(e.id, 10), append(encode(outgoing), '\n'))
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
