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
	// maxLines is how many lines are noted on each subject, so that a chatty page cannot crowd out a refusal.
	maxLines = 200
	// maxLine is the length of one, in bytes.
	maxLine = 500
)

// A subject is a kind of evidence.
type subject string

const (
	console     subject = "console messages"
	requests    subject = "requests"
	connections subject = "connections"
	refusals    subject = "refusals"
	restarts    subject = "starts and crashes"
	cleanUp     subject = "clean-ups"
)

// evidence passes a bounded number of short lines to a note function, one at a time.
type evidence struct {
	mu     sync.Mutex
	note   func(string) // nil drops them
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

// refused notes err if it is a refusal, and returns it.
func (e *evidence) refused(err error) error {
	if errors.Is(err, ErrBlocked) {
		e.add(refusals, "%v", err)
	}
	return err
}

// end drops whatever comes later.
func (e *evidence) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.note = nil
}

// oneLine evens out blanks and control characters, and cuts text to about most bytes. It cuts
// between words or the parts of a URL, since half a secret would match no mask.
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

// withoutPassword returns a URL fit to be shown.
func withoutPassword(raw string) string {
	if u, err := url.Parse(raw); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return raw
}
