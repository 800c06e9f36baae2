package yamlfile

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Parse parses one YAML document. An empty document gives a Null node. The root is nil after a syntax error. After
// other faults it is usable, so the caller can add its own faults and report all of them together. A fault never
// includes a value from the file, because any value may be a secret.
func Parse(file string, data []byte) (root *Node, faults Faults) {
	root, faults = parse(data)
	return root, faults.withFile(file)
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

// tokenize returns the tokens of text, without comments or empty documents. The parser would stop at an empty
// document.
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
