package runner

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/engine/checkout"
)

// A spareTarget is what a spare is for. The project may be empty.
type spareTarget struct{ agent, project string }

// A spare is a checkout, a process and a session for the next new conversation, or as many of them as apply.
type spare struct {
	deps    *Deps
	target  spareTarget
	adapter *Agent
	// key is the session's key in the adapter.
	key string
	// expires is when idle fires.
	expires time.Time
	idle    *time.Timer
	cancel  context.CancelFunc
	// placed is closed when checkout and dir are set, and done when the rest is.
	placed, done  chan struct{}
	checkout, dir string
	// opened is zero unless the session has opened.
	opened     time.Time
	err        error
	closeTools func()
}

// canPrepare is false if the session's folder, or the token of its tools, would depend on the conversation.
func canPrepare(target spareTarget, adapter *Agent) bool {
	if target.project != "" {
		return adapter.Traits().StartsProcesses
	}
	_, isPreparer := adapter.Agent.(agent.Preparer)
	return isPreparer && len(adapter.Config.Tools) == 0 && !strings.Contains(adapter.Config.Dir, config.ConversationPlaceholder)
}

func (s *spare) prepare(ctx context.Context) (err error) {
	deps, target, entry := s.deps, s.target, s.adapter.Config
	if target.project == "" {
		s.dir = deps.Sandbox.AgentDir(target.agent, entry.Dir)
	} else {
		s.checkout, s.dir, err = deps.Checkouts.PrepareSpare(ctx, target.project)
	}
	close(s.placed)
	preparer, isPreparer := s.adapter.Agent.(agent.Preparer)
	if err != nil || !isPreparer || ctx.Err() != nil || !deps.Procs.HasFreeSlot() {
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

// isLost reports whether another conversation has the spare's checkout, or its session is not open although nothing failed.
func (s *spare) isLost() bool {
	if isClosed(s.placed) && s.checkout != "" && !s.deps.Checkouts.HasSpare(s.target.project, s.checkout) {
		return true
	}
	preparer, isPreparer := s.adapter.Agent.(agent.Preparer)
	return isPreparer && isClosed(s.done) && s.err == nil && !preparer.IsPrepared(s.key)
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
func (s *spare) hasOutdatedSettings() bool {
	paths := s.deps.Sandbox.AgentSettings(s.adapter.Config)
	if s.checkout == "" {
		paths = append(paths, s.dir)
		entries, _ := os.ReadDir(s.dir) // The turn reports a missing folder.
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				paths = append(paths, filepath.Join(s.dir, entry.Name()))
			}
		}
	}
	return slices.ContainsFunc(paths, func(path string) bool { return changedAfter(path, s.opened) })
}

// changedAfter reports whether a file, a folder or anything directly in that folder was changed after a time.
func changedAfter(path string, after time.Time) bool {
	isNewer := func(info fs.FileInfo, err error) bool { return err == nil && info.ModTime().After(after) }
	entries, _ := os.ReadDir(path) // It may be a file, or missing.
	return isNewer(os.Stat(path)) || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isNewer(os.Stat(filepath.Join(path, e.Name()))) })
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
