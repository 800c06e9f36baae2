package mcp

import (
	"fmt"
	"sync"
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/host/browser"
)

// browserIdleTimeout is how long an unused browser stays open, for example while its run waits for a person.
const browserIdleTimeout = 15 * time.Minute

// A runState is what one run's tools keep between calls. Direct calls share the runState of the empty run id.
type runState struct {
	deps  *Deps
	runID string

	mu sync.Mutex
	// counts has the number of calls so far for each per-run quota.
	counts    map[string]int
	browser   *browser.Session
	idleTimer *time.Timer
	// turn is the latest turn that has used the browser.
	turn *activeTurn
}

type runStates struct {
	deps    *Deps
	mu      sync.Mutex
	byRun   map[string]*runState
	closing sync.WaitGroup
}

func (all *runStates) get(runID string) *runState {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byRun == nil {
		all.byRun = map[string]*runState{}
	}
	if all.byRun[runID] == nil {
		all.byRun[runID] = &runState{deps: all.deps, runID: runID, counts: map[string]int{}}
	}
	return all.byRun[runID]
}

// OnRunEnd releases the state of a run that has ended. It does not block.
func (s *Server) OnRunEnd(r run.Run) {
	all := &s.runStates
	all.mu.Lock()
	defer all.mu.Unlock()
	if state := all.byRun[r.ID]; state != nil {
		delete(all.byRun, r.ID)
		all.closing.Go(state.closeBrowser)
	}
}

func (all *runStates) close() {
	all.mu.Lock()
	for _, state := range all.byRun {
		all.closing.Go(state.closeBrowser)
	}
	all.byRun = nil
	all.mu.Unlock()
	all.closing.Wait()
}

// useQuota counts one use of the named quota, and returns an error if the run has reached the limit.
func (c *caller) useQuota(quota string, limit int) error {
	if c.isDirect() {
		return nil
	}
	state := c.runStates.get(c.run().ID)
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.counts[quota] >= limit {
		return fmt.Errorf("this run has had its limit of %d %s", limit, quota)
	}
	state.counts[quota]++
	return nil
}

// browserSession returns the run's browser session. The first call opens a session with an empty profile.
func (c *caller) browserSession() *browser.Session {
	state := c.runStates.get(c.run().ID)
	state.mu.Lock()
	defer state.mu.Unlock()
	state.turn = c.turn
	if state.browser == nil {
		state.browser, state.idleTimer = state.deps.Browser.Session(state.note), time.AfterFunc(browserIdleTimeout, state.closeBrowser)
	}
	state.idleTimer.Reset(browserIdleTimeout)
	return state.browser
}

func (state *runState) closeBrowser() {
	state.mu.Lock()
	session, timer := state.browser, state.idleTimer
	state.browser = nil
	state.mu.Unlock()
	if session != nil {
		timer.Stop()
		session.Close()
	}
}

// note adds a note from the browser to the run's trace. Notes can also arrive after the turn has ended, and
// after the run has ended, when the browser closes.
func (state *runState) note(text string) {
	state.mu.Lock()
	turn := state.turn
	state.mu.Unlock()
	if turn == nil || turn.noteIfActive(text) {
		return
	}
	event := trace.Event{At: time.Now(), Type: trace.Note, Detail: trace.Detail{Text: state.deps.Redactor.String(text)}}
	if err := state.deps.Events.Add(state.runID, event); err != nil {
		state.deps.Log.Warn("cannot add the browser's evidence to a trace", "run", state.runID, "error", err)
	}
}
