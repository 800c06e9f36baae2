package browser

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"errand/internal/text/decode"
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
		l.note(oneLine(fmt.Sprintf(format, args...), maxLine))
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

// oneLine replaces runs of spaces and control characters with one space, and cuts text to about limit bytes.
// It cuts between words or the parts of a URL, because half a secret would not be masked.
func oneLine(text string, limit int) string {
	if len(text) > limit {
		for limit > 0 && !utf8.RuneStart(text[limit]) {
			limit--
		}
		text = text[:limit]
		if end := strings.LastIndexFunc(text, func(r rune) bool { return r > '~' || strings.ContainsRune(" \t\n\"?&,", r) }); end >= 0 {
			text = text[:end]
		}
		text += "…"
	}
	words := strings.FieldsFunc(decode.Repair(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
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
