package discord

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

const zeroWidthSpace = "\u200b"

// size returns the rendered length in UTF-16 units, which is never less than the length that Discord counts.
func size(src string) int {
	return max(markdown.UTF16Len(escape(src)), markdown.UTF16Len(render(channel.Content{Markdown: src})))
}

// render converts content to Discord's dialect, which differs from Markdown in most details. It parses the
// Markdown and writes new markup, so no markup from the source passes through unchecked.
func render(content channel.Content) string {
	if content.Plain {
		return escape(content.Markdown)
	}
	text, spans := markdown.Entities(content.Markdown)
	if len(spans) == 0 {
		return escape(text)
	}
	w := writer{text: utf16.Encode([]rune(text)), spans: spans}
	w.until(len(w.text))
	return w.out.String()
}

// A writer writes a text and its style spans in Discord's dialect.
type writer struct {
	text   []uint16
	at     int
	spans  []markdown.Span // those not yet begun
	quoted bool
	out    strings.Builder
}

// until writes the text up to end, including the spans that start before end.
func (w *writer) until(end int) {
	for len(w.spans) > 0 && w.spans[0].Start < end {
		span := w.spans[0]
		w.spans = w.spans[1:]
		w.write(escape(w.take(span.Start)))
		w.span(span)
	}
	w.write(escape(w.take(end)))
}

func (w *writer) span(s markdown.Span) {
	switch s.Style {
	case markdown.Bold:
		w.emphasis("**", s)
	case markdown.Italic:
		w.emphasis("*", s) // an underscore would not work inside a word
	case markdown.Strike:
		w.emphasis("~~", s)
	case markdown.Code:
		code, fence := w.take(s.End), "`"
		if strings.Contains(code, "`") {
			code, fence = zeroWidthSpace+breakTicks(code, 1)+zeroWidthSpace, "``"
		}
		w.mark(fence + code + fence)
	case markdown.Pre:
		if strings.ContainsFunc(s.Language, func(r rune) bool { return !isWord(r) && !strings.ContainsRune("+-.#", r) }) {
			s.Language = ""
		}
		w.mark("```" + s.Language + "\n" + breakTicks(w.take(s.End), 2) + "\n```")
	case markdown.Link:
		w.link(s)
	case markdown.Quote:
		w.quoted = w.last() == '\n'
		if w.quoted { // Discord has no quote inside a list item
			w.write("> ")
		}
		w.until(s.End)
		w.quoted = false
	}
}

func (w *writer) emphasis(marker string, s markdown.Span) {
	w.mark(marker)
	w.until(s.End)
	w.mark(marker)
}

// link writes a link. If Discord would reject the label or find markup in it, the address follows the label
// in parentheses, because backslash escapes do not work in a label.
func (w *writer) link(s markdown.Span) {
	label := w.peek(s.End)
	styled := len(w.spans) > 0 && w.spans[0].Start < s.End
	web := !strings.HasPrefix(strings.ToLower(s.URL), "mailto:")
	switch {
	case web && !styled && label == s.URL:
		w.write("<" + encodeLink(w.take(s.End), unsafeInLink) + ">")
	case web && !styled && safeLabel(label):
		w.write("[" + w.take(s.End) + "](<" + encodeLink(s.URL, unsafeInLink+"()") + ">)")
	default:
		if last := w.last(); last != ' ' && last != '\n' {
			w.write(zeroWidthSpace) // Otherwise "@" and the label could form a mention.
		}
		w.until(s.End)
		if web {
			w.write(" (<" + encodeLink(s.URL, unsafeInLink) + ">)")
		} else {
			w.write(" (" + escape(s.URL[len("mailto:"):]) + ")")
		}
	}
}

// safeLabel reports whether label has nothing that could be markup, including a list marker.
func safeLabel(label string) bool {
	return strings.IndexFunc(label, unicode.IsLetter) == 0 && !strings.ContainsFunc(label, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(` .,;!?'"/&+=%-’“”，。、：`, r)
	})
}

// peek returns the text from the current position to end. take does the same, and moves the position to end.
func (w *writer) peek(end int) string { return string(utf16.Decode(w.text[w.at:end])) }

func (w *writer) take(end int) string {
	text := w.peek(end)
	w.at = end
	return text
}

// mark writes markup, and separates it from an equal character just before it.
func (w *writer) mark(markup string) {
	if w.last() == markup[0] {
		w.write(zeroWidthSpace)
	}
	w.write(markup)
}

func (w *writer) write(s string) {
	if w.quoted {
		s = strings.ReplaceAll(s, "\n", "\n> ")
	}
	w.out.WriteString(s)
}

// last returns the last byte written, or a newline if nothing was written.
func (w *writer) last() byte {
	if out := w.out.String(); out != "" {
		return out[len(out)-1]
	}
	return '\n'
}

// breakTicks splits each run of more than maxRun backticks with a zero-width space, because Discord has no
// longer code fences.
func breakTicks(code string, most int) string {
	var out strings.Builder
	run := 0
	for i := range len(code) {
		run++
		if code[i] != '`' {
			run = 0
		} else if run > most {
			out.WriteString(zeroWidthSpace)
			run = 1
		}
		out.WriteByte(code[i])
	}
	return out.String()
}
