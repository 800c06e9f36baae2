package agenttest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"errand/internal/agent"
)

func checkChunks(s *fixture) {
	s.conversation("a").expect(streamPrompt+" a", strings.Join(stressChunks("a"), ""))
}

func checkCancel(s *fixture) {
	l := s.conversation("a")
	cancel := l.hang()
	cancel()
	l.expectUsable()
}

func checkEarlyCancel(s *fixture) {
	ctx, cancel := context.WithCancelCause(s.Context())
	cancel(errCancelled)
	l := s.conversation("a")
	if err := l.run(ctx, new(Host), sayPrompt+" too late"); !errors.Is(err, errCancelled) {
		s.Errorf("got %v, want the cause", err)
	}
	l.expectUsable()
}

func checkCut(s *fixture) {
	l, host := s.conversation("a"), new(Host)
	err := l.run(s.Context(), host, cutPrompt+" half an ans")
	if !errors.Is(err, agent.ErrCutOff) || errors.Is(err, agent.ErrNotStarted) {
		s.Errorf("got %v, want an error that matches only ErrCutOff", err)
	}
	if got := host.Text(); got != "half an ans" {
		s.Errorf("the text before the cut is %q", got)
	}
	l.expectUsable()
}

func checkFailure(s *fixture) {
	l := s.conversation("a")
	err := l.run(s.Context(), new(Host), failPrompt+" well")
	if err == nil || !strings.Contains(err.Error(), FailureMessage) {
		s.Errorf("got %v, want the back end's own words", err)
	}
	if errors.Is(err, agent.ErrCutOff) || errors.Is(err, agent.ErrNotStarted) {
		s.Errorf("%v is marked, though the back end took the turn and ended it", err)
	}
	l.expectUsable()
}

func checkConcurrentKeys(s *fixture) {
	var turns sync.WaitGroup
	for _, key := range []string{"a", "b", "c", "d"} {
		l := s.conversation(key)
		turns.Go(func() { l.expect(streamPrompt+" "+key, strings.Join(stressChunks(key), "")) })
	}
	turns.Wait()
}

func checkCancelKeepsOtherKeys(s *fixture) {
	a := s.conversation("a")
	cancelA, cancelB := a.hang(), s.conversation("b").hang()
	cancelA()
	a.expectUsable()
	cancelB()
}

func checkRelease(s *fixture) {
	s.agent.Release("never used")
	l := s.conversation("a")
	l.expectUsable()
	s.agent.Release("a")
	l.expectUsable()
}

func checkMemory(s *fixture) {
	a, b := s.conversation("a"), s.conversation("b")
	a.expect(sayPrompt+" apple", "apple")
	b.expect(sayPrompt+" banana", "banana")
	a.expect(sayPrompt+" apricot", "apricot")
	a.expect(recallPrompt, formatHistory(sayPrompt+" apple", sayPrompt+" apricot"))
	b.expect(recallPrompt, formatHistory(sayPrompt+" banana"))
}

func checkTools(s *fixture) {
	host := s.conversation("a").expect(toolsPrompt+" done", "done")
	open := map[string]agent.ToolStarted{}
	var got []Tool
	for _, event := range host.Events() {
		switch event := event.(type) {
		case agent.ToolStarted:
			if _, twice := open[event.ID]; twice {
				s.Errorf("tool %q started twice", event.ID)
			}
			open[event.ID] = event
		case agent.ToolEnded:
			started, ok := open[event.ID]
			if !ok {
				s.Errorf("tool %q ended without being open", event.ID)
			}
			delete(open, event.ID)
			got = append(got, Tool{event.ID, started.Title, event.Result, event.Failed})
		case agent.Text:
			if len(got) < len(scriptedTools()) {
				s.Errorf("%q overtook a tool event", event)
			}
		}
	}
	if want := scriptedTools(); !slices.Equal(got, want) || len(open) > 0 {
		s.Errorf("got tools %+v with %d left open, want %+v", got, len(open), want)
	}
}

func checkSessionFirst(s *fixture) {
	l, w := s.conversation("a"), s.marker()
	host := new(Host)
	host.OnSession = func(agent.Session) error {
		if w.sawPrompt() || host.Text() != "" {
			s.Error("the prompt left before its session was stored")
		}
		return nil
	}
	if err := l.run(s.Context(), host, w.prompt()); err != nil || !w.sawPrompt() {
		s.Fatalf("the prompt did not arrive: %v", err)
	}
	if opened := host.Sessions(); len(opened) != 1 {
		s.Errorf("a first turn opened %v, want one session", opened)
	}
	if opened := l.expect(sayPrompt+" again", "again").Sessions(); len(opened) != 0 {
		s.Errorf("a second turn opened %v", opened)
	}
}

func checkSessionRefused(s *fixture) {
	w, errDiskFull := s.marker(), errors.New("the disk is full")
	host := &Host{OnSession: func(agent.Session) error { return errDiskFull }}
	if err := s.conversation("a").run(s.Context(), host, w.prompt()); !errors.Is(err, errDiskFull) {
		s.Errorf("got %v, want the host's error", err)
	}
	// No session was stored, so the next turn must open a new session.
	if opened := s.conversation("a").expect(sayPrompt+" again", "again").Sessions(); len(opened) != 1 {
		s.Errorf("the next turn opened %v, want one session", opened)
	}
	s.close()
	if w.sawPrompt() {
		s.Error("the prompt left although its session was not stored")
	}
}

// A marker is the path of a folder that the back end creates when it receives the marker's prompt.
type marker string

func (s *fixture) marker() marker { return marker(filepath.Join(s.TempDir(), "prompted")) }

func (w marker) prompt() string { return markerPrompt + " " + string(w) }

func (w marker) sawPrompt() bool {
	_, err := os.Stat(string(w))
	return err == nil
}
