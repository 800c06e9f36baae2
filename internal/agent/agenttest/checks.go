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

func checkPieces(s *subject) {
	s.line("a").expect(streamPrompt+" a", strings.Join(awkwardPieces("a"), ""))
}

func checkCancel(s *subject) {
	l := s.line("a")
	cancel := l.hang()
	cancel()
	l.expectUsable()
}

func checkEarlyCancel(s *subject) {
	ctx, cancel := context.WithCancelCause(s.Context())
	cancel(errCancelled)
	l := s.line("a")
	if err := l.play(ctx, new(Host), sayPrompt+" too late"); !errors.Is(err, errCancelled) {
		s.Errorf("got %v, want the cause", err)
	}
	l.expectUsable()
}

func checkCut(s *subject) {
	l, host := s.line("a"), new(Host)
	err := l.play(s.Context(), host, cutPrompt+" half an ans")
	if !errors.Is(err, agent.ErrCutOff) || errors.Is(err, agent.ErrNotStarted) {
		s.Errorf("got %v, want an error that matches only ErrCutOff", err)
	}
	if got := host.Text(); got != "half an ans" {
		s.Errorf("the text before the cut is %q", got)
	}
	l.expectUsable()
}

func checkFailure(s *subject) {
	l := s.line("a")
	err := l.play(s.Context(), new(Host), failPrompt+" well")
	if err == nil || !strings.Contains(err.Error(), FailureMessage) {
		s.Errorf("got %v, want the back end's own words", err)
	}
	if errors.Is(err, agent.ErrCutOff) || errors.Is(err, agent.ErrNotStarted) {
		s.Errorf("%v is marked, though the back end took the turn and ended it", err)
	}
	l.expectUsable()
}

func checkConcurrentKeys(s *subject) {
	var turns sync.WaitGroup
	for _, key := range []string{"a", "b", "c", "d"} {
		l := s.line(key)
		turns.Go(func() { l.expect(streamPrompt+" "+key, strings.Join(awkwardPieces(key), "")) })
	}
	turns.Wait()
}

func checkCancelSparesOthers(s *subject) {
	a := s.line("a")
	cancelA, cancelB := a.hang(), s.line("b").hang()
	cancelA()
	a.expectUsable()
	cancelB()
}

func checkRelease(s *subject) {
	s.agent.Release("never used")
	l := s.line("a")
	l.expectUsable()
	s.agent.Release("a")
	l.expectUsable()
}

func checkMemory(s *subject) {
	a, b := s.line("a"), s.line("b")
	a.expect(sayPrompt+" apple", "apple")
	b.expect(sayPrompt+" banana", "banana")
	a.expect(sayPrompt+" apricot", "apricot")
	a.expect(recallPrompt, recollection(sayPrompt+" apple", sayPrompt+" apricot"))
	b.expect(recallPrompt, recollection(sayPrompt+" banana"))
}

func checkTools(s *subject) {
	host := s.line("a").expect(toolsPrompt+" done", "done")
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

func checkSessionFirst(s *subject) {
	l, w := s.line("a"), s.witness()
	host := new(Host)
	host.OnSession = func(agent.Session) error {
		if w.sawPrompt() || host.Text() != "" {
			s.Error("the prompt left before its session was stored")
		}
		return nil
	}
	if err := l.play(s.Context(), host, w.prompt()); err != nil || !w.sawPrompt() {
		s.Fatalf("the prompt did not arrive: %v", err)
	}
	if opened := host.Sessions(); len(opened) != 1 {
		s.Errorf("a first turn opened %v, want one session", opened)
	}
	if opened := l.expect(sayPrompt+" again", "again").Sessions(); len(opened) != 0 {
		s.Errorf("a second turn opened %v", opened)
	}
}

func checkSessionRefused(s *subject) {
	w, errDiskFull := s.witness(), errors.New("the disk is full")
	host := &Host{OnSession: func(agent.Session) error { return errDiskFull }}
	if err := s.line("a").play(s.Context(), host, w.prompt()); !errors.Is(err, errDiskFull) {
		s.Errorf("got %v, want the host's error", err)
	}
	// No session was stored, so the next turn must open a new session.
	if opened := s.line("a").expect(sayPrompt+" again", "again").Sessions(); len(opened) != 1 {
		s.Errorf("the next turn opened %v, want one session", opened)
	}
	s.close()
	if w.sawPrompt() {
		s.Error("the prompt left although its session was not stored")
	}
}

// A marker is the path of a folder that the back end creates when it receives the marker's prompt.
type witness string

func (s *subject) witness() witness { return witness(filepath.Join(s.TempDir(), "prompted")) }

func (w witness) prompt() string { return witnessPrompt + " " + string(w) }

func (w witness) sawPrompt() bool {
	_, err := os.Stat(string(w))
	return err == nil
}
