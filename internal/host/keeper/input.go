package keeper

import (
	"os"
	"sync"
)

// maxInput is how much input may wait for a child that does not read it.
const maxInput = 64 << 20

// An input writes to the child in order, without blocking the caller.
type input struct {
	pipe *os.File

	mu       sync.Mutex
	queued   []byte
	draining bool
	closed   bool
}

// write queues a copy of data. It returns false if too much is queued already.
func (in *input) write(data []byte) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.queued) > maxInput {
		return false
	}
	if !in.closed {
		in.queued = append(in.queued, data...)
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
	}
	in.draining = false
	if in.closed {
		_ = in.pipe.Close()
	}
}
