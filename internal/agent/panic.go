package agent

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// CatchPanic returns the result of f, or an error if f panics. An adapter wraps the work of its
// goroutines in it, so that a bug fails the affected turns and not the whole server.
func CatchPanic(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error("an agent adapter panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error, please report it with the stack from the log: panic: %v", value)
		}
	}()
	return f()
}
