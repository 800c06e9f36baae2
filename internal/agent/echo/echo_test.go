package echo_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/echo"
)

func TestRepeatsThePromptExactly(t *testing.T) {
	t.Parallel()
	const prompt = " 你好,\r\n{{ world }}\n"
	var host agenttest.Host
	if err := host.RunTurn(t.Context(), t, echo.Agent{}, agent.Turn{Prompt: prompt}); err != nil {
		t.Fatal(err)
	}
	if got := host.Events(); !slices.Equal(got, []agent.Event{agent.Text(prompt)}) {
		t.Errorf("got %q", got)
	}
}

func TestCancelledTurnReturnsTheCauseAndSaysNothing(t *testing.T) {
	t.Parallel()
	cause := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	var host agenttest.Host
	if err := host.RunTurn(ctx, t, echo.Agent{}, agent.Turn{Prompt: "hi"}); !errors.Is(err, cause) || host.Text() != "" {
		t.Errorf("got %q and %v", host.Text(), err)
	}
}
