package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"errand/internal/text/decode"
)

// Parse parses one YAML document. An empty document gives a Null node. The root is nil after a syntax error. After
// other faults it is usable, so the caller can add its own faults and report all of them together. A fault never
// includes a value from the file, because any value may be a secret.
func Parse(file string, data []byte) (root *Node, faults Faults) {
	root, faults = parse(data)
	for i := range faults {
		faults[i].File = file
	}
	return root, faults
}

func parse(data []byte) (*Node, Faults) {
	text, faults := decodeText(data)
	if faults != nil {
		return nil, faults
	}
	text, faults = preprocess(text, nil)
	tokens := tokenize(text)
	if over := checkLimits(tokens); over != nil {
		return nil, append(faults, over...)
	}
	if faults = append(faults, findMissingQuotes(tokens)...); faults != nil {
		return nil, faults
	}
	body, faults := parseDocument(tokens, text)
	if faults != nil {
		return nil, faults
	}
	root, faults := build(body)
	if root != nil && root.Kind == Scalar {
		if colons := findMistypedColons(strings.Split(text, "\n"), root.Line); colons != nil {
			return nil, colons
		}
	}
	return root, faults
}

// tokenize returns the tokens of text. It drops comments, and empty documents, which would stop the parser.
func tokenize(text string) token.Tokens {
	tokens := slices.DeleteFunc(lexer.Tokenize(text), func(t *token.Token) bool { return t.Type == token.CommentType })
	separates := func(t *token.Token) bool {
		return t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType
	}
	return slices.CompactFunc(tokens, func(a, b *token.Token) bool { return separates(a) && separates(b) })
}

// parseDocument returns the body of the file's only non-empty document.
func parseDocument(tokens token.Tokens, text string) (body ast.Node, faults Faults) {
	defer func() {
		if recover() != nil { // The parser panics on some malformed input.
			body, faults = nil, faultAfter("", "the file is not valid YAML")
		}
	}()
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, explainSyntaxError(err, strings.Split(text, "\n"))
	}
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			start := doc.Start
			if start == nil {
				start = doc.Body.GetToken()
			}
			return nil, Faults{faultAt(start, "a second document starts here, but a file holds only one; remove the --- or ... line")}
		}
		body = doc.Body
	}
	return body, nil
}

func faultAt(t *token.Token, problem string) Fault {
	return Fault{Line: t.Position.Line, Column: max(t.Position.Column, 1), Problem: problem}
}

// ReadFile reads at most MaxSize+1 bytes, which is enough for DecodeText to reject a file that is too large.
func ReadFile(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// DecodeText decodes a file as decode.File does, and ends every line with "\n". The error is a Fault with no File.
func DecodeText(data []byte) (string, error) {
	text, faults := decodeText(data)
	if faults != nil {
		return "", faults[0]
	}
	return text, nil
}

func decodeText(data []byte) (string, Faults) {
	if len(data) > MaxSize {
		return "", faultAfter("", fmt.Sprintf("the file is larger than the limit of %d MiB", MaxSize>>20))
	}
	text, err := decode.File(data)
	if e, ok := errors.AsType[*decode.Error](err); ok {
		return "", Faults{{Line: e.Line, Column: e.Column, Problem: e.Problem}}
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if i := strings.IndexFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }); i >= 0 {
		return "", faultAfter(text[:i], fmt.Sprintf("control character %U is not text; remove it and save the file as UTF-8", text[i]))
	}
	return text, nil
}

// faultAfter returns one fault, positioned at the character that follows the text before.
func faultAfter(before, problem string) Faults {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return Faults{{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Problem: problem}}
}
