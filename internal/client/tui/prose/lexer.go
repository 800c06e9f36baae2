package prose

import (
	"strings"

	"errand/internal/client/tui/cells"
)

// A lexer colours code one line at a time. Its value between two lines is all that it needs of those above.
type lexer struct {
	language *language
	// within is the comment or string that the last line left open.
	within *enclosure
}

// A language is as much of one as colouring needs.
type language struct {
	// names and keywords are words with a space on either side.
	names, keywords string
	anyCase         bool
	// enclosures are tried in order.
	enclosures []enclosure
	// byLine, if set, styles whole lines instead.
	byLine func(line string) cells.Style
	// keys colours a word or a string that a colon follows.
	keys bool
}

// An enclosure is a comment or a string. With no end it runs to that of its line.
type enclosure struct {
	start, end string
	style      cells.Style
	// raw knows no backslash, long can span lines, and apart begins only at the start of a word.
	raw, long, apart bool
}

func lexerFor(name string) lexer {
	for i := range languages {
		if hasWord(languages[i].names, strings.ToLower(name)) {
			return lexer{language: &languages[i]}
		}
	}
	return lexer{}
}

func hasWord(words, word string) bool { return word != "" && strings.Contains(words, " "+word+" ") }

// scan emits spans that add up to the line.
func (l *lexer) scan(line string, emit func(cells.Span)) {
	switch {
	case l.language == nil:
		emit(cells.Plain.Span(line))
		return
	case l.language.byLine != nil:
		emit(l.language.byLine(line).Span(line))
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
	if e := l.within; e != nil {
		return l.enclosed(e, rest, 0), e.style
	}
	for i := range l.language.enclosures {
		if e := &l.language.enclosures[i]; strings.HasPrefix(rest, e.start) && (!e.apart || at == 0 || isBlank(line[at-1:at])) {
			size, style = l.enclosed(e, rest, len(e.start)), e.style
			break
		}
	}
	if size == 0 {
		size, style = l.language.word(rest)
	}
	if l.language.keys && size > 0 && style != cells.Muted && (rest[size:] == ":" || strings.HasPrefix(rest[size:], ": ")) {
		style = cells.Accent
	}
	return max(1, size), style
}

// enclosed returns where in text an enclosure ends, and notes if it does not.
func (l *lexer) enclosed(e *enclosure, text string, from int) int {
	l.within = nil
	for i := from; e.end != "" && i < len(text); i++ {
		if strings.HasPrefix(text[i:], e.end) {
			return i + len(e.end)
		}
		if text[i] == '\\' && !e.raw {
			i++
		}
	}
	if e.long {
		l.within = e
	}
	return len(text)
}

// word returns the name or number that text begins with, if any.
func (l *language) word(text string) (size int, style cells.Style) {
	for size < len(text) && (isWordByte(text[size]) || l.keys && size > 0 && text[size] == '-') {
		size++
	}
	word := text[:size]
	if l.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case size == 0:
	case '0' <= word[0] && word[0] <= '9':
		style = cells.Warn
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
