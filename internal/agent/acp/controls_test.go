package acp_test

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
	"errand/internal/core/setting"
)

// A sessionHost keeps a session's controls, and passes on the handles of its late output.
type sessionHost struct {
	controls atomic.Pointer[agent.Controls]
	handles  chan string
	refusal  error
}

func (c *chat) withSessionHost() *sessionHost {
	h := &sessionHost{handles: make(chan string, 10)}
	h.controls.Store(new(agent.Controls))
	c.SessionHost = h
	return h
}

func (h *sessionHost) ControlsChanged(c agent.Controls) { h.controls.Store(&c) }
func (h *sessionHost) StoredControls() agent.Controls   { return *h.controls.Load() }
func (h *sessionHost) LateOutput(handle string) error   { h.handles <- handle; return h.refusal }

// follow runs the turn for late output, and allows its requests.
func (c *chat) follow(handle string) string {
	c.t.Helper()
	host := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { return true }}
	turn := c.Turn
	turn.Attach = handle
	if err := host.RunTurn(c.t.Context(), c.t, c.agent, turn); err != nil {
		c.t.Fatal(err)
	}
	return host.Text()
}

func TestSettingsApplyAndAreTakenBackAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	settings := asClaude(acptest.Controls)
	settings.Effort = "high"
	c := newChat(t, newAgent(t, settings), "a")
	h := c.withSessionHost()
	c.expect("@@settings", "big high default")
	want := []agent.OwnCommand{{Name: "compact", Args: "FOCUS", Help: "Make room"}, {Name: "logout", Help: "Log out"}, {Name: "model", Help: "Pick a model"}}
	if got := h.StoredControls(); !reflect.DeepEqual(got.Commands, want) || len(got.Options[setting.Model]) != 2 {
		t.Errorf("the controls are %+v", got)
	}

	c.Settings = setting.Values{Model: "huge"}
	agenttest.WantError(t, c.fail("@@crash"), agent.ErrNotStarted, `no model "huge"`, "one of big, small")
	c.Settings = setting.Values{Model: "the small one", Mode: "plan"} // This model has no efforts.
	c.expect("@@settings", "small high plan")

	c.agent.Close()
	c.agent, c.Settings = newAgent(t, asClaude(acptest.Controls)), setting.Values{}
	c.expect("@@settings", "big low default")
}

func TestAnAgentWithoutModelsSaysSo(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.Settings.Model = "big"
	agenttest.WantError(t, c.fail("@@crash"), agent.ErrNotStarted, "offers no choice of model")
}

func TestAnUnknownAgentMayNotSwitchToAModeThatIsKnownToAskLess(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings(acptest.Controls)), "a")
	agenttest.WantError(t, c.fail("@@mode yolo @@hang"), nil, `switched to the mode "yolo"`)
	c.expect("@@mode @@mode architect", "auto")
}

func TestInstructionsGoWithThePromptUntilTheAgentHasThem(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.Instructions = "Be brief."
	block := agent.InstructionsBlock(c.Instructions)
	c.expect("one", block+"one")
	c.expect("two", "two")
	c.AllowCommand = true
	c.expect("/clear", "/clear")
	c.AllowCommand = false
	c.expect("three", block+"three")
}

func TestADeadSessionMovesToANewProcess(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	pid := c.number("@@pid @@break")
	agenttest.WantError(t, c.fail("lost"), nil, "Internal error", "starts it again")
	acptest.AwaitExit(t, pid)
	c.expect("@@recall", "@@pid @@break")

	// A failure of the model must not cost a session that cannot be restored.
	c = newChat(t, newAgent(t, fakeSettings(acptest.NoResume, acptest.NoLoad)), "a")
	agenttest.WantError(t, c.fail("@@error busy"), nil, "busy")
	c.expect("@@recall @@break", "@@error busy")
	for range 2 {
		agenttest.WantError(t, c.fail("lost"), nil, "Internal error")
	}
	c.expect("Back.", "Back.")
}

func TestLateOutputIsReportedOnce(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	h := c.withSessionHost()
	c.expect(`@@say first @@after "@@say \"late \" @@ask edit"`, "first")
	if got := c.follow(<-h.handles); got != "late allow_once" {
		t.Errorf("the late turn said %q", got)
	}

	c.expect(`@@after "@@say late"`, "")
	handle := <-h.handles
	c.expect("@@say next", "latenext")
	if got := c.follow(handle); got != "" || len(h.handles) > 0 {
		t.Errorf("the late turn said %q after a prompt took its output", got)
	}

	c.agent.Close()
	c.agent, c.Attach = newAgent(t, fakeSettings()), handle
	agenttest.WantError(t, c.fail(""), agent.ErrTurnLost)
}

func TestLateOutputWithoutATurnIsNotLeftWaitingForAnAnswer(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.withSessionHost().refusal = errors.New("over budget")
	c.expect("@@after "+strconv.Quote("@@ask edit "+gate.Directive("answered")), "")
	gate.Wait()
}

func TestBackgroundWorkKeepsItsProcess(t *testing.T) {
	t.Parallel()
	settings := fakeSettings()
	settings.KeepAlive = time.Millisecond
	c := newChat(t, newAgent(t, settings), "a")
	h := c.withSessionHost()
	pid := c.number(`@@pid @@background "@@pause 300 @@say built"`)
	if got := c.follow(<-h.handles); got != "built" {
		t.Errorf("the report is %q", got)
	}
	acptest.AwaitExit(t, pid)

	settings.BackgroundTimeout = 50 * time.Millisecond
	c = newChat(t, newAgent(t, settings), "a")
	c.withSessionHost()
	acptest.AwaitExit(t, c.number(`@@pid @@background "@@hang"`))
}
