package discord

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// renderedSize returns the rendered length in UTF-16 units, which is never less than the length that Discord
// counts.
func renderedSize(src string) int {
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
	w := markupWriter{text: utf16.Encode([]rune(text)), spans: spans}
	w.writeUntil(len(w.text))
	return w.out.String()
}

// A markupWriter writes a text and its style spans in Discord's dialect.
type markupWriter struct {
	text    []uint16
	pos     int
	spans   []markdown.Span // those not yet begun
	inQuote bool
	out     strings.Builder
}

// writeUntil writes the text up to end, including the spans that start before end.
func (w *markupWriter) writeUntil(end int) {
	for len(w.spans) > 0 && w.spans[0].Start < end {
		span := w.spans[0]
		w.spans = w.spans[1:]
		w.write(escape(w.take(span.Start)))
		w.writeSpan(span)
	}
	w.write(escape(w.take(end)))
}

func (w *markupWriter) writeSpan(s markdown.Span) {
	switch s.Style {
	case markdown.Bold:
		w.writeEmphasis("**", s)
	case markdown.Italic:
		w.writeEmphasis("*", s) // an underscore would not work inside a word
	case markdown.Strike:
		w.writeEmphasis("~~", s)
	case markdown.Code:
		code, fence := w.take(s.End), "`"
		if strings.Contains(code, "`") {
			code, fence = markdown.ZeroWidthSpace+breakBackticks(code, 1)+markdown.ZeroWidthSpace, "``"
		}
		w.writeMarkup(fence + code + fence)
	case markdown.Pre:
		if strings.ContainsFunc(s.Language, func(r rune) bool { return !markdown.IsWordChar(r) && !strings.ContainsRune("+-.#", r) }) {
			s.Language = ""
		}
		w.writeMarkup("```" + s.Language + "\n" + breakBackticks(w.take(s.End), 2) + "\n```")
	case markdown.Link:
		w.writeLink(s)
	case markdown.Quote:
		w.inQuote = w.lastByte() == '\n'
		if w.inQuote { // Discord has no quote inside a list item
			w.write("> ")
		}
		w.writeUntil(s.End)
		w.inQuote = false
	}
}

func (w *markupWriter) writeEmphasis(marker string, s markdown.Span) {
	w.writeMarkup(marker)
	w.writeUntil(s.End)
	w.writeMarkup(marker)
}

// writeLink writes a link. If Discord would reject the label or find markup in it, the address follows the
// label in parentheses, because backslash escapes do not work in a label.
func (w *markupWriter) writeLink(s markdown.Span) {
	label := w.peek(s.End)
	styled := len(w.spans) > 0 && w.spans[0].Start < s.End
	web := !strings.HasPrefix(strings.ToLower(s.URL), "mailto:")
	switch {
	case web && !styled && label == s.URL:
		w.write("<" + encodeLink(w.take(s.End), unsafeInLink) + ">")
	case web && !styled && isSafeLabel(label):
		w.write("[" + w.take(s.End) + "](<" + encodeLink(s.URL, unsafeInLink+"()") + ">)")
	default:
		if last := w.lastByte(); last != ' ' && last != '\n' {
			w.write(markdown.ZeroWidthSpace) // Otherwise "@" and the label could form a mention.
		}
		w.writeUntil(s.End)
		if web {
			w.write(" (<" + encodeLink(s.URL, unsafeInLink) + ">)")
		} else {
			w.write(" (" + escape(s.URL[len("mailto:"):]) + ")")
		}
	}
}

// isSafeLabel reports whether label has nothing that could be markup, including a list marker.
func isSafeLabel(label string) bool {
	return strings.IndexFunc(label, unicode.IsLetter) == 0 && !strings.ContainsFunc(label, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(` .,;!?'"/&+=%-’“”，。、：`, r)
	})
}

// peek returns the text from the current position to end. take does the same, and moves the position to end.
func (w *markupWriter) peek(end int) string { return string(utf16.Decode(w.text[w.pos:end])) }

func (w *markupWriter) take(end int) string {
	text := w.peek(end)
	w.pos = end
	return text
}

// writeMarkup writes markup, and separates it from an equal character just before it.
func (w *markupWriter) writeMarkup(markup string) {
	if w.lastByte() == markup[0] {
		w.write(markdown.ZeroWidthSpace)
	}
	w.write(markup)
}

func (w *markupWriter) write(s string) {
	if w.inQuote {
		s = strings.ReplaceAll(s, "\n", "\n> ")
	}
	w.out.WriteString(s)
}

// lastByte returns the last byte written, or a newline if nothing was written.
func (w *markupWriter) lastByte() byte {
	if out := w.out.String(); out != "" {
		return out[len(out)-1]
	}
	return '\n'
}

// breakBackticks splits each run of more than maxRun backticks with a zero-width space, because Discord has no
// longer code fences.
func breakBackticks(code string, maxRun int) string {
	return backtickRun.ReplaceAllStringFunc(code, func(run string) string {
		breaks := (len(run) - 1) / maxRun
		return strings.Repeat(strings.Repeat("`", maxRun)+markdown.ZeroWidthSpace, breaks) + run[breaks*maxRun:]
	})
}

var backtickRun = regexp.MustCompile("`+")
