package tui

import (
	"os"
	"unicode/utf8"
)

// A utf8Reader reads terminal input and never ends a read in the middle of a character. Bubble Tea drops a
// character whose last bytes arrive 50 ms late, which can happen in a long paste over SSH.
type utf8Reader struct {
	*os.File
	partial []byte
}

func (r *utf8Reader) Read(p []byte) (int, error) {
	n := copy(p, r.partial)
	more, err := r.File.Read(p[n:])
	n += more
	complete := n
	for start := n - 1; start >= 0 && start > n-utf8.UTFMax; start-- {
		if utf8.RuneStart(p[start]) {
			if !utf8.FullRune(p[start:n]) {
				complete = start
			}
			break
		}
	}
	r.partial = append(r.partial[:0], p[complete:n]...)
	return complete, err
}
