package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
)

// A reference is a variable that an expression reads, with the constant fields after it, as in steps.a.output[0].
type reference struct {
	root   string
	path   []any // Strings and ints. For steps and previous, the first is the step's id.
	offset int   // The byte offset of root in the source.
	// comparedWith has the constant texts that the value is compared with, by ==, != or in.
	comparedWith []string
}

// field returns path[i] if it exists and is a string.
func (r *reference) field(i int) (string, bool) {
	if i >= len(r.path) {
		return "", false
	}
	name, ok := r.path[i].(string)
	return name, ok
}

// read fetches only the referenced value, so its cost does not grow with the size of the run.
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

// A rewriter edits an expression's syntax tree, so that the program reads variables through a Scope and charges
// its work to a budget. It also collects the expression's references.
type rewriter struct {
	source    string
	budget    *budget // The budget for compiling constant patterns.
	nodeCount int     // The number of nodes rewritten so far.
	locals    []string
	reads     []*reference
	errors    []sourceError
}

func (r *rewriter) addError(at ast.Node, format string, args ...any) {
	r.errors = append(r.errors, sourceError{byteOffset(r.source, at.Location().From), fmt.Sprintf(format, args...)})
}

func (r *rewriter) rewrite(node *ast.Node) {
	r.nodeCount++
	if *node == nil || r.rewriteReference(node) {
		return
	}
	switch n := (*node).(type) {
	case *ast.MemberNode:
		r.rewrite(&n.Node)
		r.rewrite(&n.Property)
		chargeOperand(&n.Property, deepCost)
		ast.Patch(node, callNode("$member", n.Node, n.Property))
	case *ast.SliceNode:
		r.rewriteChildren(&n.Node, &n.From, &n.To)
		chargeOperand(&n.Node, scaled(2, textCost))
		ast.Patch(node, callNode("$slice", n.Node, cmp.Or[ast.Node](n.From, &ast.NilNode{}), cmp.Or[ast.Node](n.To, &ast.NilNode{})))
	case *ast.ChainNode: // Any field of null is already null, so ?. is the same as a dot.
		r.rewrite(&n.Node)
		*node = n.Node
	case *ast.CallNode:
		r.rewriteCall(node, n)
	case *ast.BuiltinNode:
		r.rewriteArguments(node, n.Name, n.Arguments)
	case *ast.PredicateNode:
		before := r.nodeCount
		r.rewrite(&n.Node)
		chargeFixed(&n.Node, 4+(r.nodeCount-before)/2)
	case *ast.BinaryNode:
		r.rewriteChildren(&n.Left, &n.Right)
		noteComparison(n)
		if n.Operator == "matches" {
			r.rewriteMatches(node, n)
		} else {
			chargePrice(node, priceOf(n.Operator), &n.Left, &n.Right)
		}
	case *ast.VariableDeclaratorNode:
		if strings.HasPrefix(n.Name, "$") {
			r.addError(n, "a name cannot begin with $")
		}
		r.rewrite(&n.Value)
		r.locals = append(r.locals, n.Name)
		r.rewrite(&n.Expr)
		r.locals = r.locals[:len(r.locals)-1]
	case *ast.UnaryNode:
		r.rewrite(&n.Node)
	case *ast.ConditionalNode:
		r.rewriteChildren(&n.Cond, &n.Exp1, &n.Exp2)
	case *ast.PairNode:
		r.rewriteChildren(&n.Key, &n.Value)
		chargeOperand(&n.Key, textCost)
	case *ast.SequenceNode:
		r.rewriteSlice(n.Nodes)
	case *ast.ArrayNode:
		r.rewriteSlice(n.Nodes)
	case *ast.MapNode:
		r.rewriteSlice(n.Pairs)
		chargeFixed(node, objectCost+2*len(n.Pairs))
	}
}

func (r *rewriter) rewriteChildren(nodes ...*ast.Node) {
	for _, node := range nodes {
		r.rewrite(node)
	}
}

func (r *rewriter) rewriteSlice(nodes []ast.Node) {
	for i := range nodes {
		r.rewrite(&nodes[i])
	}
}

// rewriteReference rewrites node if it is a variable followed only by constant fields, and reports whether it did.
func (r *rewriter) rewriteReference(node *ast.Node) bool {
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
			if slices.Contains(r.locals, n.Value) {
				return false
			}
			if n.Value == "null" {
				ast.Patch(node, &ast.NilNode{})
				return true
			}
			slices.Reverse(path)
			read := &reference{root: n.Value, path: path, offset: byteOffset(r.source, n.Location().From)}
			if _, named := read.field(0); !named && (n.Value == "steps" || n.Value == "previous" || n.Value == "resources") {
				r.addError(n, "%s must be followed by a name, as in %[1]s.NAME; it cannot be used whole or with a computed name", n.Value)
			}
			r.reads = append(r.reads, read)
			r.nodeCount += deepCost(path, maxWork)
			ast.Patch(node, callNode("$read", envNode(), &ast.ConstantNode{Value: read}))
			return true
		default:
			return false
		}
	}
}

func (r *rewriter) rewriteCall(node *ast.Node, n *ast.CallNode) {
	callee, ok := n.Callee.(*ast.IdentifierNode)
	if !ok {
		r.addError(n.Callee, "values have no methods; call a function, as in upper(text)")
		return
	}
	if _, known := builtin.Index[callee.Value]; !known {
		r.addError(callee, "unknown function %q%s", callee.Value, suggestClosest(callee.Value, builtin.Names))
	}
	r.rewriteArguments(node, callee.Value, n.Arguments)
}

func (r *rewriter) rewriteArguments(node *ast.Node, function string, arguments []ast.Node) {
	r.rewriteSlice(arguments)
	if function == "now" || function == "timezone" {
		r.errors = append(r.errors, sourceError{max(0, strings.Index(r.source, function)),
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

// rewriteMatches replaces the matches operator, whose cost depends on the compiled pattern.
func (r *rewriter) rewriteMatches(node *ast.Node, n *ast.BinaryNode) {
	if source, isConstant := n.Right.(*ast.StringNode); isConstant {
		compiled, err := compilePattern(source.Value, r.budget)
		if err != nil {
			r.addError(source, "invalid expression %s: %s", quoteSource(r.source), explainError(err))
		}
		n.Right = &ast.ConstantNode{Value: compiled}
	} else {
		chargeOperand(&n.Right, textCost)
	}
	ast.Patch(node, callNode("$matches", envNode(), n.Left, n.Right))
}

// A charge wraps a costFunc, because the constants of a program must be comparable.
type charge struct{ cost costFunc }

// chargePrice wraps an operation and its operands in the calls that charge its price.
func chargePrice(node *ast.Node, p price, operands ...*ast.Node) {
	for _, operand := range operands {
		if predicate, ok := (*operand).(*ast.PredicateNode); ok {
			chargeOperand(&predicate.Node, p.result)
		} else {
			chargeOperand(operand, p.operand)
		}
	}
	if p.pair != nil && len(operands) >= 2 {
		ast.Patch(operands[0], callNode("$hold", envNode(), *operands[0]))
		ast.Patch(operands[1], callNode("$payPair", envNode(), *operands[1], &ast.ConstantNode{Value: &p}))
	}
	if p.call > 0 {
		chargeFixed(node, p.call)
	}
}

func chargeFixed(node *ast.Node, units int) {
	ast.Patch(node, callNode("$pay", envNode(), *node, &ast.ConstantNode{Value: &charge{func(any, int) int { return units }}}))
}

// chargeOperand wraps an operand in a call that charges its cost. It skips small literals, so that the type
// checker still knows their types.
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
		ast.Patch(node, callNode("$pay", envNode(), *node, &ast.ConstantNode{Value: &charge{cost}}))
	}
}

func callNode(function string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: arguments}
}

func envNode() ast.Node { return &ast.IdentifierNode{Value: "$env"} }
