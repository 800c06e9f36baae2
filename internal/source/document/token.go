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

// A token is a normalized word, Chinese or Japanese character, or punctuation mark. Quotes are compared token
// by token, so white space is ignored and half of a word never matches.
type token struct {
	text string
	client.Span
}

// cjkPunctuation lists the Chinese punctuation that is not just the full-width form of an ASCII character.
// asciiPunctuation has the ASCII equivalent at the same index.
const cjkPunctuation, asciiPunctuation = "。、“”「」『』‘’【】〔〕《》〈〉—｡､", `.,""""""''[][]<><>-.,`

// toASCII maps full-width and Chinese punctuation to ASCII.
var toASCII = sync.OnceValue(func() map[rune]rune {
	marks := map[rune]rune{}
	for i, wide := range []rune(cjkPunctuation) {
		marks[wide] = rune(asciiPunctuation[i])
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

// tokenize splits a line into tokens. offset is where the line starts in its text, in UTF-16 units. It skips
// Markdown's emphasis and code markers, and the byte ranges in hidden, which must be sorted.
func tokenize(line string, offset int, hidden [][2]int) (tokens []token) {
	var word []rune
	var span client.Span
	endWord := func() {
		if word != nil {
			tokens, word = append(tokens, token{norm.NFC.String(string(word)), span}), nil
		}
	}
	markerEnd := 0
	for i, r := range line {
		start := offset
		offset += utf16.RuneLen(r)
		for len(hidden) > 0 && hidden[0][1] <= i {
			hidden = hidden[1:]
		}
		if i >= markerEnd {
			markerEnd = i + markerLength(line, i)
		}
		switch {
		case len(hidden) > 0 && hidden[0][0] <= i, unicode.IsSpace(r):
			endWord()
		case i < markerEnd || unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		case isWordRune(r):
			if word == nil {
				span.Start = start
			}
			word, span.End = append(word, unicode.ToLower(unicode.ToUpper(r))), offset
		default:
			endWord()
			if ascii, ok := toASCII()[r]; ok {
				r = ascii
			}
			tokens = append(tokens, token{string(r), client.Span{Start: start, End: offset}})
		}
	}
	endWord()
	return tokens
}

// markerLength returns the length of the inline Markdown marker at a byte offset, or 0 if there is none. It
// looks only at the neighbouring characters, so that a quote and its source text give the same tokens.
func markerLength(line string, offset int) int {
	c, rest := line[offset], line[offset+1:]
	switch {
	case c == '`', c == '\\' && rest != "" && strings.IndexByte("`*_~[]()#+-.!|<>", rest[0]) >= 0:
		return 1
	case c != '*' && c != '_' && c != '~', offset > 0 && line[offset-1] == c:
		return 0
	}
	after := strings.TrimLeft(rest, string(c))
	length := len(line) - offset - len(after)
	// The start and the end of the line count as spaces.
	left, right := byte(' '), byte(' ')
	if before := strings.TrimSuffix(line[:offset], `\`); before != "" {
		left = before[len(before)-1]
	}
	if after != "" {
		right = after[0]
	}
	between := func(set string) bool { return strings.IndexByte(set, left) >= 0 && strings.IndexByte(set, right) >= 0 }
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if c == '~' && length != 2 || c == '_' && between(digits+letters) || length == 1 && (between(digits) || between(" \t\n`")) {
		return 0 // These are not markers in ~/bin, max_age, 2*3 and rm *.
	}
	return length
}

var patterns = sync.OnceValue(func() (p struct{ syntaxOnly, linePrefix, link *regexp.Regexp }) {
	p.syntaxOnly = regexp.MustCompile("^[\\s\\pZ>]*(?:(?:```|~~~)[`~]*\\s*[\\w+-]*|[-=|:\\s\\pZ]+|[*\\s]{3,})[\\s\\pZ]*$")
	p.linePrefix = regexp.MustCompile(`^(?:[\s\pZ]*(?:>|(?:#{1,6}|[-+*]|\d{1,9}[.)]|\[[ xX]\])[\s\pZ]))+`)
	p.link = regexp.MustCompile(`(!?\[)[^\[\]]*(\]\([^()]*\))|\|`)
	return p
})

// markupRanges returns the byte ranges of a line that are only Markdown syntax: code fences, rules, and the
// markers of headings, lists, block quotes and tables. If links is true, it also returns each link's brackets
// and address.
func markupRanges(line string, links bool) (ranges [][2]int) {
	if patterns().syntaxOnly.MatchString(line) {
		return [][2]int{{0, len(line)}}
	}
	opening := len(patterns().linePrefix.FindString(line))
	ranges = append(ranges, [2]int{0, opening})
	isRow := strings.HasPrefix(strings.TrimSpace(line[opening:]), "|")
	if !strings.ContainsAny(line, "[|") {
		return ranges
	}
	for _, found := range patterns().link.FindAllStringSubmatchIndex(line, -1) {
		if isLink := found[2] >= 0; isLink && links {
			ranges = append(ranges, [2]int{found[2], found[3]}, [2]int{found[4], found[5]})
		} else if !isLink && isRow {
			ranges = append(ranges, [2]int{found[0], found[1]})
		}
	}
	return ranges
}

// joinTokens returns the tokens as one string, with a space before and after each token.
func joinTokens(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(" " + t.text)
	}
	return text.String() + " "
}

func utf16Length(text string) (count int) {
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}
