package flow

// The limits of a flow file. Package yamlfile also limits its size, depth and aliases.
const (
	// MaxSteps is the maximum number of steps in a file.
	MaxSteps = 5000
	// MaxNesting is the maximum depth of steps inside other steps.
	MaxNesting = 15
	// MaxRoutes is the maximum number of routes in a branch, or of lanes in a parallel step.
	MaxRoutes = 256
	// MaxUseDepth is the maximum depth of sub-flows that use other sub-flows.
	MaxUseDepth = 8
	// MaxSchemaSize is the maximum size of one schema as JSON, in bytes.
	MaxSchemaSize = 64 << 10
	// maxSchemaParts limits the objects and booleans in a schema, and the subschemas that apply to one value.
	maxSchemaParts = 5000
	// maxSchemaChain limits how deep references and combinators such as allOf may nest for one value.
	maxSchemaChain = 100
	// MaxNameLength is the maximum number of characters in the name of a flow, step, lane, case or resource.
	MaxNameLength = 64
	// MaxFaults is the number of faults after which checking stops.
	MaxFaults = 1000
)

// The maximum values of a flow's numeric keys.
const (
	// MaxRetry is the maximum for retry.
	MaxRetry = 100
	// MaxConcurrency is the maximum for concurrency, both under limits and on a for step.
	MaxConcurrency = 256
	// MaxStepLimit is the maximum for steps under limits, and for max on an until step.
	MaxStepLimit = 1_000_000
)

// The limits of expressions.
const (
	// MaxExpressionSize is the maximum bytes in one expression. MaxExpressionTotal is the maximum for a whole
	// file.
	MaxExpressionSize  = 16 << 10
	MaxExpressionTotal = 512 << 10
	// MaxExpressionNodes is the maximum number of names, operators and constants in an expression.
	MaxExpressionNodes = 2000
	// maxWork is the budget for one Value, for one schema check, and for compiling one file. See budget.go.
	maxWork = 20_000_000
	// maxMemory is the maximum number of list items and bytes of text that one expression may create.
	maxMemory = 8 << 20
)
