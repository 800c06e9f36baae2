package agent

import (
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"runtime/debug"

	"errand/internal/text/redact"
)

var (
	// ErrSessionLost means that Turn.MustRestore was set and the session could not be restored.
	ErrSessionLost = errors.New("the agent could not restore its session")
	// ErrTurnLost means that Turn.Attach was set and the back end does not have that turn.
	ErrTurnLost = errors.New("the back end no longer has the turn")
	// ErrShuttingDown is the cause of a turn's context when Errand shuts down. A turn that was reported to
	// Host.TurnAccepted keeps running, so that Errand can attach to it later.
	ErrShuttingDown = errors.New("the server is shutting down")
	// ErrNotStarted marks a failure that happened before the prompt could have any effect.
	ErrNotStarted = errors.New("the prompt was not taken")
	// ErrCutOff marks a failure after which it is unknown what the agent did: its process died, it timed out,
	// or its stream ended early.
	ErrCutOff = errors.New("the turn was cut off")
)

// Mark returns an error with the message of err. errors.Is matches it to both err and mark.
func Mark(err, mark error) error { return markedError{err, mark} }

type markedError struct{ err, mark error }

func (m markedError) Error() string   { return m.err.Error() }
func (m markedError) Unwrap() []error { return []error{m.err, m.mark} }

// MaxQuote is the limit, in bytes, on an agent's own text in an error or a note.
const MaxQuote = 1 << 10

// Truncate shortens text to MaxQuote bytes. It cuts between words, because half a secret would not be masked.
func Truncate(text string) string { return redact.Truncate(text, MaxQuote) }

// QuoteStderr formats the end of a process's standard error as the last part of an error message.
func QuoteStderr(tail string) string {
	if tail == "" {
		return ""
	}
	return "\nIts standard error: " + tail
}

// WithInstallHint adds the install command to err, if err says that the program is missing.
func WithInstallHint(err error, install string) error {
	if install == "" || !errors.Is(err, exec.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w\nTo install it: %s", err, install)
}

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
