package mdview

import (
	"strings"

	"errand/internal/client/tui/cells"
)

// A lexer highlights code one line at a time. Its value holds all the state that it needs from earlier lines.
//
// chroma v2.27.0 is not used: its lexers can only be imported together, which adds 10 ms and 2.7 MB of
// allocations to the start of every command.
type lexer struct {
	language *language
	// open is the comment or string that the previous line did not close.
	open *region
}

// A language holds the rules for highlighting one programming language.
type language struct {
	// fenceLabels select this language for a code block. Both lists have a space before and after each word.
	fenceLabels, keywords string
	ignoreCase            bool
	// regions are tried in order.
	regions []region
	// lineStyle, if set, styles whole lines and replaces the other rules.
	lineStyle func(line string) cells.Style
	// highlightKeys highlights a word or string that is followed by a colon.
	highlightKeys bool
}

// A region is a kind of comment or string. If end is empty, the region runs to the end of the line.
type region struct {
	start, end string
	style      cells.Style
	// A raw region has no backslash escapes. A multiline region can span lines. An afterSpace region begins
	// only after white space or at the start of a line.
	raw, multiline, afterSpace bool
}

func lexerFor(name string) lexer {
	for i := range languages {
		if hasWord(languages[i].fenceLabels, strings.ToLower(name)) {
			return lexer{language: &languages[i]}
		}
	}
	return lexer{}
}

func hasWord(words, word string) bool { return word != "" && strings.Contains(words, " "+word+" ") }

// scan splits a line into styled spans, and emits them in order.
func (l *lexer) scan(line string, emit func(cells.Span)) {
	switch {
	case l.language == nil:
		emit(cells.Plain.Span(line))
		return
	case l.language.lineStyle != nil:
		emit(l.language.lineStyle(line).Span(line))
		return
	}
	plain := 0
	for at := 0; at < len(line); {
		size, style := l.token(line, at)
		if style != cells.Plain {
			emit(cells.Plain.Span(line[plain:at]))
			emit(style.Span(line[at : at+size]))
			plain = at + size
		}
		at += size
	}
	emit(cells.Plain.Span(line[plain:]))
}

func (l *lexer) token(line string, at int) (size int, style cells.Style) {
	rest := line[at:]
	if r := l.open; r != nil {
		return l.scanRegion(r, rest, 0), r.style
	}
	for i := range l.language.regions {
		if r := &l.language.regions[i]; strings.HasPrefix(rest, r.start) && (!r.afterSpace || at == 0 || isBlank(line[at-1:at])) {
			size, style = l.scanRegion(r, rest, len(r.start)), r.style
			break
		}
	}
	if size == 0 {
		size, style = l.language.scanWord(rest)
	}
	if l.language.highlightKeys && size > 0 && style != cells.Muted && (rest[size:] == ":" || strings.HasPrefix(rest[size:], ": ")) {
		style = cells.Accent
	}
	return max(1, size), style
}

// scanRegion returns the offset in text at which a region ends. It records a multiline region that is still
// open.
func (l *lexer) scanRegion(r *region, text string, from int) int {
	l.open = nil
	for i := from; r.end != "" && i < len(text); i++ {
		if strings.HasPrefix(text[i:], r.end) {
			return i + len(r.end)
		}
		if text[i] == '\\' && !r.raw {
			i++
		}
	}
	if r.multiline {
		l.open = r
	}
	return len(text)
}

// scanWord returns the size and style of the name or number at the start of text. The size is zero if there
// is none.
func (l *language) scanWord(text string) (size int, style cells.Style) {
	for size < len(text) && (isWordByte(text[size]) || l.highlightKeys && size > 0 && text[size] == '-') {
		size++
	}
	word := text[:size]
	if l.ignoreCase {
		word = strings.ToLower(word)
	}
	switch {
	case size == 0:
	case '0' <= word[0] && word[0] <= '9':
		style = cells.Warning
	case hasWord(l.keywords, word):
		style = cells.Keyword
	case strings.HasPrefix(text[size:], "("):
		style = cells.Accent
	}
	return size, style
}

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
