package proc

import (
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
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

// A tail keeps the last tailSize bytes written to it.
type tail struct {
	copyTo io.Writer

	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	if t.copyTo != nil {
		_, _ = t.copyTo.Write(data) // The pipe must be drained whatever becomes of the copy.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data...)
	if extra := len(t.kept) - tailSize; extra > 0 {
		t.kept, t.cut = append(t.kept[:0], t.kept[extra:]...), true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	text, cut := string(t.kept), t.cut
	t.mu.Unlock()
	if cut {
		// Half a word could be half a secret, which no mask would match.
		text = "…" + strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return strings.TrimSpace(printable(text))
}

// printable drops colour codes, and other characters that would steer a terminal.
func printable(text string) string {
	escaped := false
	return strings.Map(func(r rune) rune {
		switch {
		case escaped || r == '\x1b':
			escaped = !unicode.IsLetter(r)
			return -1
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return -1
		}
		return r
	}, text)
}
