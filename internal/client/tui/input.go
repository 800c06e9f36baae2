package tui

import (
	"os"
	"unicode/utf8"
)

// A utf8Reader reads terminal input and never ends a read in the middle of a character. Bubble Tea drops a
// character whose last bytes arrive 50 ms late, which can happen in a long paste over SSH.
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
