package mcp

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/core/flow"
	"errand/internal/core/run"
)

const (
	// maxChildRuns is how many runs one run may start.
	maxChildRuns = 10
	// runWaitTimeout limits how long a call waits for a run to end. Many clients time out after a minute.
	runWaitTimeout = 45 * time.Second
)

type flowInput struct {
	Flow string `json:"flow" jsonschema:"A name from flow_list."`
	// Input is a string, because some model APIs refuse an object without declared properties.
	Input string `json:"input,omitempty" jsonschema:"The flow's input, as JSON text."`
}

type readRunInput struct {
	Run  string `json:"run" jsonschema:"The run's id."`
	Wait bool   `json:"wait,omitempty" jsonschema:"Wait a while for it to end."`
}

func (c *caller) addFlowTools(server *sdk.Server) {
	if c.hasGroup("flow") {
		addTool(server, "flow_list", "List the flows that you can run, with their inputs.", scoped(c, c.listFlows))
		addTool(server, "flow_run", "Run a flow, and wait a while for its result. In a chat, the flow reports there by itself.", scoped(c, c.runFlow))
	}
	if c.hasGroup("flow", "run") {
		addTool(server, "run_read", "Read the status and the result of one of this conversation's runs.", scoped(c, c.readRun))
	}
}

func (c *caller) listFlows(_ context.Context, scope *scope, _ struct{}) (string, error) {
	entries, err := scope.rights.OfferedFlows(scope.Flows)
	lines := []string{fmt.Sprintf("There are %d flows.", len(entries))}
	for _, entry := range entries {
		line := entry.Flow.Name + ": " + entry.Flow.Description
		if entry.Flow.Inputs != nil {
			line += " Input: " + string(entry.Flow.Inputs.JSON)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), err
}

func (c *caller) runFlow(ctx context.Context, scope *scope, in flowInput) (string, error) {
	input, err := flow.Decode([]byte(in.Input))
	if err != nil {
		return "", fmt.Errorf("the input is not JSON: %w", err)
	}
	if err := c.useQuota("new runs", maxChildRuns); err != nil {
		return "", err
	}
	id, err := scope.startFlow(in.Flow, input)
	if err != nil {
		return "", err
	}
	return c.describeRun(ctx, scope, id, true)
}

func (c *caller) readRun(ctx context.Context, scope *scope, in readRunInput) (string, error) {
	return c.describeRun(ctx, scope, in.Run, in.Wait && in.Run != c.run().ID)
}

// describeRun returns a run's outcome as JSON. If wait is true, it first waits up to runWaitTimeout while the
// run is queued or running.
func (c *caller) describeRun(ctx context.Context, scope *scope, id string, wait bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runWaitTimeout)
	defer cancel()
	var r run.Run
	var err error
	c.deps.Events.WaitUntil(ctx, id, func() bool {
		r, err = scope.getRun(id)
		return err != nil || !wait || r.Status != run.Queued && r.Status != run.Running
	})
	if err != nil {
		return "", err
	}
	text, err := flow.Encode(struct {
		Run string `json:"run"`
		run.Outcome
	}{r.ID, r.Outcome})
	return string(text), err
}
