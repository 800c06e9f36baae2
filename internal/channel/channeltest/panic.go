package channeltest

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
)

// PanicLogger returns a logger that panics when it writes a line that contains trigger. A test uses it to
// cause a panic in whichever goroutine logs that line.
func PanicLogger(trigger string) *slog.Logger {
	return slog.New(slog.NewTextHandler(panicWriter(trigger), nil))
}

type panicWriter string

func (trigger panicWriter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(trigger)) {
		panic("injected bug")
	}
	return len(line), nil
}

// WantPanicError fails the test unless err reports a recovered panic.
func WantPanicError(t testing.TB, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "adapter crashed") {
		t.Fatalf("got %v, want an error that reports the panic", err)
	}
}
