package flow

// The limits of a flow's file, beside those that yamlfile sets for its size, depth and aliases.
const (
	// MaxSteps is how many steps a file may hold.
	MaxSteps = 5000
	// MaxNesting is how deep steps may lie inside each other.
	MaxNesting = 15
	// MaxRoutes is how many routes a branch, or lanes a parallel step, may have.
	MaxRoutes = 256
	// MaxUseDepth is the longest chain of sub-flows below a flow.
	MaxUseDepth = 8
	// MaxSchemaSize is the most bytes in one schema, written as JSON.
	MaxSchemaSize = 64 << 10
	// maxSchemaParts limits the objects and booleans in a schema, and the subschemas that apply to one value.
	maxSchemaParts = 5000
	// maxSchemaChain limits how deep references and combinators such as allOf may nest for one value.
	maxSchemaChain = 100
	// MaxNameLength is the most characters in the name of a flow, step, lane, case or resource.
	MaxNameLength = 64
	// MaxFaults is how many faults are listed before checking stops.
	MaxFaults = 1000
)

// The largest numbers that a file may state.
const (
	// MaxRetry bounds retry.
	MaxRetry = 100
	// MaxConcurrency bounds concurrency, in limits and on a for step.
	MaxConcurrency = 256
	// MaxStepLimit bounds steps in limits, and max on an until step.
	MaxStepLimit = 1_000_000
)

// The limits of expressions.
const (
	// MaxExpressionSize is the most bytes in one expression, and MaxExpressionTotal in all of a file's.
	MaxExpressionSize  = 16 << 10
	MaxExpressionTotal = 512 << 10
	// MaxExpressionNodes is how many names, operators and constants an expression may hold.
	MaxExpressionNodes = 2000
	// maxWork is the budget for one Value, for one schema check, and for compiling one file. See budget.go.
	maxWork = 20_000_000
	// maxMemory is how many list items and bytes of text an evaluation may create.
	maxMemory = 8 << 20
)
