package cells

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// A Theme holds the ANSI SGR parameters of each colour, from Muted to Error. No theme sets a background.
type Theme [6]string

// The themes. Native uses the terminal's own colours, for when the background colour is unknown.
var (
	Native  = Theme{"2", "36", "35", "32", "33", "31"}
	Dark    = Theme{"38;5;246", "38;5;75", "38;5;176", "38;5;114", "38;5;179", "38;5;210"}
	Light   = Theme{"38;5;241", "38;5;25", "38;5;90", "38;5;22", "38;5;94", "38;5;124"}
	NoColor = Theme{"2"}
)

// attributes holds the ANSI SGR parameters of the styles from Bold to Strike.
var attributes = [...]string{"1", "3", "4", "9"}

// Render returns the lines as a frame. Each line is made printable and is truncated to the layout's width.
func (t Theme) Render(lines []Line, layout Layout) string {
	var frame strings.Builder
	for i, line := range lines {
		if i > 0 {
			frame.WriteByte('\n')
		}
		for _, span := range layout.Truncate(line) {
			if layout.Method == ansi.WcWidth {
				span.Text = splitEmoji(span.Text)
			}
			t.renderSpan(&frame, span)
		}
	}
	return frame.String()
}

func (t Theme) renderSpan(frame *strings.Builder, span Span) {
	if span.Style == Plain || span.Text == "" {
		frame.WriteString(span.Text)
		return
	}
	frame.WriteString("\x1b[0")
	for i, parameter := range attributes {
		if span.Style&(1<<i) != 0 {
			frame.WriteString(";" + parameter)
		}
	}
	if colour := bits.Len16(uint16(span.Style)) - 1 - len(attributes); colour >= 0 && t[colour] != "" {
		frame.WriteString(";" + t[colour])
	}
	frame.WriteString("m" + span.Text + "\x1b[m")
}

// splitEmoji removes the invisible characters that join emoji or widen a symbol. Unless a terminal reports
// how it measures them, their width is unknown, and the rest of the line could shift.
func splitEmoji(text string) string {
	const joiner, emojiForm = "\u200d", "\ufe0f"
	text = strings.ReplaceAll(text, emojiForm, "")
	if !strings.Contains(text, joiner) {
		return text
	}
	parts := strings.Split(text, joiner)
	for i := 1; i < len(parts); i++ {
		// Some scripts need the joiner between letters.
		if first, _ := utf8.DecodeRuneInString(parts[i]); !unicode.IsSymbol(first) {
			parts[i] = joiner + parts[i]
		}
	}
	return strings.Join(parts, "")
}
