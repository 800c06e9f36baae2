// Package tuitest is a terminal emulator that tests type on and wait for.
package tuitest

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// patience bounds every wait. Only a failing test comes near it.
const patience = time.Minute

// What some keys send.
const (
	Enter    = "\r"
	Tab      = "\t"
	Esc      = "\x1b[27u" // the form that cannot be taken for the start of another key
	Up       = "\x1b[A"
	Down     = "\x1b[B"
	PageUp   = "\x1b[5~"
	CtrlHome = "\x1b[1;5H"
	CtrlEnd  = "\x1b[1;5F"
	AltEnter = "\x1b\r"
)

// Ctrl returns what a letter sends with the control key.
func Ctrl(letter byte) string { return string(letter & 0x1f) }

// A Terminal takes a program's output through Write.
type Terminal struct {
	t        testing.TB
	keyboard io.Writer

	mu       sync.Mutex
	emulator *vt.Emulator
	received bytes.Buffer
	modes    map[ansi.Mode]bool
	changed  chan struct{}
}

// New returns a terminal whose keys, and answers to the program's queries, go to keyboard.
func New(t testing.TB, width, height int, background color.Color, keyboard io.Writer) *Terminal {
	term := &Terminal{t: t, keyboard: keyboard, emulator: vt.NewEmulator(width, height), modes: map[ansi.Mode]bool{}, changed: make(chan struct{})}
	term.emulator.SetBackgroundColor(background)
	term.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { term.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { delete(term.modes, mode) },
	})
	go func() {
		_, _ = io.Copy(keyboard, term.emulator)
		_, _ = io.Copy(io.Discard, term.emulator) // an answer that nobody reads would block Write
	}()
	t.Cleanup(func() { term.emulator.InputPipe().(io.Closer).Close() })
	return term
}

func (term *Terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	close(term.changed)
	term.changed = make(chan struct{})
	term.received.Write(p)
	return term.emulator.Write(p)
}

// Type sends keys.
func (term *Terminal) Type(keys ...string) { fmt.Fprint(term.keyboard, strings.Join(keys, "")) }

// Paste sends text as a bracketed paste.
func (term *Terminal) Paste(text string) {
	term.Type(ansi.BracketedPasteStart, text, ansi.BracketedPasteEnd)
}

// Resize changes the grid. Telling the program is up to the caller.
func (term *Terminal) Resize(width, height int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(width, height)
}

// Screen returns the text on it, without the spaces at the ends of lines.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	lines := strings.Split(term.emulator.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// Received returns every byte that the program has written.
func (term *Terminal) Received() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.received.String()
}

// Altered lists the ways in which the terminal is not as a shell expects it.
func (term *Terminal) Altered() (ways []string) {
	received := term.Received()
	if strings.LastIndex(received, ansi.SetModifyOtherKeys2) > strings.LastIndex(received, ansi.ResetModifyOtherKeys) {
		ways = append(ways, "modified keys")
	}
	if strings.Count(received, ansi.PushKittyKeyboard(1)) != strings.Count(received, ansi.PopKittyKeyboard(1)) {
		ways = append(ways, "keyboard protocol")
	}
	term.mu.Lock()
	defer term.mu.Unlock()
	for mode := range term.modes {
		if mode != ansi.ModeTextCursorEnable && mode != ansi.ModeAutoWrap {
			ways = append(ways, fmt.Sprint("mode ", mode.Mode()))
		}
	}
	if term.emulator.CursorHidden() {
		ways = append(ways, "hidden cursor")
	}
	slices.Sort(ways)
	return ways
}

// Until returns when holds is true, which is tested after each write.
func (term *Terminal) Until(what string, holds func() bool) {
	term.t.Helper()
	for deadline := time.After(patience); ; {
		term.mu.Lock()
		changed := term.changed
		term.mu.Unlock()
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			term.t.Fatalf("the terminal never had %s:\n%s", what, term.Screen())
		}
	}
}

// Shows returns the first screen that has each of some texts. One that begins with "!" must be absent.
func (term *Terminal) Shows(texts ...string) (screen string) {
	term.t.Helper()
	term.Until(fmt.Sprintf("%q", texts), func() bool {
		screen = term.Screen()
		return !slices.ContainsFunc(texts, func(text string) bool {
			text, absent := strings.CutPrefix(text, "!")
			return strings.Contains(screen, text) == absent
		})
	})
	return screen
}

// Receives returns when the program has written a sequence.
func (term *Terminal) Receives(sequence string) {
	term.t.Helper()
	term.Until(fmt.Sprintf("the bytes %q", sequence), func() bool { return strings.Contains(term.Received(), sequence) })
}
