package keeper

import (
	"io"
	"os"
	"sync/atomic"
	"time"
)

// drainTimeout is how long a read waits on an empty pipe after the process tree has ended.
const drainTimeout = 250 * time.Millisecond

// An outputPipe is the reading end of a child's output. It reaches EOF even if a descendant that could not be
// found keeps the writing end open.
type outputPipe struct {
	file     *os.File
	stream   io.Reader
	finished atomic.Bool
}

func (o *outputPipe) Read(buf []byte) (int, error) {
	for {
		finished := o.finished.Load()
		if finished {
			_ = o.file.SetReadDeadline(time.Now().Add(drainTimeout))
		}
		n, err := o.stream.Read(buf)
		switch {
		case err == nil:
			return n, nil
		case finished || !os.IsTimeout(err):
			_ = o.file.Close()
			return n, io.EOF
		}
	}
}

// finish records that the process tree has ended, and sets a deadline for a Read that is already blocked.
func (o *outputPipe) finish() {
	o.finished.Store(true)
	_ = o.file.SetReadDeadline(time.Now().Add(drainTimeout))
}
