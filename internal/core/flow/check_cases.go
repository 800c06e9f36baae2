package flow

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// noteComparison records the constant texts that an operation compares with a reference. Its operands must be
// rewritten already.
func noteComparison(n *ast.BinaryNode) {
	switch n.Operator {
	case "==", "!=":
		noteTexts(n.Left, n.Right)
		noteTexts(n.Right, n.Left)
	case "in":
		if list, ok := n.Right.(*ast.ArrayNode); ok {
			noteTexts(n.Left, list.Nodes...)
		}
	}
}

func noteTexts(operand ast.Node, others ...ast.Node) {
	read := referenceOf(operand)
	for _, other := range others {
		if text, ok := other.(*ast.StringNode); ok && read != nil {
			read.comparedWith = append(read.comparedWith, text.Value)
		}
	}
}

// referenceOf returns the reference that rewriteReference has put in a node, or nil.
func referenceOf(n ast.Node) (read *reference) {
	if call, ok := n.(*ast.CallNode); ok && len(call.Arguments) == 2 {
		if constant, ok := call.Arguments[1].(*ast.ConstantNode); ok {
			read, _ = constant.Value.(*reference)
		}
	}
	return read
}

// unknownCaseProblem returns a message if a branch's output is compared with a text that it can never be.
func unknownCaseProblem(subject string, branch *Branch, texts []string) string {
	cases := make([]string, len(branch.Routes))
	for i, route := range branch.Routes {
		cases[i] = route.Case
	}
	for _, text := range texts {
		if !slices.Contains(cases, text) {
			return fmt.Sprintf("%s has no case %q%s", subject, text, suggestOrList(text, cases))
		}
	}
	return ""
}
