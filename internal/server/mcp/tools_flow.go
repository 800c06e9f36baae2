package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/core/errs"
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
		addTool(server, "flow_list", "List the flows that you can run, with their inputs.", scoped(c, (*scope).listFlows))
		addTool(server, "flow_run", "Run a flow, and wait a while for its result. In a chat, the flow reports there by itself.", scoped(c, (*scope).runFlow))
	}
	if c.hasGroup("flow", "run") {
		addTool(server, "run_read", "Read the status and the result of one of this conversation's runs.", scoped(c, (*scope).readRun))
	}
}

func (s *scope) listFlows(_ context.Context, _ struct{}) (string, error) {
	entries, err := s.rights.OfferedFlows(s.deps.Flows)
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

func (s *scope) runFlow(ctx context.Context, in flowInput) (string, error) {
	input, err := flow.Decode([]byte(in.Input))
	if err != nil {
		return "", fmt.Errorf("the input is not JSON: %w", err)
	}
	if err := s.useQuota("new runs", maxChildRuns); err != nil {
		return "", err
	}
	id, err := s.startFlow(in.Flow, input)
	if err != nil {
		return "", err
	}
	return s.describeRun(ctx, id, true)
}

func (s *scope) readRun(ctx context.Context, in readRunInput) (string, error) {
	return s.describeRun(ctx, in.Run, in.Wait && in.Run != s.run().ID)
}

// describeRun returns a run's outcome as JSON. If wait is true, it first waits up to runWaitTimeout while the
// run is queued or running.
func (s *scope) describeRun(ctx context.Context, id string, wait bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runWaitTimeout)
	defer cancel()
	var r run.Run
	var err error
	s.deps.Events.WaitUntil(ctx, id, func() bool {
		r, err = s.deps.Runs.Get(id)
		if errors.Is(err, errs.ErrNotFound) || err == nil && !s.seesRun(r) {
			err = errs.Refuse(errs.ErrNotFound, "this conversation has no run %q", id)
		}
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
