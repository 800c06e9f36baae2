package browser

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"unicode"
)

const (
	// maxLines is how many lines are logged in each category, so that a noisy page cannot hide a blocked
	// request.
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

func (e *activityLog) add(s category, format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch e.counts[s]++; {
	case e.note == nil:
	case e.counts[s] <= maxLines:
		e.note(oneLine(fmt.Sprintf(format, args...), maxLine))
	case e.counts[s] == maxLines+1:
		e.note(fmt.Sprintf("further %s are left out", s))
	}
}

// addIfBlocked logs err if it matches ErrBlocked, and returns err.
func (e *activityLog) addIfBlocked(err error) error {
	if errors.Is(err, ErrBlocked) {
		e.add(logBlocked, "%v", err)
	}
	return err
}

// close makes the log discard all later lines.
func (e *activityLog) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.note = nil
}

// oneLine replaces runs of spaces and control characters with one space, and cuts text to about limit bytes.
// It cuts between words or between the parts of a URL, because the redactor would not recognize half of a
// secret.
func oneLine(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit]
		if end := strings.LastIndexFunc(text, func(r rune) bool { return r > '~' || strings.ContainsRune(" \t\n\"?&,", r) }); end >= 0 {
			text = text[:end]
		}
		text += "…"
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}

// withoutPassword removes the user name and the password from a URL.
func withoutPassword(raw string) string {
	if u, err := url.Parse(raw); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return raw
}
