package cli

import (
	"bufio"
	"os"

	"golang.org/x/term"
)

// A keyboard reads lines from the terminal, but only on request. Reading earlier would suspend a background
// job, and would consume input that the user typed ahead for the shell.
type keyboard struct {
	scanner *bufio.Scanner
	// pending receives the line that is being read. It is closed at the end of input.
	pending chan string
}

// openKeyboard returns nil if standard input is not a terminal.
func openKeyboard() *keyboard {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	return &keyboard{scanner: bufio.NewScanner(os.Stdin)}
}

// startRead discards what has been typed so far, and starts to read the next line.
func (k *keyboard) startRead() {
	_ = discardInput(os.Stdin.Fd()) // If this fails, the question can still be asked.
	if k.pending != nil && len(k.pending) == 0 {
		return
	}
	pending := make(chan string, 1)
	k.pending = pending
	go func() {
		if k.scanner.Scan() {
			pending <- k.scanner.Text()
		} else {
			close(pending)
		}
	}()
}

// line returns the channel that receives the next line. It is nil, and so blocks forever, if no line is being
// read.
func (k *keyboard) line() <-chan string {
	if k == nil {
		return nil
	}
	return k.pending
}
