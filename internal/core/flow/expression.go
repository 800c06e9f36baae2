package flow

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"errand/internal/text/redact"
)

// An expression is a compiled expr program.
type expression struct {
	source      string
	line        int
	program     *vm.Program
	reads       []*reference
	readsSecret bool // If true, errors omit their reason, which might quote the secret.
}

// A sourceError is an error at a byte offset in an expression's source.
type sourceError struct {
	offset  int
	message string
}

// An exprCompiler compiles all the expressions of one file.
type exprCompiler struct {
	config *conf.Config
	budget *budget // The budget for compiling the file's patterns and schemas.
}

func newExprCompiler() exprCompiler {
	config := conf.CreateNew()
	config.MaxNodes = MaxExpressionNodes
	config.Optimize = false
	addFunctions(config)
	return exprCompiler{config, newBudget()}
}

// compile returns the compiled expression, or nil and all of its errors.
func (c exprCompiler) compile(source string) (*expression, []sourceError) {
	if strings.TrimSpace(source) == "" {
		return nil, []sourceError{{0, "the expression is empty"}}
	}
	if len(source) > MaxExpressionSize {
		return nil, []sourceError{{0, fmt.Sprintf("the expression is longer than %d KiB", MaxExpressionSize>>10)}}
	}
	invalid := func(err error) (*expression, []sourceError) {
		offset := 0
		if located, ok := errors.AsType[*file.Error](err); ok {
			offset = byteOffset(source, located.From)
		}
		return nil, []sourceError{{offset, fmt.Sprintf("invalid expression %s: %s", quoteSource(source), explainError(err))}}
	}
	tree, err := exprparser.ParseWithConfig(source, c.config)
	if err != nil {
		return invalid(err)
	}
	r := rewriter{source: source, budget: c.budget}
	r.rewrite(&tree.Node)
	if len(r.errors) > 0 {
		return nil, r.errors
	}
	if _, err := checker.Check(tree, c.config); err != nil {
		return invalid(err)
	}
	program, err := compiler.Compile(tree, c.config)
	if err != nil {
		return invalid(err)
	}
	return &expression{source: source, program: program, reads: r.reads}, nil
}

// An evaluation holds the state of one run of an expression. The program receives it as $env.
type evaluation struct {
	scope  Scope
	budget *budget
	// firstOperands is a stack of the operands that wait for a pairCostFunc.
	firstOperands []any
	// lastPattern is the latest computed pattern. A loop usually computes the same pattern in each pass.
	lastPattern *pattern
}

// eval returns the expression's value, and subtracts its size and its work from left.
func (e *expression) eval(scope Scope, left *evalLimits) (any, error) {
	machine := vm.VM{MemoryBudget: maxMemory}
	result, err := machine.Run(e.program, &evaluation{scope: scope, budget: &left.work})
	if err == nil {
		result, _, err = normalize(result, &left.size, 0)
	}
	if err != nil && strings.HasPrefix(strings.TrimSpace(e.source), "files[0]") && strings.Contains(err.Error(), "array length is 0") {
		return nil, e.newError("the run came with no file; attach one to the message or the form, or give --file")
	} else if err != nil {
		return nil, e.newError(explainError(err))
	}
	return result, nil
}

func (e *expression) newError(reason string) error {
	if e.readsSecret {
		reason = "it failed, and the reason is withheld because it reads a secret"
	}
	if e.line == 0 { // It is not in a flow.
		return fmt.Errorf("%s: %s", quoteSource(e.source), reason)
	}
	return fmt.Errorf("line %d: %s: %s", e.line, quoteSource(e.source), reason)
}

// quoteSource formats an expression's source on one short line, for an error message.
func quoteSource(source string) string {
	return "`" + redact.Truncate(strings.Join(strings.Fields(source), " "), 120) + "`"
}

// These reword the library's messages with the terms of the manual.
var (
	conversionError = regexp.MustCompile(`^interface conversion: interface \{\} is (.+), not (.+)$`)
	errorTerms      = strings.NewReplacer("map[string]interface {}", "object", "[]interface {}", "list", "<nil>", "null",
		"float64", "number", "is nil", "is null", "reflect: call of reflect.Value.Len on zero Value", "a list is needed, not null",
		`unexpected token Operator(":")`, `unexpected ":"; an object that map yields needs parentheses, as in map(list, ({n: #}))`,
		"unexpected token EOF", "it ends too soon; a function needs its parentheses, also after |",
		"runtime error: ", "", "memory budget exceeded", "it needs too much memory")
)

// explainError returns a short message for an error from the expr library.
func explainError(err error) string {
	message := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		message = located.Message
	}
	message = conversionError.ReplaceAllString(message, "a value is $1 where $2 is needed")
	return redact.Truncate(errorTerms.Replace(message), 300)
}

// byteOffset converts an offset in characters to an offset in bytes.
func byteOffset(text string, characters int) int {
	for offset := range text {
		if characters <= 0 {
			return offset
		}
		characters--
	}
	return len(text)
}
