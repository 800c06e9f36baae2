package acp_test

import (
	"context"
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
)

func asClaude(options ...acptest.Option) *acp.Settings {
	settings := fakeSettings(options...)
	settings.Product = "claude"
	return settings
}

func TestNewResumedAndLoadedSessionsAreInTheAskingMode(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, asClaude()), "a")
	c.expect("@@mode", "default")
	for _, settings := range []*acp.Settings{asClaude(), asClaude(acptest.NoResume)} {
		c.agent.Close()
		c.agent, c.MustRestore = newAgent(t, settings), true
		c.expect("@@mode", "default")
	}
}

func TestARefusedModeFailsTheTurnBeforeThePrompt(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, asClaude(acptest.NoModes)), "a")
	for range 2 {
		agenttest.WantError(t, c.fail("@@crash"), agent.ErrNotStarted, `the mode "default"`)
	}
}

func TestSwitchingToAModeThatDoesNotAskStopsTheTurn(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, asClaude()), "a")
	c.expect("@@mode plan @@mode", "plan")
	agenttest.WantError(t, c.fail("@@mode yolo @@hang"), nil, `switched to the mode "yolo"`)
	c.expect("@@mode", "default")
}

func TestAConfiguredModeIsUsed(t *testing.T) {
	t.Parallel()
	settings := asClaude()
	settings.Mode = "acceptEdits"
	c := newChat(t, newAgent(t, settings), "a")
	c.expect("@@mode @@mode default", "acceptEdits")
	agenttest.WantError(t, c.fail("@@mode auto @@hang"), nil, `switched to the mode "auto"`)
	c.Settings.Mode = "plan"
	c.expect("@@mode @@mode acceptEdits", "plan")
	c.Settings.Mode = "auto"
	c.expect("@@mode @@mode default @@mode auto", "auto")
}

func TestACommandIsSentAsTextUnlessItIsAllowed(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	c.expect(" /logout", "Message:\n /logout")
	c.expect(" ask @alice about a/b", " ask @alice about a/b")
	c.AllowCommand = true
	c.expect("/review @.env", `/review \@.env`)
}

func TestAPanicInTheReaderOrInAPermissionRequestFailsOnlyTheTurn(t *testing.T) {
	t.Parallel()
	c := newChat(t, newAgent(t, fakeSettings()), "a")
	inReader := &agenttest.Host{OnEvent: func(event agent.Event) {
		if _, ok := event.(agent.Text); ok {
			panic("boom")
		}
	}}
	agenttest.WantError(t, c.run(t.Context(), inReader, "@@say x @@hang"), agent.ErrCutOff, "panic: boom")
	inPermit := &agenttest.Host{OnPermit: func(context.Context, agent.Permission) bool { panic("boom") }}
	agenttest.WantError(t, c.run(t.Context(), inPermit, "@@ask edit @@hang"), nil, "panic: boom")
	c.expect("Still here.", "Still here.")
}
