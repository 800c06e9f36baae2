package agenttest

import (
	"errors"
	"strings"
	"testing"

	"errand/internal/agent"
)

// WantError checks that err contains the words, and that it matches mark if mark is not nil. It also checks
// that err matches none of the other errors that control recovery.
func WantError(t testing.TB, err, mark error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %q", words)
	}
	if mark != nil && !errors.Is(err, mark) {
		t.Errorf("error %q does not match %q", err, mark)
	}
	for _, other := range []error{agent.ErrCutOff, agent.ErrNotStarted, agent.ErrSessionLost} {
		if errors.Is(err, other) && !errors.Is(mark, other) {
			t.Errorf("error %q matches %q", err, other)
		}
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
}
