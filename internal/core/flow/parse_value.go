package flow

import (
	"strconv"
	"strings"

	"errand/internal/config/yamlfile"
)

// text reads a template in which whatever is not an expression stays exactly as typed.
func (p *parser) text(n *node, what string, here site) *Value {
	if !p.isText(n, what) {
		return nil
	}
	return &Value{p.template(n, n.Text, here)}
}

// message is text that may not be blank.
func (p *parser) message(n *node, what string, here site) *Value {
	if !p.filled(n, what) {
		return nil
	}
	return p.text(n, what, here)
}

// data reads any YAML value, with templates in its strings. Keys are not expanded.
func (p *parser) data(n *node, here site) *Value {
	if n == nil {
		return nil
	}
	return &Value{p.term(n, here)}
}

func (p *parser) term(n *node, here site) term {
	switch n.Kind {
	case yamlfile.List:
		list := make(listTerm, len(n.Items))
		for i, item := range n.Items {
			list[i] = p.term(item, here)
		}
		return list
	case yamlfile.Map:
		object := make(objectTerm, len(n.Entries))
		for i, entry := range n.Entries {
			if strings.Contains(entry.Key.Text, "{{") {
				p.fault(entry.Key, `a key cannot hold {{ }}; build the object in an expression, as in "{{ {(name): value} }}"`)
			}
			object[i] = objectEntry{entry.Key.Text, p.term(entry.Value, here)}
		}
		return object
	}
	data := p.scalar(n)
	text, isText := data.(string)
	if !isText {
		return constant{data}
	}
	// The newline that ends a | or > block does not turn a whole expression into text.
	if pieces, _ := splitTemplate(text); len(pieces) == 2 && pieces[0].expression && pieces[1].text == "\n" && !pieces[1].expression {
		text = strings.TrimSuffix(text, "\n")
	}
	return p.template(n, text, here)
}

// scalar gives a plain value its type. Only true and false are booleans, and only decimals with no
// leading zero are numbers, so that no and 007 stay text.
func (p *parser) scalar(n *node) any {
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
		p.fault(n, "this number is too long to keep all its digits; put it in quotes")
	}
	return plainNumber(number)
}

// template compiles text, which is n's or the start of it.
func (p *parser) template(n *node, text string, here site) term {
	if !strings.Contains(text, "{{") || p.cutShort {
		return constant{text}
	}
	positions := p.locate(n)
	pieces, unclosed := splitTemplate(text)
	parts := make(textTerm, len(pieces))
	for i, piece := range pieces {
		if piece.expression {
			parts[i] = p.expression(piece, positions, here)
		} else {
			parts[i] = constant{piece.text}
		}
	}
	if unclosed >= 0 {
		p.faultAt(positions[unclosed], `this {{ is never closed; check its quotes and braces, or write {{ "{{" }} for the braces themselves`)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return parts
}

func (p *parser) condition(n *node, key string, here site) *Value {
	return p.bare(n, key, here, "boolean", "true or false")
}

// bare reads an expression that needs no braces, and must yield the JSON type want.
func (p *parser) bare(n *node, key string, here site, want, words string) *Value {
	if !p.filled(n, key) {
		return nil
	}
	source := piece{text: n.Text}
	if pieces, unclosed := splitTemplate(strings.TrimRight(n.Text, " \n")); strings.HasPrefix(n.Text, "{{") {
		if len(pieces) != 1 || unclosed >= 0 {
			p.fault(n, "%s is one expression; leave out the {{ }}", key)
			return nil
		}
		source = pieces[0]
	}
	return &Value{typedTerm{p.expression(source, p.locate(n), here), want, words}}
}

// expression compiles a piece of a value whose bytes are at positions. It is nil after a fault.
func (p *parser) expression(source piece, positions []position, here site) *expression {
	at := func(offset int) position { return positions[source.offset+offset] }
	if p.expressionSize += len(source.text) + len("{{}}"); p.expressionSize > MaxExpressionTotal {
		p.faultAt(at(0), "the flow's expressions come to more than the limit of %d KiB", MaxExpressionTotal>>10)
		p.cutShort = true
	}
	if p.cutShort {
		return nil
	}
	compiled, problems := p.dialect.compile(source.text)
	for _, problem := range problems {
		p.faultAt(at(problem.offset), "%s", problem.message)
	}
	if compiled != nil {
		compiled.line = at(0).line
		for _, read := range compiled.reads {
			p.mentions = append(p.mentions, mention{read, here, at(read.offset)})
			if name, _ := read.field(0); read.root == "resources" && p.flow.Resources[name] == Secret {
				compiled.secret = true
			}
		}
	}
	return compiled
}
