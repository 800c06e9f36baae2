package document

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"errand/internal/client"
)

// A token is a word, a Chinese or Japanese character, or a mark, with the differences that a quote
// may have folded away. Comparing tokens forgives white space, and never matches half of a word.
type token struct {
	text string
	client.Span
}

// The punctuation of Chinese that is not simply the wide form of an ASCII mark, and what each stands for.
const wideMarks, narrowMarks = "。、“”「」『』‘’【】〔〕《》〈〉—｡､", `.,""""""''[][]<><>-.,`

var narrowed = sync.OnceValue(func() map[rune]rune {
	marks := map[rune]rune{}
	for i, wide := range []rune(wideMarks) {
		marks[wide] = rune(narrowMarks[i])
	}
	for r := '!'; r <= '~'; r++ {
		if !isWordRune(r) {
			marks[r+'！'-'!'] = r
		}
	}
	return marks
})

func isIdeograph(r rune) bool {
	return r > unicode.MaxLatin1 && (unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || r == 'ー')
}

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)) && !isIdeograph(r)
}

// tokenize reads a line that begins at a place, in UTF-16 units. It passes over the markers of
// emphasis and code, and over the stretches of bytes in hidden, which are in order.
func tokenize(line string, at int, hidden [][2]int) (tokens []token) {
	var word []rune
	var span client.Span
	endWord := func() {
		if word != nil {
			tokens, word = append(tokens, token{norm.NFC.String(string(word)), span}), nil
		}
	}
	markerEnd := 0
	for i, r := range line {
		start := at
		at += utf16.RuneLen(r)
		for len(hidden) > 0 && hidden[0][1] <= i {
			hidden = hidden[1:]
		}
		if i >= markerEnd {
			markerEnd = i + markerAt(line, i)
		}
		switch narrow, isWide := narrowed()[r]; {
		case len(hidden) > 0 && hidden[0][0] <= i, unicode.IsSpace(r):
			endWord()
		case i < markerEnd || unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		case isWordRune(r):
			if word == nil {
				span.Start = start
			}
			word, span.End = append(word, unicode.ToLower(unicode.ToUpper(r))), at
		default:
			if endWord(); isWide {
				r = narrow
			}
			tokens = append(tokens, token{string(r), client.Span{Start: start, End: at}})
		}
	}
	endWord()
	return tokens
}

// markerAt returns the length of the inline marker at a place, or 0. It looks only at the marker's
// neighbours, so that a quote and the text that it was cut from are read alike.
func markerAt(line string, at int) int {
	c, rest := line[at], line[at+1:]
	switch {
	case c == '`', c == '\\' && rest != "" && strings.IndexByte("`*_~[]()#+-.!|<>", rest[0]) >= 0:
		return 1
	case c != '*' && c != '_' && c != '~', at > 0 && line[at-1] == c:
		return 0
	}
	after := strings.TrimLeft(rest, string(c))
	length := len(line) - at - len(after)
	// The ends of the line count as spaces.
	left, right := byte(' '), byte(' ')
	if before := strings.TrimSuffix(line[:at], `\`); before != "" {
		left = before[len(before)-1]
	}
	if after != "" {
		right = after[0]
	}
	between := func(set string) bool { return strings.IndexByte(set, left) >= 0 && strings.IndexByte(set, right) >= 0 }
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if c == '~' && length != 2 || c == '_' && between(digits+letters) || length == 1 && (between(digits) || between(" \t\n`")) {
		return 0 // as in ~/bin, max_age, 2*3 and rm *
	}
	return length
}

var patterns = sync.OnceValue(func() (p struct{ bare, opening, link *regexp.Regexp }) {
	p.bare = regexp.MustCompile("^[\\s\\pZ>]*(?:(?:```|~~~)[`~]*\\s*[\\w+-]*|[-=|:\\s\\pZ]+|[*\\s]{3,})[\\s\\pZ]*$")
	p.opening = regexp.MustCompile(`^(?:[\s\pZ]*(?:>|(?:#{1,6}|[-+*]|\d{1,9}[.)]|\[[ xX]\])[\s\pZ]))+`)
	p.link = regexp.MustCompile(`(!?\[)[^\[\]]*(\]\([^()]*\))|\|`)
	return p
})

// structure returns the stretches of a line that only lay it out: those of fences, rules, headings,
// lists, block quotes and tables and, with links, all of a link but its text.
func structure(line string, links bool) (stretches [][2]int) {
	if patterns().bare.MatchString(line) {
		return [][2]int{{0, len(line)}}
	}
	opening := len(patterns().opening.FindString(line))
	stretches = append(stretches, [2]int{0, opening})
	isRow := strings.HasPrefix(strings.TrimSpace(line[opening:]), "|")
	if !strings.ContainsAny(line, "[|") {
		return stretches
	}
	for _, found := range patterns().link.FindAllStringSubmatchIndex(line, -1) {
		if isLink := found[2] >= 0; isLink && links {
			stretches = append(stretches, [2]int{found[2], found[3]}, [2]int{found[4], found[5]})
		} else if !isLink && isRow {
			stretches = append(stretches, [2]int{found[0], found[1]})
		}
	}
	return stretches
}

// join returns tokens as text in which each stands between spaces.
func join(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(" " + t.text)
	}
	return text.String() + " "
}

func units(text string) (count int) {
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}
