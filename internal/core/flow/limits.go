package flow

// The limits of a flow file. Package yamlfile also limits its size, depth and aliases.
const (
	MaxSteps       = 5000     // steps in the file
	MaxNesting     = 15       // depth of steps inside other steps
	MaxRoutes      = 256      // routes in a branch, or lanes in a parallel step
	MaxUseDepth    = 8        // depth of sub-flows that use other sub-flows
	MaxSchemaSize  = 64 << 10 // bytes in one schema, as JSON
	maxSchemaParts = 5000     // objects and booleans in a schema, and subschemas that apply to one value
	maxSchemaChain = 100      // nesting of references and combinators such as allOf, for one value
	MaxNameLength  = 64       // characters in the name of a flow, step, lane, case or resource
	MaxFaults      = 1000     // faults after which checking stops
)

// The maximum values of a flow's numeric keys.
const (
	MaxRetry       = 100       // retry
	MaxConcurrency = 256       // concurrency, both under limits and on a for step
	MaxStepLimit   = 1_000_000 // steps under limits, and max on an until step
)

// The limits of expressions.
const (
	MaxExpressionSize  = 16 << 10   // bytes in one expression
	MaxExpressionTotal = 512 << 10  // bytes in all expressions of a file
	MaxExpressionNodes = 2000       // names, operators and constants in one expression
	maxWork            = 20_000_000 // the budget for one Value, one schema check, or compiling one file
	maxMemory          = 8 << 20    // list items and bytes of text that one expression may create
)
