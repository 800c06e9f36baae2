// Package agenttest has a recording agent.Host, and the conformance suite that every adapter must pass.
//
// An adapter's test connects the adapter to a fake back end, and calls Run. The fake passes each prompt to
// ReplyTo, and sends the Reply in its own protocol.
package agenttest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"errand/internal/agent"
)

// A Harness describes the adapter under test.
type Harness struct {
	// New returns an agent whose back end answers with ReplyTo. The suite closes the agent.
	New func(t *testing.T) agent.Agent

	// Tools means that the back end can report tool calls.
	Tools bool
	// Stateless means that the agent has neither sessions nor history.
	Stateless bool
}

// Run checks an adapter against the contract of agent.Agent.
func Run(t *testing.T, harness Harness) {
	t.Helper()
	sample := harness.New(t)
	traits := sample.Traits()
	sample.Close()
	for _, check := range []struct {
		name    string
		applies bool
		run     func(*fixture)
	}{
		{"pieces arrive whole and in order", true, checkChunks},
		{"cancel returns its cause and the key stays usable", true, checkCancel},
		{"a turn cancelled beforehand returns the cause", true, checkEarlyCancel},
		{"a cut stream is cut off", true, checkCut},
		{"a back end's error is an error", true, checkFailure},
		{"keys do not mix", true, checkConcurrentKeys},
		{"cancel spares other keys", true, checkCancelKeepsOtherKeys},
		{"a released key is usable", true, checkRelease},
		{"each key remembers its own turns", !harness.Stateless, checkMemory},
		{"tool events are paired", harness.Tools, checkTools},
		{"the session is stored before the prompt", traits.OpensSessions, checkSessionFirst},
		{"a session that cannot be stored ends the turn", traits.OpensSessions, checkSessionRefused},
	} {
		if check.applies {
			t.Run(check.name, func(t *testing.T) {
				t.Parallel()
				a := harness.New(t)
				f := &fixture{t, a, sync.OnceFunc(a.Close)}
				defer f.close() // Close before the hosts' clean-ups, which check for late calls.
				check.run(f)
			})
		}
	}
}

// turnTimeout limits a turn, so that a stuck adapter fails one check and not the whole test binary.
const turnTimeout = time.Minute

var (
	errStuck     = errors.New("the turn did not end")
	errCancelled = errors.New("cancelled by the suite")
)

// A fixture is the agent for one check.
type fixture struct {
	*testing.T
	agent agent.Agent
	close func() // closes the agent, once
}

// A conversation runs the turns of one key. It passes the session and the history on, as Errand does.
type conversation struct {
	*fixture
	next agent.Turn
}

func (f *fixture) conversation(key string) *conversation {
	return &conversation{f, agent.Turn{Key: key, Dir: f.TempDir()}}
}

func (c *conversation) run(ctx context.Context, host *Host, prompt string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, turnTimeout, errStuck)
	defer cancel()
	c.next.Prompt = prompt
	err := host.RunTurn(ctx, c.T, c.agent, c.next)
	for _, session := range host.Sessions() {
		if session.ID == "" || session.ID == c.next.Session {
			c.Errorf("SessionOpened(%q) in a turn of session %q", session.ID, c.next.Session)
		}
		c.next.Session = session.ID
	}
	if err == nil && c.agent.Traits().NeedsHistory {
		c.next.History = append(c.next.History, agent.Exchange{Prompt: prompt, Answer: host.Text()})
	}
	return err
}

// expect runs a turn that must succeed with exactly this text.
func (c *conversation) expect(prompt, want string) *Host {
	c.Helper()
	host := new(Host)
	if err := c.run(c.Context(), host, prompt); err != nil {
		c.Errorf("%s: %v", prompt, err)
	} else if got := host.Text(); got != want {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		c.Errorf("%s: from byte %d, got %.80q, want %.80q", prompt, same, got[same:], want[same:])
	}
	return host
}

func (c *conversation) expectUsable() {
	c.Helper()
	c.expect(sayPrompt+" still here", "still here")
}

// hang starts a turn that never ends, and returns after its first text. The returned function cancels the
// turn, and checks that the turn ended because of the cancel.
func (c *conversation) hang() (cancel func()) {
	c.Helper()
	ctx, stop := context.WithCancelCause(c.Context())
	gotText, ended := make(chan struct{}), make(chan error, 1)
	signal := sync.OnceFunc(func() { close(gotText) })
	host := &Host{OnEvent: func(event agent.Event) {
		if _, ok := event.(agent.Text); ok {
			signal()
		}
	}}
	go func() { ended <- c.run(ctx, host, hangPrompt+" thinking") }()
	select {
	case <-gotText:
	case err := <-ended:
		c.Fatalf("no text arrived while the turn was open; it ended with: %v", err)
	}
	return func() {
		c.Helper()
		stop(errCancelled)
		select {
		case err := <-ended:
			if !errors.Is(err, errCancelled) {
				c.Errorf("key %q: a cancelled turn returned %v, not the cause", c.next.Key, err)
			}
		case <-time.After(turnTimeout):
			c.Fatalf("key %q: a cancelled turn did not return", c.next.Key)
		}
	}
}
