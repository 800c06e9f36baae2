package proc

import (
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	// tailSize is how many bytes of standard error are kept.
	tailSize = 2 << 10
	// linger is how long an empty pipe is read after its tree is gone.
	linger = 250 * time.Millisecond
)

// An output is our end of a pipe. It comes to an end even if a process that could not be traced
// holds the other end open.
type output struct {
	file     *os.File
	finished atomic.Bool
}

func (o *output) Read(buf []byte) (int, error) {
	for {
		finished := o.finished.Load()
		if finished {
			_ = o.file.SetReadDeadline(time.Now().Add(linger))
		}
		n, err := o.file.Read(buf)
		switch {
		case err == nil:
			return n, nil
		case finished || !os.IsTimeout(err):
			_ = o.file.Close()
			return n, io.EOF
		}
	}
}

// finish says that the tree is gone, and wakes a Read that began before.
func (o *output) finish() {
	o.finished.Store(true)
	_ = o.file.SetReadDeadline(time.Now().Add(linger))
}
