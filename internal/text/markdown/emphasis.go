package markdown

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// emphasisParser parses *, _ and ~~. It differs from GitHub Flavored Markdown (GFM) where GFM would misread
// chat text: 2*3*4, src/*.go, __init__ and 1~2 stay literal, and **注意：**中文 is bold.
type emphasisParser struct{}

func (emphasisParser) Trigger() []byte { return []byte("*_~") }

func (emphasisParser) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	before := r.PrecendingCharacter()
	line, segment := r.PeekLine()
	mark, n := line[0], 1
	for n < len(line) && line[n] == mark {
		n++
	}
	after := ' '
	if n < len(line) {
		after, _ = utf8.DecodeRune(line[n:])
	}
	opens, closes := canOpenOrClose(mark, n, before, after)
	if mark == '_' && n == 2 && opens {
		if name := dunderLen(line); name > 0 {
			n, opens, closes = name, false, false
		}
	}
	segment = segment.WithStop(segment.Start + n)
	r.Advance(n)
	if !opens && !closes || !documentOf(pc).countMark(parent, '*') {
		return ast.NewTextSegment(segment)
	}
	d := parser.NewDelimiter(opens, closes, n, mark, delimiterProcessor(mark))
	d.Segment = segment
	pc.PushDelimiter(d)
	return d
}

// canOpenOrClose reports whether n marks in a row, between the runes before and after, can open emphasis and
// can close it.
func canOpenOrClose(mark byte, n int, before, after rune) (opens, closes bool) {
	cjk := mark != '_' && (isWide(before) || isWide(after))
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || util.IsPunctRune(r) }
	opens = !unicode.IsSpace(after) && (!util.IsPunctRune(after) || isSeparator(before) || cjk)
	closes = !unicode.IsSpace(before) && (!util.IsPunctRune(before) || isSeparator(after) || cjk)
	switch mark {
	case '~':
		return opens && n == 2, closes && n == 2
	case '_':
		return opens && isSeparator(before), closes && isSeparator(after)
	}
	isMultiplication := (IsAlnum(before) || n == 1 && (before == ')' || before == ']')) && !isWide(after)
	glob := before == '/' && (n == 1 || after == '/') || n == 1 && after == '.' && !IsAlnum(before)
	return opens && !isMultiplication && !glob, closes && (n > 1 || !IsAlnum(after) && before != '/')
}

// dunderLen returns the length of a double-underscore name such as __init__ at the start of line, or 0.
func dunderLen(line []byte) int {
	n := len(line) - len(bytes.TrimLeftFunc(line, IsWordChar))
	if n > 4 && bytes.HasSuffix(line[:n], []byte("__")) {
		return n
	}
	return 0
}

// A delimiterProcessor matches the opening and closing marks of one kind.
type delimiterProcessor byte

func (d delimiterProcessor) IsDelimiter(b byte) bool { return b == byte(d) }

func (delimiterProcessor) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (d delimiterProcessor) OnMatch(consumes int) ast.Node {
	if d == '~' {
		return extast.NewStrikethrough()
	}
	return ast.NewEmphasis(consumes)
}
