package acp_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"strconv"
	"testing"

	"go.uber.org/goleak"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/agenttest"
	"errand/internal/host/proc"
)

func TestMain(m *testing.M) {
	acptest.Main()
	switch {
	case len(os.Args) == 3 && os.Args[1] == replayFlag:
		replay(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == ownerFlag:
		ownAgent(os.Args[2])
	default:
		_ = flag.Set("test.parallel", "8") // Most of these tests wait for timeouts, and use little CPU.
		goleak.VerifyTestMain(m)
	}
}

var errStop = errors.New("stopped by the test")

func fakeSettings(options ...acptest.Option) *acp.Settings {
	settings := acp.Defaults()
	settings.Command = acptest.Command(options...)
	return settings
}

func newSupervisor(t testing.TB, dir string, limit int) *proc.Supervisor {
	t.Helper()
	procs, err := proc.Open(dir, limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(procs.Close)
	return procs
}

func newAgent(t testing.TB, settings *acp.Settings) *acp.Agent {
	t.Helper()
	a := acp.New(*settings, newSupervisor(t, t.TempDir(), 0))
	t.Cleanup(a.Close)
	return a
}

// A chat runs the turns of one key, and passes the session id from each turn to the next.
type chat struct {
	t     *testing.T
	agent *acp.Agent
	agent.Turn
}

func newChat(t *testing.T, a *acp.Agent, key string) *chat {
	c := &chat{t, a, agent.Turn{Key: key, Dir: t.TempDir()}}
	t.Cleanup(func() { c.agent.Close() }) // before its folder is removed
	return c
}

func (c *chat) run(ctx context.Context, host *agenttest.Host, prompt string) error {
	c.Prompt = prompt
	err := host.RunTurn(ctx, c.t, c.agent, c.Turn)
	for _, session := range host.Sessions() {
		c.Session = session.ID
	}
	return err
}

// ask runs a turn that must succeed.
func (c *chat) ask(prompt string) *agenttest.Host {
	c.t.Helper()
	host := new(agenttest.Host)
	if err := c.run(c.t.Context(), host, prompt); err != nil {
		c.t.Fatalf("%.80s: %v", prompt, err)
	}
	return host
}

func (c *chat) expect(prompt, want string) {
	c.t.Helper()
	if got := c.ask(prompt).Text(); got != want {
		c.t.Errorf("%.80s: got %.200q, want %.200q", prompt, got, want)
	}
}

func (c *chat) number(prompt string) int {
	c.t.Helper()
	n, err := strconv.Atoi(c.ask(prompt).Text())
	if err != nil {
		c.t.Fatal(err)
	}
	return n
}

func (c *chat) fail(prompt string) error {
	return c.run(c.t.Context(), new(agenttest.Host), prompt)
}

// A runningTurn is a turn that runs in the background.
type runningTurn struct {
	*agenttest.Host
	cancel context.CancelCauseFunc
	ended  chan error
}

func (c *chat) start(host *agenttest.Host, prompt string) runningTurn {
	ctx, cancel := context.WithCancelCause(c.t.Context())
	f := runningTurn{host, cancel, make(chan error, 1)}
	go func() { f.ended <- c.run(ctx, host, prompt) }()
	return f
}

func (f runningTurn) stop(t *testing.T) {
	t.Helper()
	f.cancel(errStop)
	agenttest.WantError(t, <-f.ended, errStop)
}
