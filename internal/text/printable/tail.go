package printable

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// maxLine is how many bytes of each line a Tail keeps.
const maxLine = 1 << 10

// escapeSequence matches a color or cursor code, a title or link, or a short code. Each may be cut off.
var escapeSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\a\x1b\n]*|[ -/]*[0-~]?)`)
})

// StripControls removes color codes and other characters that would control a terminal.
func StripControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, escapeSequence().ReplaceAllString(text, ""))
}

// A Tail keeps the last lines of what a program prints. Text after a carriage return replaces its line, as
// progress bars expect.
type Tail struct {
	// Limit is the number of lines to keep.
	Limit int

	// lines still hold their control codes, because most lines are never shown.
	lines   []string
	dropped int
	// open means that the last line has not ended. returned means that the next text replaces it.
	open, returned bool
}

// Add appends text, which may end anywhere between two characters.
func (t *Tail) Add(text string) {
	for line := range strings.Lines(text) {
		if !t.open {
			t.lines, t.returned = append(t.lines, ""), false
		}
		if len(t.lines) > t.Limit {
			t.lines, t.dropped = t.lines[1:], t.dropped+1
		}
		line, ended := strings.CutSuffix(line, "\n")
		t.open = !ended
		last := &t.lines[len(t.lines)-1]
		for i, part := range strings.Split(line, "\r") {
			if t.returned = t.returned || i > 0; part == "" {
				continue
			}
			if t.returned && StripControls(part[:min(len(part), maxLine)]) != "" {
				*last, t.returned = "", false
			}
			*last += strings.Clone(part[:min(len(part), maxLine-len(*last))]) // the copy frees the rest of text
		}
	}
}

// Dropped returns the number of earlier lines that were not kept.
func (t *Tail) Dropped() int { return t.dropped }

// LastLine returns the last line that is not blank, without its indentation.
func (t *Tail) LastLine() string {
	for _, line := range slices.Backward(t.lines) {
		if line = cleanLine(line); line != "" {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// Text returns the lines without control codes. It leaves out the lines that the caller also shows at the end
// of another text, such as an error that quotes the output.
func (t *Tail) Text(alsoShown ...string) string {
	var shown []string
	for _, text := range alsoShown {
		other := Tail{Limit: t.Limit}
		other.Add(text)
		for _, line := range other.lines {
			_, quoted, _ := strings.Cut(line, ": ") // an error's first line begins with the exit status
			shown = append(shown, strings.TrimSpace(cleanLine(line)), strings.TrimSpace(cleanLine(strings.TrimPrefix(quoted, "…"))))
		}
	}
	var kept []string
	for _, line := range t.lines {
		if line = cleanLine(line); line == "" || !slices.Contains(shown, strings.TrimSpace(line)) {
			kept = append(kept, line)
		}
	}
	return strings.Trim(strings.Join(kept, "\n"), "\n")
}

func cleanLine(line string) string {
	return strings.TrimRightFunc(StripControls(strings.ToValidUTF8(line, "")), unicode.IsSpace)
}
