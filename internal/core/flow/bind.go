package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
)

// A reference is a variable that an expression reads, and the constant fields that follow it.
type reference struct {
	root   string
	path   []any // strings and ints; under steps and previous the first is the id
	offset int   // of root in the source, in bytes
}

// field returns the name at place i of the path, if there is one.
func (r *reference) field(i int) (string, bool) {
	if i >= len(r.path) {
		return "", false
	}
	name, ok := r.path[i].(string)
	return name, ok
}

// read fetches just what the reference names, so its cost does not grow with the run.
func (r *reference) read(scope Scope) (data any, err error) {
	path := r.path
	switch r.root {
	case "steps":
		data, path = scope.Step(path[0].(string)), path[1:]
	case "previous":
		data, path = scope.Previous(path[0].(string)), path[1:]
	default:
		data = scope.Variable(r.root)
	}
	for _, key := range path {
		if data, err = member(data, key); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// A binder rewrites a syntax tree so that it reads variables through a Scope and pays for its
// work, and notes what it reads.
type binder struct {
	source string
	budget *budget // for compiling constant patterns
	nodes  int     // how many nodes have been bound
	locals []string
	reads  []*reference
	errors []sourceError
}

func (b *binder) fault(at ast.Node, format string, args ...any) {
	b.errors = append(b.errors, sourceError{byteOffset(b.source, at.Location().From), fmt.Sprintf(format, args...)})
}

func (b *binder) bind(node *ast.Node) {
	b.nodes++
	if *node == nil || b.bindReference(node) {
		return
	}
	switch n := (*node).(type) {
	case *ast.MemberNode:
		b.bind(&n.Node)
		b.bind(&n.Property)
		chargeOperand(&n.Property, deepCost)
		ast.Patch(node, call("$member", n.Node, n.Property))
	case *ast.SliceNode:
		b.bindAll(&n.Node, &n.From, &n.To)
		chargeOperand(&n.Node, times(2, textCost))
		ast.Patch(node, call("$slice", n.Node, orNil(n.From), orNil(n.To)))
	case *ast.ChainNode: // every field of null is null, so ?. adds nothing
		b.bind(&n.Node)
		*node = n.Node
	case *ast.CallNode:
		b.bindCall(node, n)
	case *ast.BuiltinNode:
		b.bindArguments(node, n.Name, n.Arguments)
	case *ast.PredicateNode:
		before := b.nodes
		b.bind(&n.Node)
		chargeFixed(&n.Node, 4+(b.nodes-before)/2)
	case *ast.BinaryNode:
		b.bindAll(&n.Left, &n.Right)
		if n.Operator == "matches" {
			b.bindMatches(node, n)
		} else {
			chargePrice(node, priceOf(n.Operator), &n.Left, &n.Right)
		}
	case *ast.VariableDeclaratorNode:
		if strings.HasPrefix(n.Name, "$") {
			b.fault(n, "a name cannot begin with $")
		}
		b.bind(&n.Value)
		b.locals = append(b.locals, n.Name)
		b.bind(&n.Expr)
		b.locals = b.locals[:len(b.locals)-1]
	case *ast.UnaryNode:
		b.bind(&n.Node)
	case *ast.ConditionalNode:
		b.bindAll(&n.Cond, &n.Exp1, &n.Exp2)
	case *ast.PairNode:
		b.bindAll(&n.Key, &n.Value)
		chargeOperand(&n.Key, textCost)
	case *ast.SequenceNode:
		b.bindEach(n.Nodes)
	case *ast.ArrayNode:
		b.bindEach(n.Nodes)
	case *ast.MapNode:
		b.bindEach(n.Pairs)
		chargeFixed(node, objectCost+2*len(n.Pairs))
	}
}

func (b *binder) bindAll(nodes ...*ast.Node) {
	for _, node := range nodes {
		b.bind(node)
	}
}

func (b *binder) bindEach(nodes []ast.Node) {
	for i := range nodes {
		b.bind(&nodes[i])
	}
}

// bindReference reports whether node was a variable with only constant fields after it.
func (b *binder) bindReference(node *ast.Node) bool {
	var path []any
	for inner := *node; ; {
		switch n := inner.(type) {
		case *ast.ChainNode:
			inner = n.Node
		case *ast.MemberNode:
			switch key := n.Property.(type) {
			case *ast.StringNode:
				path = append(path, key.Value)
			case *ast.IntegerNode:
				path = append(path, key.Value)
			default:
				return false
			}
			inner = n.Node
		case *ast.IdentifierNode:
			if slices.Contains(b.locals, n.Value) {
				return false
			}
			if n.Value == "null" {
				ast.Patch(node, &ast.NilNode{})
				return true
			}
			slices.Reverse(path)
			read := &reference{root: n.Value, path: path, offset: byteOffset(b.source, n.Location().From)}
			if _, named := read.field(0); !named && (n.Value == "steps" || n.Value == "previous" || n.Value == "resources") {
				b.fault(n, "%s must be followed by a name, as in %[1]s.NAME; it cannot be used whole or with a computed name", n.Value)
			}
			b.reads = append(b.reads, read)
			b.nodes += deepCost(path, maxWork)
			ast.Patch(node, call("$read", environment(), &ast.ConstantNode{Value: read}))
			return true
		default:
			return false
		}
	}
}

func (b *binder) bindCall(node *ast.Node, n *ast.CallNode) {
	callee, ok := n.Callee.(*ast.IdentifierNode)
	if !ok {
		b.fault(n.Callee, "values have no methods; call a function, as in upper(text)")
		return
	}
	if _, known := builtin.Index[callee.Value]; !known {
		b.fault(callee, "unknown function %q%s", callee.Value, suggestion(callee.Value, builtin.Names))
	}
	b.bindArguments(node, callee.Value, n.Arguments)
}

func (b *binder) bindArguments(node *ast.Node, function string, arguments []ast.Node) {
	b.bindEach(arguments)
	if function == "now" || function == "timezone" {
		b.errors = append(b.errors, sourceError{max(0, strings.Index(b.source, function)),
			function + "() is not available, since an expression must yield the same after a restart; use a run step"})
	}
	operands := make([]*ast.Node, len(arguments))
	for i := range arguments {
		operands[i] = &arguments[i]
	}
	cost := priceOf(function)
	if function == "date" && len(arguments) == 3 {
		cost.call += zoneCost
	}
	chargePrice(node, cost, operands...)
}

// bindMatches replaces the matches operator, whose cost depends on the compiled pattern.
func (b *binder) bindMatches(node *ast.Node, n *ast.BinaryNode) {
	if source, isConstant := n.Right.(*ast.StringNode); isConstant {
		compiled, err := compilePattern(source.Value, b.budget)
		if err != nil {
			b.fault(source, "invalid expression %s: %s", quote(b.source), explain(err))
		}
		n.Right = &ast.ConstantNode{Value: compiled}
	} else {
		chargeOperand(&n.Right, textCost)
	}
	ast.Patch(node, call("$matches", environment(), n.Left, n.Right))
}

// A charge wraps a costFunc, because the constants of a program must be comparable.
type charge struct{ cost costFunc }

// chargePrice makes an operation pay its price.
func chargePrice(node *ast.Node, p price, operands ...*ast.Node) {
	for _, operand := range operands {
		if predicate, ok := (*operand).(*ast.PredicateNode); ok {
			chargeOperand(&predicate.Node, p.result)
		} else {
			chargeOperand(operand, p.operand)
		}
	}
	if p.pair != nil && len(operands) >= 2 {
		ast.Patch(operands[0], call("$hold", environment(), *operands[0]))
		ast.Patch(operands[1], call("$payPair", environment(), *operands[1], &ast.ConstantNode{Value: &p}))
	}
	if p.call > 0 {
		chargeFixed(node, p.call)
	}
}

func chargeFixed(node *ast.Node, units int) {
	ast.Patch(node, call("$pay", environment(), *node, &ast.ConstantNode{Value: &charge{func(any, int) int { return units }}}))
}

// chargeOperand makes an operand pay its cost. A small literal is left alone, so the checker still knows its type.
func chargeOperand(node *ast.Node, cost costFunc) {
	switch n := (*node).(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode:
		return
	case *ast.StringNode:
		if len(n.Value) <= 16 {
			return
		}
	}
	if cost != nil {
		ast.Patch(node, call("$pay", environment(), *node, &ast.ConstantNode{Value: &charge{cost}}))
	}
}

func call(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
}

func environment() ast.Node { return &ast.IdentifierNode{Value: "$env"} }

func orNil(node ast.Node) ast.Node {
	if node == nil {
		return &ast.NilNode{}
	}
	return node
}
