package acp

import (
	"fmt"
	"sync"

	"errand/internal/host/proc"
)

// maxBacklog is the limit on queued bytes for a process that is not reading.
const maxBacklog = 64 << 20

// A writeQueue writes to a process in order without blocking the caller. It writes directly while the pipe
// has space, and a goroutine writes the rest.
type writeQueue struct {
	process *proc.Process

	mu       sync.Mutex
	backlog  []byte
	draining bool
	err      error
}

// write returns an error only if no part of line will reach the process.
func (o *writeQueue) write(line []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil && !o.draining {
		var n int
		n, o.err = o.process.TryWrite(line)
		line = line[n:]
	}
	switch {
	case o.err != nil:
		return fmt.Errorf("it has closed its input: %w", o.err)
	case len(line) == 0:
		return nil
	case len(o.backlog) > maxBacklog:
		return fmt.Errorf("it has left over %d MiB of input unread", maxBacklog>>20)
	}
	o.backlog = append(o.backlog, line...)
	if !o.draining {
		o.draining = true
		go o.drain()
	}
	return nil
}

func (o *writeQueue) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.backlog) > 0 && o.err == nil {
		batch := o.backlog
		o.backlog = nil
		o.mu.Unlock()
		_, err := o.process.Stdin().Write(batch)
		o.mu.Lock()
		o.err = err
	}
	o.backlog, o.draining = nil, false
}
