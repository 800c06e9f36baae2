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
				s := &fixture{t, a, sync.OnceFunc(a.Close)}
				defer s.close() // Close before the hosts' clean-ups, which check for late calls.
				check.run(s)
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

func (s *fixture) conversation(key string) *conversation {
	return &conversation{s, agent.Turn{Key: key, Dir: s.TempDir()}}
}

func (l *conversation) run(ctx context.Context, host *Host, prompt string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, turnTimeout, errStuck)
	defer cancel()
	l.next.Prompt = prompt
	err := host.RunTurn(ctx, l.T, l.agent, l.next)
	for _, session := range host.Sessions() {
		if session.ID == "" || session.ID == l.next.Session {
			l.Errorf("SessionOpened(%q) in a turn of session %q", session.ID, l.next.Session)
		}
		l.next.Session = session.ID
	}
	if err == nil && l.agent.Traits().NeedsHistory {
		l.next.History = append(l.next.History, agent.Exchange{Prompt: prompt, Answer: host.Text()})
	}
	return err
}

// expect runs a turn that must succeed with exactly this text.
func (l *conversation) expect(prompt, want string) *Host {
	l.Helper()
	host := new(Host)
	if err := l.run(l.Context(), host, prompt); err != nil {
		l.Errorf("%s: %v", prompt, err)
	} else if got := host.Text(); got != want {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		l.Errorf("%s: from byte %d, got %.80q, want %.80q", prompt, same, got[same:], want[same:])
	}
	return host
}

func (l *conversation) expectUsable() {
	l.Helper()
	l.expect(sayPrompt+" still here", "still here")
}

// hang starts a turn that never ends, and returns after its first text. The returned function cancels the
// turn, and checks that the turn ended because of the cancel.
func (l *conversation) hang() (cancel func()) {
	l.Helper()
	ctx, stop := context.WithCancelCause(l.Context())
	gotText, ended := make(chan struct{}), make(chan error, 1)
	signal := sync.OnceFunc(func() { close(gotText) })
	host := &Host{OnEvent: func(event agent.Event) {
		if _, ok := event.(agent.Text); ok {
			signal()
		}
	}}
	go func() { ended <- l.run(ctx, host, hangPrompt+" thinking") }()
	select {
	case <-gotText:
	case err := <-ended:
		l.Fatalf("no text arrived while the turn was open; it ended with: %v", err)
	}
	return func() {
		l.Helper()
		stop(errCancelled)
		select {
		case err := <-ended:
			if !errors.Is(err, errCancelled) {
				l.Errorf("key %q: a cancelled turn returned %v, not the cause", l.next.Key, err)
			}
		case <-time.After(turnTimeout):
			l.Fatalf("key %q: a cancelled turn did not return", l.next.Key)
		}
	}
}
