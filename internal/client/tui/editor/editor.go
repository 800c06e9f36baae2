// Package editor is a multi-line text field with a history and the usual editing keys of a shell.
//
// The textarea of bubbles v2.2.2 does not suit pasted code and logs: it turns tabs into spaces, drops all
// lines after the 10,000th, and takes 617 ms per key in a 1 MB draft. This editor takes 14 ms (BenchmarkKey).
package editor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/client/tui/cells"
	"errand/internal/text/printable"
)

// MaxTextBytes limits the size of a draft. It equals the server's limit on a prompt.
const MaxTextBytes = 1 << 20

// An Editor holds a draft, which contains only printable text. The zero value is an empty editor.
type Editor struct {
	text string
	// cursor is a byte offset in text, at a boundary between characters.
	cursor int
	layout cells.Layout
	// lineStarts holds the offset of each wrapped line. It is nil after a change. top is the index of the
	// first visible line.
	lineStarts []int
	top        int
	history    history
}

// Text returns the draft.
func (e *Editor) Text() string { return e.text }

// SetText replaces the draft.
func (e *Editor) SetText(text string) { e.replace(0, len(e.text), normalize(text)) }

// Insert adds text at the cursor. If the draft would become too long, it adds nothing and returns an error.
func (e *Editor) Insert(text string) error {
	if text = normalize(text); len(e.text)+len(text) > MaxTextBytes {
		return fmt.Errorf("a message can have %d MiB of text; attach the rest as a file", MaxTextBytes>>20)
	}
	e.replace(e.cursor, e.cursor, text)
	return nil
}

// normalize makes text printable and converts line endings. Terminals paste lines with a single carriage
// return.
func normalize(text string) string {
	return printable.Text(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
}

// Word returns the part of the current word that is before the cursor.
func (e *Editor) Word() string {
	before := e.text[:e.cursor]
	return before[len(strings.TrimRightFunc(before, func(r rune) bool { return !unicode.IsSpace(r) })):]
}

// SetWord replaces the text that Word returns.
func (e *Editor) SetWord(word string) { e.replace(e.cursor-len(e.Word()), e.cursor, normalize(word)) }

// Submit adds the draft to the history, clears the editor, and returns the draft.
func (e *Editor) Submit() string {
	text := e.text
	e.history.add(text)
	e.SetText("")
	return text
}

// PrependHistory adds older texts, given oldest first, to the start of the history.
func (e *Editor) PrependHistory(texts []string) { e.history.prepend(texts) }

// HandleKey handles a key that moves the cursor or deletes text. It returns false for other keys.
func (e *Editor) HandleKey(key string) bool {
	switch key {
	case "left", "ctrl+b":
		e.cursor = e.prevOffset()
	case "right", "ctrl+f":
		e.cursor = e.nextOffset()
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart(e.cursor)
	case "end", "ctrl+e":
		e.cursor = e.lineEnd()
	case "up":
		e.moveVertically(-1)
	case "down":
		e.moveVertically(1)
	case "backspace", "shift+backspace", "ctrl+h":
		e.replace(e.prevOffset(), e.cursor, "")
	case "delete", "ctrl+d":
		e.replace(e.cursor, e.nextOffset(), "")
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		e.replace(e.wordStart(), e.cursor, "")
	case "alt+d":
		e.replace(e.cursor, e.wordEnd(), "")
	case "ctrl+u":
		e.replace(min(e.lineStart(e.cursor), e.prevOffset()), e.cursor, "")
	case "ctrl+k":
		e.replace(e.cursor, max(e.lineEnd(), e.nextOffset()), "")
	default:
		return false
	}
	return true
}

func (e *Editor) replace(from, to int, with string) {
	e.text, e.cursor, e.lineStarts = e.text[:from]+with+e.text[to:], from+len(with), nil
}

func (e *Editor) lineStart(at int) int { return strings.LastIndexByte(e.text[:at], '\n') + 1 }

func (e *Editor) lineEnd() int {
	line, _, _ := strings.Cut(e.text[e.cursor:], "\n")
	return e.cursor + len(line)
}

// prevOffset returns the offset of the character before the cursor. It scans from the start of the line,
// because character boundaries can only be found by reading forward.
func (e *Editor) prevOffset() (at int) {
	for next := e.lineStart(max(0, e.cursor-1)); next < e.cursor; {
		size, _ := e.layout.NextChar(e.text[next:])
		at, next = next, next+size
	}
	return at
}

func (e *Editor) nextOffset() int {
	if e.cursor == len(e.text) {
		return e.cursor
	}
	size, _ := e.layout.NextChar(e.text[e.cursor:])
	return e.cursor + size
}

func isWordRune(r rune) bool  { return !isSeparator(r) }
func isSeparator(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) && r != '_' }

func (e *Editor) wordStart() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.text[:e.cursor], isSeparator), isWordRune))
}

func (e *Editor) wordEnd() int {
	return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.text[e.cursor:], isSeparator), isWordRune))
}

// moveVertically moves the cursor up or down by one line. From the first or last line, it moves through the
// history.
func (e *Editor) moveVertically(by int) {
	x, y := e.position()
	if y += by; y < 0 || y >= len(e.lineStarts) {
		if text, ok := e.history.move(by, e.text); ok {
			e.SetText(text)
		}
		return
	}
	line := e.line(y)
	if y+1 < len(e.lineStarts) { // The offset at the end of this line belongs to the next line.
		_, size := utf8.DecodeLastRuneInString(line)
		line = line[:len(line)-size]
	}
	e.cursor = e.lineStarts[y] + cells.Layout{Width: x, Method: e.layout.Method}.FitBytes(line)
}

func (e *Editor) line(y int) string {
	if y+1 < len(e.lineStarts) {
		return e.text[e.lineStarts[y]:e.lineStarts[y+1]]
	}
	return e.text[e.lineStarts[y]:]
}

// position returns the cursor's column and line within the whole draft.
func (e *Editor) position() (x, y int) {
	if e.lineStarts == nil {
		e.lineStarts = []int{0}
		for at := 0; at < len(e.text); {
			if at += e.layout.LineBreak(e.text[at:]); at < len(e.text) || strings.HasSuffix(e.text, "\n") {
				e.lineStarts = append(e.lineStarts, at)
			}
		}
	}
	y, exact := slices.BinarySearch(e.lineStarts, e.cursor)
	if !exact {
		y--
	}
	return e.layout.Measure(e.text[e.lineStarts[y]:e.cursor]), y
}

// View returns up to height lines around the cursor, the cursor's position within them, and the total number
// of lines.
func (e *Editor) View(layout cells.Layout, height int) (lines []cells.Line, x, y, total int) {
	if layout = layout.Narrow(2); layout != e.layout { // Leave room for a trailing space and the cursor.
		e.layout, e.lineStarts = layout, nil
	}
	x, y = e.position()
	e.top = max(0, y-height+1, min(e.top, y, len(e.lineStarts)-height))
	for i := e.top; i < min(len(e.lineStarts), e.top+height); i++ {
		lines = append(lines, cells.Plain.Line(strings.TrimSuffix(e.line(i), "\n")))
	}
	return lines, x, y - e.top, len(e.lineStarts)
}

// maxHistory is how many earlier drafts are kept.
const maxHistory = 500

// A history holds the earlier drafts, oldest first.
type history struct {
	texts []string
	// offset counts the steps back to the text that is shown. draft saves the text that was being written
	// before the first step.
	offset int
	draft  string
}

func (h *history) add(text string) {
	h.offset = 0
	if strings.TrimSpace(text) != "" {
		h.texts = append(slices.DeleteFunc(h.texts, func(old string) bool { return old == text }), text)
		h.texts = h.texts[max(0, len(h.texts)-maxHistory):]
	}
}

func (h *history) prepend(texts []string) {
	for _, text := range slices.Backward(texts) {
		if text != "" && len(h.texts) < maxHistory && !slices.Contains(h.texts, text) {
			h.texts = slices.Insert(h.texts, 0, text)
		}
	}
}

// move returns the next older text if by is -1, or the next newer text if by is 1. It returns false if there
// is no such text.
func (h *history) move(by int, shown string) (text string, ok bool) {
	offset := h.offset - by
	if offset < 0 || offset > len(h.texts) {
		return "", false
	}
	if h.offset == 0 {
		h.draft = shown
	}
	h.offset = offset
	if offset == 0 {
		return h.draft, true
	}
	return h.texts[len(h.texts)-offset], true
}
