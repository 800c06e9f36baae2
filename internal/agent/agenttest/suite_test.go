package agenttest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
)

// inProcess is both an adapter and its back end. It is correct except for the named flaw.
type inProcess struct {
	flaw string

	mu       sync.Mutex
	prompts  map[string][]string // by session
	lastHost agent.Host
}

func (*inProcess) Traits() agent.Traits { return agent.Traits{OpensSessions: true} }

func (*inProcess) Release(string) {}

func (a *inProcess) Close() {
	if a.flaw == "speaks late" && a.lastHost != nil {
		a.lastHost.Observe(agent.Note("one more thing"))
	}
}

func (a *inProcess) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if turn.Session == "" {
		turn.Session = rand.Text()
		if err := host.SessionOpened(agent.Session{ID: turn.Session}); err != nil && a.flaw != "ignores the host" {
			return err
		}
	}
	reply := a.prompt(turn, host)
	for _, tool := range reply.Tools {
		if a.flaw != "hides tools" {
			host.Observe(agent.ToolStarted{ID: tool.ID, Title: tool.Title})
		}
	}
	for _, tool := range reply.Tools {
		host.Observe(agent.ToolEnded{ID: tool.ID, Result: tool.Result, Failed: tool.Failed})
	}
	for _, piece := range reply.Chunks {
		if a.flaw == "trims pieces" {
			piece = strings.TrimSpace(piece)
		}
		host.Observe(agent.Text(piece))
	}
	switch {
	case reply.End == agenttest.Fail && a.flaw != "swallows errors":
		return errors.New(agenttest.FailureMessage)
	case reply.End == agenttest.Cut && a.flaw != "misses cuts":
		return agent.ErrCutOff
	case reply.End == agenttest.Hang:
		<-ctx.Done()
		if a.flaw == "loses the cause" {
			return ctx.Err()
		}
		return context.Cause(ctx)
	}
	return nil
}

func (a *inProcess) prompt(turn agent.Turn, host agent.Host) agenttest.Reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.flaw == "shares memory" {
		turn.Session = ""
	}
	reply, _ := agenttest.ReplyTo(turn.Prompt, a.prompts[turn.Session])
	a.prompts[turn.Session] = append(a.prompts[turn.Session], turn.Prompt)
	a.lastHost = host
	return reply
}

const flawVariable = "AGENTTEST_FLAW"

func TestConformance(t *testing.T) {
	t.Parallel()
	agenttest.Run(t, agenttest.Harness{Tools: true, New: func(*testing.T) agent.Agent {
		return &inProcess{flaw: os.Getenv(flawVariable), prompts: map[string][]string{}}
	}})
}

func TestSuiteFindsFlaws(t *testing.T) {
	t.Parallel()
	for flaw, failedCheck := range map[string]string{
		"trims pieces":     "pieces_arrive",
		"speaks late":      "pieces_arrive",
		"loses the cause":  "cancel_returns",
		"misses cuts":      "a_cut_stream",
		"swallows errors":  "a_back_end's_error",
		"shares memory":    "each_key_remembers",
		"hides tools":      "tool_events",
		"ignores the host": "a_session_that_cannot",
	} {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(os.Args[0], "-test.run=^TestConformance$")
			cmd.Env = append(os.Environ(), flawVariable+"="+flaw)
			output, _ := cmd.CombinedOutput()
			if !strings.Contains(string(output), "--- FAIL: TestConformance/"+failedCheck) {
				t.Errorf("%s did not fail:\n%s", failedCheck, output)
			}
		})
	}
}
