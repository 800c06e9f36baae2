package yamlfile

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// A builder converts the parser's syntax tree into Nodes.
type builder struct {
	faults   Faults
	unusable bool // True after a fault that makes the tree useless to the caller.
	anchors  map[string]*Node
	// These count the nodes and bytes that all aliases so far expand to.
	aliasValues, aliasSize int
}

func build(body ast.Node) (*Node, Faults) {
	if body == nil {
		return &Node{Line: 1, Column: 1}, nil
	}
	b := builder{anchors: map[string]*Node{}}
	root := b.buildNode(body, 0)
	if !b.unusable {
		return root, b.faults
	}
	return nil, b.faults
}

func (b *builder) addFault(n *Node, problem string) {
	b.faults = append(b.faults, Fault{Line: n.Line, Column: n.Column, Problem: problem})
}

func (b *builder) addFatalFault(n *Node, problem string) {
	b.addFault(n, problem)
	b.unusable = true
}

// buildNode converts one value. Depth is the number of lists and maps around it.
func (b *builder) buildNode(from ast.Node, depth int) *Node {
	t := from.GetToken()
	n := &Node{Line: t.Position.Line, Column: max(t.Position.Column, 1)}
	if depth > MaxDepth {
		b.addFatalFault(n, tooDeepProblem)
		return n
	}
	switch from := from.(type) {
	case *ast.NullNode:
		if t.Type != token.ImplicitNullType {
			n.Text = t.Value
		}
	case *ast.LiteralNode:
		n.Kind, n.Text, n.Quoted = Scalar, from.Value.Value, true
		n.Multiline = strings.Contains(strings.TrimSpace(from.Value.Token.Origin), "\n")
	case *ast.SequenceNode:
		n.Kind, n.Bracketed = List, from.IsFlowStyle
		for _, item := range from.Values {
			n.Items = append(n.Items, b.buildNode(item, depth+1))
		}
	case *ast.MappingValueNode:
		b.buildMap(n, from.IsFlowStyle, depth, from)
	case *ast.MappingNode:
		b.buildMap(n, from.IsFlowStyle, depth, from.Values...)
	case *ast.MappingKeyNode:
		return b.buildNode(from.Value, depth)
	case *ast.AnchorNode:
		n = b.buildNode(from.Value, depth)
		b.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		return b.resolveAlias(n, from.Value.GetToken().Value, depth)
	case *ast.TagNode:
		if t.Value != "!!str" {
			b.addFatalFault(n, "YAML reads an unquoted ! as a tag, and only !!str is supported; put the value in quotes")
		} else if value := b.buildNode(from.Value, depth); value.Kind == List || value.Kind == Map {
			b.addFatalFault(n, "!!str needs a single value")
		} else {
			n.Kind, n.Text, n.Quoted = Scalar, value.Text, true
		}
	default:
		n.Kind, n.Text = Scalar, t.Value
		n.Quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		n.Multiline = strings.Contains(strings.TrimSpace(t.Origin), "\n")
	}
	n.Text = placeholderRestorer.Replace(n.Text)
	return n
}

func (b *builder) buildMap(n *Node, inBraces bool, depth int, pairs ...*ast.MappingValueNode) {
	n.Kind = Map
	var merged []*Node
	seen := make(map[string]*Node, len(pairs))
	for i, pair := range pairs {
		key, value := b.buildNode(pair.Key, depth+1), b.buildNode(pair.Value, depth+1)
		if i == 0 && !inBraces {
			n.Line, n.Column = key.Line, key.Column
		}
		switch first := seen[key.Text]; {
		case key.Kind == List || key.Kind == Map:
			b.addFatalFault(key, "a key must be a single value")
		case inBraces && pair.Start.Type != token.MappingValueType:
			b.reportKeyWithoutColon(key)
		case pair.Key.IsMergeKey() && value.Kind == List:
			merged = append(merged, value.Items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case first != nil:
			b.addFault(key, fmt.Sprintf("the key %q is already on line %d; keep one of the two", key.Text, first.Line))
		default:
			key.Kind, seen[key.Text] = Scalar, key
			n.Entries = append(n.Entries, Entry{key, value})
		}
	}
	for _, source := range merged {
		if source.Kind != Map {
			b.addFatalFault(n, "<< merges only maps, as in <<: *defaults")
		}
		for _, e := range source.Entries {
			if seen[e.Key.Text] == nil {
				seen[e.Key.Text] = e.Key
				n.Entries = append(n.Entries, e)
			}
		}
	}
	if len(n.Entries) > MaxKeys {
		b.addFatalFault(n, tooManyKeysProblem)
	}
}

// reportKeyWithoutColon adds a fault for an entry of {…} in which YAML finds no colon.
func (b *builder) reportKeyWithoutColon(key *Node) {
	at := *key
	rest := strings.TrimLeftFunc(key.Text, isKeyRune)
	problem := colonProblem(rest)
	if problem != "" {
		at.Column += utf8.RuneCountInString(key.Text[:len(key.Text)-len(rest)])
	}
	b.addFatalFault(&at, cmp.Or(problem, `expected "key: value" here; inside {…}, a value with a comma in it needs quotes`))
}

func (b *builder) resolveAlias(at *Node, name string, depth int) *Node {
	target := b.anchors[name]
	switch {
	case target == nil:
		b.addFatalFault(at, "this alias is inside the value that it refers to")
	case b.unusable: // Report an exceeded limit only once.
	case !b.countAlias(target, depth):
		b.addFatalFault(at, fmt.Sprintf("aliases expand past the limit of %d values, %d MiB or %d levels",
			MaxAliasValues, MaxAliasSize>>20, MaxDepth))
	default:
		return target
	}
	return at
}

// countAlias adds the size of an alias's target to the totals, and reports whether they are within the limits.
func (b *builder) countAlias(n *Node, depth int) bool {
	b.aliasValues++
	b.aliasSize += len(n.Text)
	fits := b.aliasValues <= MaxAliasValues && b.aliasSize <= MaxAliasSize && depth <= MaxDepth
	for _, item := range n.Items {
		fits = fits && b.countAlias(item, depth+1)
	}
	for _, e := range n.Entries {
		fits = fits && b.countAlias(e.Key, depth+1) && b.countAlias(e.Value, depth+1)
	}
	return fits
}
