package yamlfile

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Parse reads one YAML document; an empty one is Null. The root is nil if the faults leave no tree
// worth checking. Otherwise the caller can add its own faults, so that all are reported at once.
// No fault repeats a value from the file, since any value may be a secret.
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

// tokenize leaves out comments, and empty documents, at which the parser would stop reading.
func tokenize(text string) token.Tokens {
	tokens := slices.DeleteFunc(lexer.Tokenize(text), func(t *token.Token) bool { return t.Type == token.CommentType })
	separates := func(t *token.Token) bool {
		return t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType
	}
	return slices.CompactFunc(tokens, func(a, b *token.Token) bool { return separates(a) && separates(b) })
}

// parseDocument returns the body of the only document that has one.
func parseDocument(tokens token.Tokens, text string) (body ast.Node, faults Faults) {
	defer func() {
		if recover() != nil { // The parser does not survive every malformed input.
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
