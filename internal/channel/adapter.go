package channel

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"
)

// RetryRateLimited repeats call for as long as the platform asks for a wait, and returns its last error. It is
// for the requests of Listen. Send and Stream must not use it, because delivery retries those.
func RetryRateLimited(ctx context.Context, log *slog.Logger, call func() error) error {
	for {
		err := call()
		wait := RetryAfter(err)
		if wait <= 0 {
			return err
		}
		log.Warn("the platform asks for a pause", "wait", wait)
		Sleep(ctx, wait)
	}
}

// Sleep waits for d. It returns false if ctx is done first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// IsClosed reports whether the signal c has been closed.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Store passes messages to the inbox, unless there are none.
func Store(ctx context.Context, inbox Receiver, messages []Message) error {
	if len(messages) == 0 {
		return nil
	}
	if err := inbox.Receive(ctx, messages); err != nil {
		return fmt.Errorf("store the received messages: %w", err)
	}
	return nil
}

// MaskSecret hides a secret in a server's error message, which might repeat it.
func MaskSecret(text, secret string) string {
	if secret == "" {
		return text
	}
	return strings.ReplaceAll(text, secret, "[secret]")
}
