package runner

import (
	"context"
	"crypto/rand"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/engine/checkout"
)

// A new conversation would wait for a checkout, a process and a session. So for an agent that is in use, the next ones
// are made ahead. They belong to nobody and get no prompt, until one conversation takes them for good.

const (
	// spareIdleTime is how long a spare stays after the last turn of its agent and project.
	spareIdleTime = 15 * time.Minute
	// refillDelay lets a turn's own start have the processor.
	refillDelay = 5 * time.Second
)

// A spareTarget is what a spare is for. The project may be empty.
type spareTarget struct{ agent, project string }

type spare struct {
	adapter *Agent
	// key is the session's key in the adapter.
	key    string
	idle   *time.Timer
	cancel context.CancelFunc
	// placed is closed when checkout and dir are set, and done when the rest is.
	placed, done  chan struct{}
	checkout, dir string
	// opened is zero unless the session has opened.
	opened     time.Time
	err        error
	closeTools func()
}

type spares struct {
	deps       *Deps
	background sync.WaitGroup

	mu       sync.Mutex
	limit    int
	byTarget map[spareTarget]*spare
}

func newSpares(deps *Deps) *spares { return &spares{deps: deps, byTarget: map[spareTarget]*spare{}} }

// KeepSpares sets how many spares there may be. It drops the present ones, because their config may be outdated.
func (r *Runner) KeepSpares(limit int) {
	all := r.spares
	all.mu.Lock()
	defer all.mu.Unlock()
	all.limit = limit
	for target := range all.byTarget {
		all.drop(target)
	}
}

// ReadySpares returns how many spares an agent has that a new conversation could take now.
func (r *Runner) ReadySpares(name string) (count int) {
	r.spares.mu.Lock()
	defer r.spares.mu.Unlock()
	for target, s := range r.spares.byTarget {
		if target.agent == name && isClosed(s.done) && s.err == nil {
			count++
		}
	}
	return count
}

// useSpares gives a conversation's first turn a spare, if one fits. The next spare is made during the turn, or when done is called.
func (a *attempt) useSpares(ctx context.Context, turn *agent.Turn, adapter *Agent) (done func()) {
	all, target := a.job.runner.spares, spareTarget{a.task.Turn.Agent, a.task.Checkout.Project}
	if !a.task.Turn.Shared || !canPrepare(target, adapter) {
		return func() {}
	}
	var taken *spare
	if turn.Session == "" && turn.Attach == "" && a.run.Origin.LateOutput == "" && (a.checkout == nil || a.checkout.IsNew) {
		taken = all.take(target, adapter, turn.Dir)
	}
	if taken != nil && !turn.AllowCommand && taken.awaitSession(ctx) && !all.hasOutdatedSettings(taken) {
		turn.Spare = taken.key
		if a.checkout != nil { // Some agents read the branch's name when a session opens.
			turn.Prompt = formatNotices("Your branch has been renamed to "+a.checkout.Branch+".") + turn.Prompt
		}
	}
	timer := time.AfterFunc(refillDelay, func() { all.refill(target, adapter) })
	return func() {
		if timer.Stop(); taken != nil {
			all.release(taken)
		}
		all.refill(target, adapter)
	}
}

// canPrepare is false if the session's folder, or the token of its tools, would depend on the conversation.
func canPrepare(target spareTarget, adapter *Agent) bool {
	if target.project != "" {
		return adapter.Traits().StartsProcesses
	}
	_, isPreparer := adapter.Agent.(agent.Preparer)
	return isPreparer && len(adapter.Config.Tools) == 0 && !strings.Contains(adapter.Config.Dir, config.ConversationPlaceholder)
}

func (all *spares) refill(target spareTarget, adapter *Agent) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byTarget[target]; s != nil {
		hasLostCheckout := isClosed(s.placed) && s.checkout != "" && !all.deps.Checkouts.HasSpare(target.project, s.checkout)
		if s.adapter == adapter && !hasLostCheckout {
			s.idle.Reset(spareIdleTime)
			return
		}
		all.release(all.remove(target))
	}
	if len(all.byTarget) < all.limit {
		all.start(target, adapter)
	}
}

// start prepares a spare in the background. The caller holds the lock.
func (all *spares) start(target spareTarget, adapter *Agent) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &spare{adapter: adapter, key: "spare/" + rand.Text(), cancel: cancel, placed: make(chan struct{}), done: make(chan struct{}), closeTools: func() {}}
	s.idle = time.AfterFunc(spareIdleTime, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if all.byTarget[target] == s {
			all.drop(target)
		}
	})
	all.byTarget[target] = s
	all.background.Go(func() {
		defer close(s.done)
		// A spare that has failed keeps its place, so that it is not tried again after each turn. A turn reports the same error.
		s.err = agent.CatchPanic(func() error { return all.prepare(ctx, target, s) })
	})
}

// renew replaces the spares that may have shared their process with a conversation that has ended.
func (all *spares) renew() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, target := range slices.Collect(maps.Keys(all.byTarget)) {
		if target.project == "" {
			s := all.remove(target)
			all.release(s)
			all.start(target, s.adapter)
		}
	}
}

func (all *spares) prepare(ctx context.Context, target spareTarget, s *spare) (err error) {
	deps, entry := all.deps, s.adapter.Config
	if target.project == "" {
		s.dir = deps.Sandbox.AgentDir(target.agent, entry.Dir)
	} else {
		s.checkout, s.dir, err = deps.Checkouts.PrepareSpare(ctx, target.project)
	}
	close(s.placed)
	preparer, isPreparer := s.adapter.Agent.(agent.Preparer)
	if err != nil || !isPreparer || !deps.Procs.HasFreeSlot() {
		return err
	}

	turn := agent.Turn{Key: s.key, Dir: s.dir, Instructions: entry.Instructions}
	if turn.Sandbox, err = deps.Sandbox.ForAgent(target.agent, s.dir, nil); err != nil {
		return err
	}
	if target.project != "" {
		turn.Sandbox, turn.Isolated = turn.Sandbox.WithRead(checkout.Readable(s.dir)...), true
		turn.Tools, s.closeTools = deps.OpenSpareTools(target.agent, s.checkout, target.project)
	}
	// A session that is abandoned while it opens could not be closed.
	if err = preparer.Prepare(context.WithoutCancel(ctx), turn); err == nil {
		s.opened = time.Now()
	}
	return err
}

// take returns the target's spare if that is in dir, or else nil. The caller must release it.
func (all *spares) take(target spareTarget, adapter *Agent, dir string) *spare {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byTarget[target]; s == nil || s.adapter != adapter || !isClosed(s.placed) || s.dir != dir {
		return nil
	}
	return all.remove(target)
}

// awaitSession reports whether the session has opened. Waiting is quicker than opening another.
func (s *spare) awaitSession(ctx context.Context) bool {
	select {
	case <-s.done:
		return !s.opened.IsZero()
	case <-ctx.Done():
		return false
	}
}

// hasOutdatedSettings reports whether a file has changed that the agent may have read when the session opened, such as AGENTS.md.
func (all *spares) hasOutdatedSettings(s *spare) bool {
	paths := all.deps.Sandbox.AgentSettings(s.adapter.Config)
	if s.checkout == "" {
		hidden, _ := filepath.Glob(filepath.Join(s.dir, ".*")) // The pattern is valid.
		paths = slices.Concat(paths, hidden, []string{s.dir})
	}
	return slices.ContainsFunc(paths, func(path string) bool { return changedAfter(path, s.opened) })
}

// changedAfter reports whether a file, a folder or anything directly in that folder was changed after a time.
func changedAfter(path string, after time.Time) bool {
	isNewer := func(info fs.FileInfo, err error) bool { return err == nil && info.ModTime().After(after) }
	entries, _ := os.ReadDir(path) // It may be a file, or missing.
	return isNewer(os.Stat(path)) || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isNewer(os.Stat(filepath.Join(path, e.Name()))) })
}

// drop ends a spare, and its checkout unless another agent's spare is there too. The caller holds the lock.
func (all *spares) drop(target spareTarget) {
	all.release(all.remove(target))
	for other := range all.byTarget {
		if other.project == target.project {
			return
		}
	}
	if target.project != "" {
		all.deps.Checkouts.DropSpare(target.project)
	}
}

// remove needs the lock.
func (all *spares) remove(target spareTarget) *spare {
	s := all.byTarget[target]
	delete(all.byTarget, target)
	s.idle.Stop()
	return s
}

// release ends a spare's session in the background, unless a turn has taken that over.
func (all *spares) release(s *spare) {
	s.cancel()
	all.background.Go(func() {
		<-s.done
		s.adapter.Release(s.key)
		s.closeTools()
	})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
