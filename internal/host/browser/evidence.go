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
type subject string

const (
	console     subject = "console messages"
	requests    subject = "requests"
	connections subject = "connections"
	refusals    subject = "refusals"
	restarts    subject = "starts and crashes"
	cleanUp     subject = "clean-ups"
)

// An activityLog passes a limited number of short lines to a note function, one at a time.
type evidence struct {
	mu     sync.Mutex
	note   func(string) // nil discards the lines
	counts map[subject]int
}

func newEvidence(note func(string)) *evidence {
	return &evidence{note: note, counts: map[subject]int{}}
}

func (e *evidence) add(s subject, format string, args ...any) {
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
func (e *evidence) refused(err error) error {
	if errors.Is(err, ErrBlocked) {
		e.add(refusals, "%v", err)
	}
	return err
}

// close makes the log discard all later lines.
func (e *evidence) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.note = nil
}

// oneLine replaces runs of spaces and control characters with one space, and cuts text to about limit bytes.
// It cuts between words or between the parts of a URL, because the redactor would not recognize half of a
// secret.
func oneLine(text string, most int) string {
	if len(text) > most {
		text = text[:most]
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
