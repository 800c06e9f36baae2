package flow

import (
	"strconv"
	"strings"

	"errand/internal/config/yamlfile"
)

// parseText parses a template. The text outside its expressions is kept exactly as written.
func (p *parser) parseText(n *node, what string, where exprContext) *Value {
	if !p.expectText(n, what) {
		return nil
	}
	return &Value{p.parseTemplate(n, n.Text, where)}
}

// parseRequiredText is parseText for a value that must not be blank.
func (p *parser) parseRequiredText(n *node, what string, where exprContext) *Value {
	if !p.requireText(n, what) {
		return nil
	}
	return p.parseText(n, what, where)
}

// parseValue parses any YAML value. Its strings are templates, but its keys are not.
func (p *parser) parseValue(n *node, where exprContext) *Value {
	if n == nil {
		return nil
	}
	return &Value{p.parseTerm(n, where)}
}

func (p *parser) parseTerm(n *node, where exprContext) term {
	switch n.Kind {
	case yamlfile.List:
		list := make(listTerm, len(n.Items))
		for i, item := range n.Items {
			list[i] = p.parseTerm(item, where)
		}
		return list
	case yamlfile.Map:
		object := make(objectTerm, len(n.Entries))
		for i, entry := range n.Entries {
			if strings.Contains(entry.Key.Text, "{{") {
				p.addFault(entry.Key, `a key cannot hold {{ }}; build the object in an expression, as in "{{ {(name): value} }}"`)
			}
			object[i] = objectEntry{entry.Key.Text, p.parseTerm(entry.Value, where)}
		}
		return object
	}
	data := p.parseScalar(n)
	text, isText := data.(string)
	if !isText {
		return constant{data}
	}
	// If a | or > block is one whole expression, drop its final newline so that the result keeps its type.
	if segments, _ := splitTemplate(text); len(segments) == 2 && segments[0].isExpression && segments[1].text == "\n" && !segments[1].isExpression {
		text = strings.TrimSuffix(text, "\n")
	}
	return p.parseTemplate(n, text, where)
}

// parseScalar converts an unquoted scalar to a boolean or a number if it is one. Only true and false are booleans,
// and a number must be decimal with no leading zero. So no and 007 stay text.
func (p *parser) parseScalar(n *node) any {
	switch {
	case n.Kind == yamlfile.Null:
		return nil
	case n.Quoted:
		return n.Text
	case strings.EqualFold(n.Text, "true"), strings.EqualFold(n.Text, "false"):
		return strings.EqualFold(n.Text, "true")
	}
	digits := strings.TrimLeft(n.Text, "+-")
	if strings.Trim(digits, "0123456789.eE+-") != "" || len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
		return n.Text
	}
	if whole, err := strconv.Atoi(n.Text); err == nil {
		return whole
	}
	number, err := strconv.ParseFloat(n.Text, 64)
	if err != nil {
		return n.Text
	}
	if !strings.ContainsAny(digits, ".eE") {
		p.addFault(n, "this number is too long to keep all its digits; put it in quotes")
	}
	return intIfWhole(number)
}

// parseTemplate compiles text, which is n's text or a prefix of it.
func (p *parser) parseTemplate(n *node, text string, where exprContext) term {
	if !strings.Contains(text, "{{") || p.stopped {
		return constant{text}
	}
	positions := p.positionsOf(n)
	segments, unclosed := splitTemplate(text)
	parts := make(textTerm, len(segments))
	for i, piece := range segments {
		if piece.isExpression {
			parts[i] = p.parseExpression(piece, positions, where)
		} else {
			parts[i] = constant{piece.text}
		}
	}
	if unclosed >= 0 {
		p.addFaultAt(positions[unclosed], `this {{ is never closed; check its quotes and braces, or write {{ "{{" }} for the braces themselves`)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return parts
}

func (p *parser) parseCondition(n *node, key string, where exprContext) *Value {
	return p.parseTypedExpression(n, key, where, "boolean", "true or false")
}

// parseTypedExpression parses one expression whose {{ }} are optional. Its result must have the JSON type want,
// which error messages call by the given description.
func (p *parser) parseTypedExpression(n *node, key string, where exprContext, want, description string) *Value {
	if !p.requireText(n, key) {
		return nil
	}
	source := templatePart{text: n.Text}
	if segments, unclosed := splitTemplate(strings.TrimRight(n.Text, " \n")); strings.HasPrefix(n.Text, "{{") {
		if len(segments) != 1 || unclosed >= 0 {
			p.addFault(n, "%s is one expression; leave out the {{ }}", key)
			return nil
		}
		source = segments[0]
	}
	return &Value{typedTerm{p.parseExpression(source, p.positionsOf(n), where), want, description}}
}

// parseExpression compiles one expression of a template. Positions has the file position of each byte of the
// template. It returns nil after a fault.
func (p *parser) parseExpression(source templatePart, positions []position, where exprContext) *expression {
	at := func(offset int) position { return positions[source.offset+offset] }
	if p.expressionSize += len(source.text) + len("{{}}"); p.expressionSize > MaxExpressionTotal {
		p.addFaultAt(at(0), "the flow's expressions come to more than the limit of %d KiB", MaxExpressionTotal>>10)
		p.stopped = true
	}
	if p.stopped {
		return nil
	}
	compiled, problems := p.compiler.compile(source.text)
	for _, problem := range problems {
		p.addFaultAt(at(problem.offset), "%s", problem.message)
	}
	if compiled != nil {
		compiled.line = at(0).line
		for _, read := range compiled.reads {
			p.references = append(p.references, locatedReference{read, where, at(read.offset)})
			if name, _ := read.field(0); read.root == "resources" && p.flow.Resources[name] == Secret {
				compiled.readsSecret = true
			}
		}
	}
	return compiled
}

// A templatePart is either plain text or the source of one expression.
type templatePart struct {
	text         string
	offset       int // The byte offset of text in the template.
	isExpression bool
}

// splitTemplate splits text into plain text and {{ … }} expressions. Unclosed is the offset of an open {{, or -1.
func splitTemplate(text string) (segments []templatePart, unclosed int) {
	for at := 0; at < len(text); {
		plain, rest, found := strings.Cut(text[at:], "{{")
		if plain != "" {
			segments = append(segments, templatePart{text: plain, offset: at})
		}
		if !found {
			break
		}
		at += len(plain) + len("{{")
		end := closingBraces(rest)
		if end < 0 {
			return segments, at - len("{{")
		}
		segments = append(segments, templatePart{text: rest[:end], offset: at, isExpression: true})
		at += end + len("}}")
	}
	return segments, -1
}

// closingBraces returns the offset of the first }} outside any string or map literal, or -1.
func closingBraces(source string) int {
	depth := 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; c {
		case '"', '\'', '`':
			for i++; i < len(source) && source[i] != c; i++ {
				if source[i] == '\\' && c != '`' {
					i++
				}
			}
		case '{':
			depth++
		case '}':
			if depth == 0 && strings.HasPrefix(source[i:], "}}") {
				return i
			}
			depth = max(0, depth-1)
		}
	}
	return -1
}
