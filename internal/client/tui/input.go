package tui

import (
	"os"
	"unicode/utf8"
)

// wholeCharacters is a terminal's input in which no read ends within a character. Bubble Tea drops one
// whose rest is 50 ms late, as it can be in a long paste over SSH.
type wholeCharacters struct {
	*os.File
	held []byte
}

func (w *wholeCharacters) Read(p []byte) (int, error) {
	n := copy(p, w.held)
	more, err := w.File.Read(p[n:])
	n += more
	whole := n
	for start := n - 1; start >= 0 && start > n-utf8.UTFMax; start-- {
		if utf8.RuneStart(p[start]) {
			if !utf8.FullRune(p[start:n]) {
				whole = start
			}
			break
		}
	}
	w.held = append(w.held[:0], p[whole:n]...)
	return whole, err
}
