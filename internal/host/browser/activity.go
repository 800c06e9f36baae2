package browser

import (
	"errors"
	"fmt"
	"net/url"
	"sync"

	"errand/internal/text/redact"
)

const (
	// maxLines limits each category's lines, so that a noisy page cannot hide a blocked request.
	maxLines = 200
	// maxLine is the size limit of a line, in bytes.
	maxLine = 500
)

// A category is a kind of log line. Each category has its own limit.
type category string

const (
	logConsole     category = "console messages"
	logRequests    category = "requests"
	logConnections category = "connections"
	logBlocked     category = "refusals"
	logRestarts    category = "starts and crashes"
	logCleanUp     category = "clean-ups"
)

// An activityLog passes a limited number of short lines to a note function, one at a time.
type activityLog struct {
	mu     sync.Mutex
	note   func(string) // nil discards the lines
	counts map[category]int
}

func newActivityLog(note func(string)) *activityLog {
	return &activityLog{note: note, counts: map[category]int{}}
}

func (l *activityLog) add(c category, format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[c]++
	switch {
	case l.note == nil:
	case l.counts[c] <= maxLines:
		l.note(redact.Excerpt(fmt.Sprintf(format, args...), maxLine))
	case l.counts[c] == maxLines+1:
		l.note(fmt.Sprintf("further %s are left out", c))
	}
}

// addIfBlocked logs err if it matches ErrBlocked, and returns err.
func (l *activityLog) addIfBlocked(err error) error {
	if errors.Is(err, ErrBlocked) {
		l.add(logBlocked, "%v", err)
	}
	return err
}

// close makes the log discard all later lines.
func (l *activityLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.note = nil
}

// withoutPassword removes the user name and the password from a URL.
func withoutPassword(raw string) string {
	if u, err := url.Parse(raw); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return raw
}
