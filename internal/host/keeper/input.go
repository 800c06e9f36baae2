package keeper

import (
	"io"
	"sync"
)

// An input writes to the child in order, without blocking the caller.
type input struct {
	pipe  io.WriteCloser
	limit int64

	mu     sync.Mutex
	queued []byte
	// unread counts what is queued, and what is being written.
	unread   int64
	draining bool
	closed   bool
}

// write queues a copy of data. It returns false if too much is unread already.
func (in *input) write(data []byte) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.unread > in.limit {
		return false
	}
	if !in.closed {
		in.queued = append(in.queued, data...)
		in.unread += int64(len(data))
		in.startDraining()
	}
	return true
}

// close closes the pipe after what is queued.
func (in *input) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.startDraining()
}

func (in *input) startDraining() {
	if !in.draining {
		in.draining = true
		go in.drain()
	}
}

func (in *input) drain() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queued) > 0 {
		batch := in.queued
		in.queued = nil
		in.mu.Unlock()
		_, _ = in.pipe.Write(batch) // a child need not read its input
		in.mu.Lock()
		in.unread -= int64(len(batch))
	}
	in.draining = false
	if in.closed {
		_ = in.pipe.Close()
	}
}
