package channel

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
)

// Guard calls f and returns a panic in f as an error. The stack goes to the log. An adapter also uses
// Guard in its own goroutines, where the Link cannot recover.
func Guard(log *slog.Logger, f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			log.Error("a channel adapter panicked", "panic", value, "stack", string(debug.Stack()))
			err = errors.New("the channel's adapter crashed; report this bug with the stack from the log")
		}
	}()
	return f()
}

// GuardEvent calls handle for one inbound event. After a panic it returns normally, so that the adapter skips
// the event. If the connection failed instead, the platform would send the event again and block all later events.
func GuardEvent(log *slog.Logger, handle func()) {
	if Guard(log, func() error { handle(); return nil }) != nil {
		log.Error("skipped an inbound event that made the adapter panic")
	}
}

// Send calls the adapter's Send. After a panic the outcome is unknown.
func (l *Link) Send(ctx context.Context, post Post) (receipt Receipt, err error) {
	err = Guard(l.log, func() (err error) {
		receipt, err = l.Channel.Send(ctx, post)
		return err
	})
	return receipt, err
}

// CanStream reports whether the adapter is a Streamer.
func (l *Link) CanStream() bool {
	_, ok := l.Channel.(Streamer)
	return ok
}

// Stream calls the adapter's Stream, and requires CanStream. After a panic the outcome is unknown.
func (l *Link) Stream(ctx context.Context, frame Frame) (receipt Receipt, err error) {
	err = Guard(l.log, func() (err error) {
		receipt, err = l.Channel.(Streamer).Stream(ctx, frame)
		return err
	})
	return receipt, err
}

// Ping returns nil if it is safe to attempt a send, or if the adapter is not a Pinger. A refused ping counts as
// safe, because a send that is refused in the same way shows nothing. The exceptions are a rate limit, and a 5xx
// in a preparing step such as a login. The error is always a Refusal, because a ping shows nothing.
func (l *Link) Ping(ctx context.Context, post Post) error {
	pinger, ok := l.Channel.(Pinger)
	if !ok {
		return nil
	}
	err := Guard(l.log, func() error { return pinger.Ping(ctx, post) })
	if IsRefusal(err) && RetryAfter(err) == 0 && !IsServerError(err) {
		return nil
	}
	return AsRefusal(err)
}

// Limits returns the adapter's limits. If their Size function panics, the size is the length in bytes.
func (l *Link) Limits() Limits {
	limits := l.Channel.Limits()
	measure := limits.Size
	limits.Size = func(markdown string) int {
		size := len(markdown)
		_ = Guard(l.log, func() error { size = measure(markdown); return nil })
		return size
	}
	return limits
}
