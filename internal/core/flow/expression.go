package flow

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	exprparser "github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// An expression is compiled expr source.
type expression struct {
	source  string
	line    int
	program *vm.Program
	reads   []*reference
	secret  bool // it reads one, which the reason for a failure might quote
}

// A sourceError is a fault at a byte offset in an expression or a template.
type sourceError struct {
	offset  int
	message string
}

// A dialect is expr as flows speak it. One serves all the expressions of a file.
type dialect struct {
	config *conf.Config
	budget *budget // for compiling the file's patterns and schemas
}

func newDialect() dialect {
	config := conf.CreateNew()
	config.MaxNodes = MaxExpressionNodes
	config.Optimize = false
	addFunctions(config)
	return dialect{config, newBudget()}
}

// compile returns the expression, or nil and all that is wrong with it.
func (d dialect) compile(source string) (*expression, []sourceError) {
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
		return nil, []sourceError{{offset, fmt.Sprintf("invalid expression %s: %s", quote(source), explain(err))}}
	}
	tree, err := exprparser.ParseWithConfig(source, d.config)
	if err != nil {
		return invalid(err)
	}
	binder := binder{source: source, budget: d.budget}
	if binder.bind(&tree.Node); len(binder.errors) > 0 {
		return nil, binder.errors
	}
	if _, err := checker.Check(tree, d.config); err != nil {
		return invalid(err)
	}
	program, err := compiler.Compile(tree, d.config)
	if err != nil {
		return invalid(err)
	}
	return &expression{source: source, program: program, reads: binder.reads}, nil
}

// An evaluation is one run of an expression. The program knows it as $env.
type evaluation struct {
	machine vm.VM
	scope   Scope
	budget  *budget
	// firstOperands is a stack of the operands that wait for a pairCostFunc.
	firstOperands []any
	// lastPattern is the latest computed pattern. A loop usually computes the same pattern in each pass.
	lastPattern *pattern
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

// eval returns the expression's value, and subtracts its size and its work from left.
func (e *expression) eval(scope Scope, left *allowance) (any, error) {
	run := evaluations.Get().(*evaluation)
	run.scope, run.budget, run.machine.MemoryBudget = scope, &left.work, maxMemory
	result, err := run.machine.Run(e.program, run)
	*run = evaluation{machine: run.machine}
	evaluations.Put(run)
	if err == nil {
		result, _, err = normalise(result, &left.size, 0)
	}
	if err != nil {
		return nil, e.failure(explain(err))
	}
	return result, nil
}

func (e *expression) failure(reason string) error {
	if e.secret {
		reason = "it failed, and the reason is withheld because it reads a secret"
	}
	return fmt.Errorf("line %d: %s: %s", e.line, quote(e.source), reason)
}

// quote returns an expression on one line, for a message.
func quote(source string) string {
	return "`" + clip(strings.Join(strings.Fields(source), " "), 120) + "`"
}

// goWords puts the library's messages in the words of the manual.
var goWords = sync.OnceValue(func() func(string) string {
	conversion := regexp.MustCompile(`^interface conversion: interface \{\} is (.+), not (.+)$`)
	types := strings.NewReplacer("map[string]interface {}", "object", "[]interface {}", "list", "<nil>", "null",
		"float64", "number", "is nil", "is null", "reflect: call of reflect.Value.Len on zero Value", "a list is needed, not null",
		`unexpected token Operator(":")`, `unexpected ":"; an object that map yields needs parentheses, as in map(list, ({n: #}))`,
		"unexpected token EOF", "it ends too soon; a function needs its parentheses, also after |",
		"runtime error: ", "", "memory budget exceeded", "it needs too much memory")
	return func(message string) string {
		return types.Replace(conversion.ReplaceAllString(message, "a value is $1 where $2 is needed"))
	}
})

func explain(err error) string {
	message := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		message = located.Message
	}
	return clip(goWords()(message), 300)
}

// byteOffset converts an offset in characters.
func byteOffset(text string, characters int) int {
	for offset := range text {
		if characters <= 0 {
			return offset
		}
		characters--
	}
	return len(text)
}
