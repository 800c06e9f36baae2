package mcp

import (
	"fmt"
	"sync"
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/host/browser"
)

// browserRest is how long a browser is kept unused, as while its run waits for a person.
const browserRest = 15 * time.Minute

// A bench is what one run's tools keep between calls. The token's holder has one too.
type bench struct {
	parts *Deps
	runID string

	mu sync.Mutex
	// spent counts the calls that a run may make only so often.
	spent   map[string]int
	browser *browser.Session
	resting *time.Timer
	// turn is the latest that has used the browser.
	turn *sitting
}

type benches struct {
	parts   *Deps
	mu      sync.Mutex
	byRun   map[string]*bench
	closing sync.WaitGroup
}

func (all *benches) of(runID string) *bench {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byRun == nil {
		all.byRun = map[string]*bench{}
	}
	if all.byRun[runID] == nil {
		all.byRun[runID] = &bench{parts: all.parts, runID: runID, spent: map[string]int{}}
	}
	return all.byRun[runID]
}

// OnRunEnd clears up after any run. It does not wait.
func (s *Server) OnRunEnd(r run.Run) {
	all := &s.benches
	all.mu.Lock()
	defer all.mu.Unlock()
	if b := all.byRun[r.ID]; b != nil {
		delete(all.byRun, r.ID)
		all.closing.Go(b.closeBrowser)
	}
}

func (all *benches) close() {
	all.mu.Lock()
	for _, b := range all.byRun {
		all.closing.Go(b.closeBrowser)
	}
	all.byRun = nil
	all.mu.Unlock()
	all.closing.Wait()
}

// spend counts one more of something, of which a run may have most.
func (c *caller) spend(what string, most int) error {
	if c.isDirect() {
		return nil
	}
	b := c.benches.of(c.run().ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent[what] >= most {
		return fmt.Errorf("this run has had its limit of %d %s", most, what)
	}
	b.spent[what]++
	return nil
}

// browsing returns the run's browser, which has a fresh profile.
func (c *caller) browsing() *browser.Session {
	b := c.benches.of(c.run().ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turn = c.turn; b.browser == nil {
		b.browser, b.resting = b.parts.Browser.Session(b.note), time.AfterFunc(browserRest, b.closeBrowser)
	}
	b.resting.Reset(browserRest)
	return b.browser
}

func (b *bench) closeBrowser() {
	b.mu.Lock()
	session := b.browser
	if b.browser = nil; session != nil {
		b.resting.Stop()
	}
	b.mu.Unlock()
	if session != nil {
		session.Close()
	}
}

// note keeps the browser's evidence, which goes on after the turn and, with the clean-up, after the run.
func (b *bench) note(text string) {
	b.mu.Lock()
	turn := b.turn
	b.mu.Unlock()
	if turn == nil || turn.noteIfOpen(text) {
		return
	}
	event := trace.Event{At: time.Now(), Type: trace.Note, Detail: trace.Detail{Text: b.parts.Redactor.String(text)}}
	if err := b.parts.Events.Add(b.runID, event); err != nil {
		b.parts.Log.Warn("cannot add the browser's evidence to a trace", "run", b.runID, "error", err)
	}
}

func (s *sitting) noteIfOpen(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.over {
		s.Note(text)
	}
	return !s.over
}
