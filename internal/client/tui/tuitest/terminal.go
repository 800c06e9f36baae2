// Package tuitest is a terminal emulator for tests. A test types keys and waits for text on the screen.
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

// timeout limits every wait. Only a failing test reaches it.
const timeout = time.Minute

// The byte sequences of special keys.
const (
	Enter    = "\r"
	Tab      = "\t"
	Esc      = "\x1b[27u" // This encoding cannot be mistaken for the start of another key.
	Up       = "\x1b[A"
	Down     = "\x1b[B"
	PageUp   = "\x1b[5~"
	CtrlHome = "\x1b[1;5H"
	CtrlEnd  = "\x1b[1;5F"
	AltEnter = "\x1b\r"
)

// Ctrl returns the byte that a letter sends together with the control key.
func Ctrl(letter byte) string { return string(letter & 0x1f) }

// A Terminal is an emulated terminal. The program under test writes its output to it.
type Terminal struct {
	t        testing.TB
	keyboard io.Writer

	mu       sync.Mutex
	emulator *vt.Emulator
	received bytes.Buffer
	modes    map[ansi.Mode]bool
	changed  chan struct{}
}

// New returns a terminal. It writes typed keys, and its replies to the program's queries, to keyboard.
func New(t testing.TB, width, height int, background color.Color, keyboard io.Writer) *Terminal {
	term := &Terminal{t: t, keyboard: keyboard, emulator: vt.NewEmulator(width, height), modes: map[ansi.Mode]bool{}, changed: make(chan struct{})}
	term.emulator.SetBackgroundColor(background)
	term.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { term.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { delete(term.modes, mode) },
	})
	go func() {
		_, _ = io.Copy(keyboard, term.emulator)
		_, _ = io.Copy(io.Discard, term.emulator) // An unread reply to a query would block Write.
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

// Resize changes the terminal's size. The caller must notify the program.
func (term *Terminal) Resize(width, height int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.emulator.Resize(width, height)
}

// Screen returns the visible text, without trailing spaces.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	lines := strings.Split(term.emulator.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// Output returns every byte that the program has written.
func (term *Terminal) Output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.received.String()
}

// ChangedModes lists the terminal settings that differ from what a shell expects.
func (term *Terminal) ChangedModes() (changes []string) {
	received := term.Output()
	if strings.LastIndex(received, ansi.SetModifyOtherKeys2) > strings.LastIndex(received, ansi.ResetModifyOtherKeys) {
		changes = append(changes, "modified keys")
	}
	if strings.Count(received, ansi.PushKittyKeyboard(1)) != strings.Count(received, ansi.PopKittyKeyboard(1)) {
		changes = append(changes, "keyboard protocol")
	}
	term.mu.Lock()
	defer term.mu.Unlock()
	for mode := range term.modes {
		if mode != ansi.ModeTextCursorEnable && mode != ansi.ModeAutoWrap {
			changes = append(changes, fmt.Sprint("mode ", mode.Mode()))
		}
	}
	if term.emulator.CursorHidden() {
		changes = append(changes, "hidden cursor")
	}
	slices.Sort(changes)
	return changes
}

// WaitUntil returns when condition is true. The condition is tested after each write.
func (term *Terminal) WaitUntil(what string, condition func() bool) {
	term.t.Helper()
	for deadline := time.After(timeout); ; {
		term.mu.Lock()
		changed := term.changed
		term.mu.Unlock()
		if condition() {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			term.t.Fatalf("the terminal never had %s:\n%s", what, term.Screen())
		}
	}
}

// WaitFor waits until the screen contains all the texts, and returns that screen. A text that begins with "!"
// must be absent.
func (term *Terminal) WaitFor(texts ...string) (screen string) {
	term.t.Helper()
	term.WaitUntil(fmt.Sprintf("%q", texts), func() bool {
		screen = term.Screen()
		return !slices.ContainsFunc(texts, func(text string) bool {
			text, absent := strings.CutPrefix(text, "!")
			return strings.Contains(screen, text) == absent
		})
	})
	return screen
}

// WaitForOutput returns when the program has written the given bytes.
func (term *Terminal) WaitForOutput(sequence string) {
	term.t.Helper()
	term.WaitUntil(fmt.Sprintf("the bytes %q", sequence), func() bool { return strings.Contains(term.Output(), sequence) })
}
