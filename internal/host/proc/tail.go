package proc

import (
	"strings"
	"sync"
	"unicode/utf8"

	"errand/internal/text/printable"
	"errand/internal/text/redact"
)

// maxTrim is how many more bytes a Tail drops at its cut, in order to start with a whole line or word.
const maxTrim = 256

// A Tail is a writer that keeps the end of a program's output. It masks secrets before it cuts the
// text, because no redactor would recognize the second half of a secret. It is safe for concurrent use.
type Tail struct {
	limit int

	mu     sync.Mutex
	masker *redact.Stream
	kept   []byte
	total  int
}

// NewTail returns a Tail that keeps up to limit bytes.
func NewTail(limit int, redactor *redact.Redactor) *Tail {
	return &Tail{limit: limit, masker: redactor.Stream()}
}

// Write never fails.
func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	masked := t.masker.Write(string(data))
	t.total += len(masked)
	t.kept = append(t.kept, masked...)
	if len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.limit:]...)
	}
	return len(data), nil
}

// Text returns the masked end of the output, and the number of bytes before it that were dropped.
func (t *Tail) Text() (text string, dropped int) {
	t.mu.Lock()
	pending := t.masker.Peek()
	text, total := string(t.kept)+pending, t.total+len(pending)
	t.mu.Unlock()
	if total > t.limit {
		text = trimPartialStart(text[len(text)-t.limit:])
	}
	return text, total - len(text)
}

// trimPartialStart drops the first line of a cut text if that line is short, or else the first word, or else
// maxTrim bytes. This also removes the rest of a secret that only the caller knows.
func trimPartialStart(text string) string {
	end := min(len(text)/2, maxTrim)
	for _, separators := range []string{"\n", " \t\r"} {
		if i := strings.IndexAny(text[:end], separators); i >= 0 {
			return text[i+1:]
		}
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return text[end:]
}

// String returns the end of the output in a form that fits an error message.
func (t *Tail) String() string {
	text, dropped := t.Text()
	if dropped > 0 {
		text = "… " + text
	}
	return strings.TrimSpace(printable.StripControls(text))
}
