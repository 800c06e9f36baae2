package proc

import (
	"bytes"
	"io"
	"sync"
)

// maxUnread is how much standard output may wait for its reader. It is more than a pipe holds.
const maxUnread = 128 << 10

// An outputBuffer passes a process's standard output to its reader.
type outputBuffer struct {
	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	// nonBlocking means that the output ends when the buffer is full, because the reader may be gone.
	nonBlocking bool
	closed      bool
}

func (b *outputBuffer) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.unread.Len() == 0 {
		if b.closed {
			return 0, io.EOF
		}
		b.changed.Wait()
	}
	b.changed.Broadcast()
	return b.unread.Read(p)
}

// write waits while the buffer is full.
func (b *outputBuffer) write(data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.unread.Len() >= maxUnread && !b.nonBlocking {
		b.changed.Wait()
	}
	if b.closed = b.closed || b.unread.Len() >= maxUnread; !b.closed {
		b.unread.Write(data)
	}
	b.changed.Broadcast()
}

func (b *outputBuffer) stopBlocking() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nonBlocking = true
	b.changed.Broadcast()
}

// close ends the output, and reports whether some of it was dropped.
func (b *outputBuffer) close() (dropped bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	dropped, b.closed = b.closed, true
	b.changed.Broadcast()
	return dropped
}
