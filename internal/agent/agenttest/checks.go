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

func checkChunks(f *fixture) {
	f.conversation("a").expect(streamPrompt+" a", strings.Join(stressChunks("a"), ""))
}

func checkCancel(f *fixture) {
	c := f.conversation("a")
	cancel := c.hang()
	cancel()
	c.expectUsable()
}

func checkEarlyCancel(f *fixture) {
	ctx, cancel := context.WithCancelCause(f.Context())
	cancel(errCancelled)
	c := f.conversation("a")
	if err := c.run(ctx, new(Host), sayPrompt+" too late"); !errors.Is(err, errCancelled) {
		f.Errorf("got %v, want the cause", err)
	}
	c.expectUsable()
}

func checkCut(f *fixture) {
	c, host := f.conversation("a"), new(Host)
	err := c.run(f.Context(), host, cutPrompt+" half an ans")
	if !errors.Is(err, agent.ErrCutOff) || errors.Is(err, agent.ErrNotStarted) {
		f.Errorf("got %v, want an error that matches only ErrCutOff", err)
	}
	if got := host.Text(); got != "half an ans" {
		f.Errorf("the text before the cut is %q", got)
	}
	c.expectUsable()
}

func checkFailure(f *fixture) {
	c := f.conversation("a")
	err := c.run(f.Context(), new(Host), failPrompt+" well")
	if err == nil || !strings.Contains(err.Error(), FailureMessage) {
		f.Errorf("got %v, want the back end's own words", err)
	}
	if errors.Is(err, agent.ErrCutOff) || errors.Is(err, agent.ErrNotStarted) {
		f.Errorf("%v is marked, though the back end took the turn and ended it", err)
	}
	c.expectUsable()
}

func checkConcurrentKeys(f *fixture) {
	var turns sync.WaitGroup
	for _, key := range []string{"a", "b", "c", "d"} {
		c := f.conversation(key)
		turns.Go(func() { c.expect(streamPrompt+" "+key, strings.Join(stressChunks(key), "")) })
	}
	turns.Wait()
}

func checkCancelKeepsOtherKeys(f *fixture) {
	a := f.conversation("a")
	cancelA, cancelB := a.hang(), f.conversation("b").hang()
	cancelA()
	a.expectUsable()
	cancelB()
}

func checkRelease(f *fixture) {
	f.agent.Release("never used")
	c := f.conversation("a")
	c.expectUsable()
	f.agent.Release("a")
	c.expectUsable()
}

func checkMemory(f *fixture) {
	a, b := f.conversation("a"), f.conversation("b")
	a.expect(sayPrompt+" apple", "apple")
	b.expect(sayPrompt+" banana", "banana")
	a.expect(sayPrompt+" apricot", "apricot")
	a.expect(recallPrompt, formatHistory(sayPrompt+" apple", sayPrompt+" apricot"))
	b.expect(recallPrompt, formatHistory(sayPrompt+" banana"))
}

func checkTools(f *fixture) {
	host := f.conversation("a").expect(toolsPrompt+" done", "done")
	open := map[string]agent.ToolStarted{}
	var got []Tool
	for _, event := range host.Events() {
		switch event := event.(type) {
		case agent.ToolStarted:
			if _, twice := open[event.ID]; twice {
				f.Errorf("tool %q started twice", event.ID)
			}
			open[event.ID] = event
		case agent.ToolEnded:
			started, ok := open[event.ID]
			if !ok {
				f.Errorf("tool %q ended without being open", event.ID)
			}
			delete(open, event.ID)
			got = append(got, Tool{event.ID, started.Title, event.Result, event.Failed})
		case agent.Text:
			if len(got) < len(scriptedTools()) {
				f.Errorf("%q overtook a tool event", event)
			}
		}
	}
	if want := scriptedTools(); !slices.Equal(got, want) || len(open) > 0 {
		f.Errorf("got tools %+v with %d left open, want %+v", got, len(open), want)
	}
}

func checkSessionFirst(f *fixture) {
	c, w := f.conversation("a"), f.marker()
	host := new(Host)
	host.OnSession = func(agent.Session) error {
		if w.sawPrompt() || host.Text() != "" {
			f.Error("the prompt left before its session was stored")
		}
		return nil
	}
	if err := c.run(f.Context(), host, w.prompt()); err != nil || !w.sawPrompt() {
		f.Fatalf("the prompt did not arrive: %v", err)
	}
	if opened := host.Sessions(); len(opened) != 1 {
		f.Errorf("a first turn opened %v, want one session", opened)
	}
	if opened := c.expect(sayPrompt+" again", "again").Sessions(); len(opened) != 0 {
		f.Errorf("a second turn opened %v", opened)
	}
}

func checkSessionRefused(f *fixture) {
	w, errDiskFull := f.marker(), errors.New("the disk is full")
	host := &Host{OnSession: func(agent.Session) error { return errDiskFull }}
	if err := f.conversation("a").run(f.Context(), host, w.prompt()); !errors.Is(err, errDiskFull) {
		f.Errorf("got %v, want the host's error", err)
	}
	// No session was stored, so the next turn must open a new session.
	if opened := f.conversation("a").expect(sayPrompt+" again", "again").Sessions(); len(opened) != 1 {
		f.Errorf("the next turn opened %v, want one session", opened)
	}
	f.close()
	if w.sawPrompt() {
		f.Error("the prompt left although its session was not stored")
	}
}

// A marker is the path of a folder that the back end creates when it receives the marker's prompt.
type marker string

func (f *fixture) marker() marker { return marker(filepath.Join(f.TempDir(), "prompted")) }

func (w marker) prompt() string { return markerPrompt + " " + string(w) }

func (w marker) sawPrompt() bool {
	_, err := os.Stat(string(w))
	return err == nil
}
