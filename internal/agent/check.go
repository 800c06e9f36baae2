package agent

import (
	"context"

	"errand/internal/host/sandbox"
)

// A Checker is an Agent that can check its own setup without sending a prompt, so at no cost.
type Checker interface {
	// Check returns the result of each check that it could make.
	Check(ctx context.Context, options CheckOptions) []CheckResult
}

// CheckOptions say where and how an agent is checked.
type CheckOptions struct {
	// Dir and Sandbox are those that a turn would get.
	Dir     string
	Sandbox *sandbox.Policy
	// Fix asks the agent to make any safe repairs first.
	Fix bool
}

// A CheckResult is the result of one check.
type CheckResult struct {
	// Name says what was checked, in a word or two, such as "installed".
	Name   string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail" doc:"What was found or done. After a failed check, the cause and the next step."`
}

// A Starter is an Agent that needs preparation before its first turn.
type Starter interface {
	// Start may be slow, and turns may arrive while it runs. Its error is only logged, because each turn
	// repeats the preparation if necessary.
	Start(ctx context.Context) error
}
