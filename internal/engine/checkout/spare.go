package checkout

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/host/git"
	"errand/internal/host/sandbox"
)

// spares holds at most one spare for each project.
type spares struct {
	mu        sync.Mutex
	byProject map[string]*spare
}

// A spare has the files of the next new checkout. It is nobody's, and the database does not know it.
type spare struct {
	checkout
	config *config.Config
	cancel context.CancelFunc
	// done is closed when the files are made, or err is set.
	done chan struct{}
	err  error
}

// PrepareSpare makes the files of a project's next checkout, unless they are there. It returns the spare's name and folder.
func (m *Manager) PrepareSpare(ctx context.Context, project string) (name, dir string, err error) {
	m.spares.mu.Lock()
	if ctx.Err() != nil { // DropSpare may have been called already, and then nobody would drop a new one.
		m.spares.mu.Unlock()
		return "", "", context.Cause(ctx)
	}
	s := m.spares.byProject[project]
	if s == nil || s.config != m.config.Load() {
		m.dropSpare(project)
		s = m.startSpare(project)
	}
	m.spares.mu.Unlock()
	select {
	case <-s.done:
		return s.Folder, s.dir(), s.err
	case <-ctx.Done():
		return "", "", context.Cause(ctx)
	}
}

// HasSpare reports whether a project's spare still has the given name.
func (m *Manager) HasSpare(project, name string) bool {
	m.spares.mu.Lock()
	defer m.spares.mu.Unlock()
	s := m.spares.byProject[project]
	return s != nil && s.Folder == name
}

// DropSpare removes a project's spare in the background.
func (m *Manager) DropSpare(project string) {
	m.spares.mu.Lock()
	defer m.spares.mu.Unlock()
	m.dropSpare(project)
}

// dropSpare is DropSpare for a caller that holds the lock.
func (m *Manager) dropSpare(project string) {
	if s := m.spares.byProject[project]; s != nil {
		delete(m.spares.byProject, project)
		s.cancel()
		m.background.Go(func() {
			<-s.done
			_ = sandbox.RemoveAll(s.root()) // Prune removes what is left
		})
	}
}

// startSpare needs the lock of the spares.
func (m *Manager) startSpare(project string) *spare {
	ctx, cancel := context.WithCancel(context.Background())
	s := &spare{config: m.config.Load(), cancel: cancel, done: make(chan struct{})}
	s.checkout = checkout{m: m, progress: func(string) {}, Checkout: domain.Checkout{Project: project, Folder: strings.ToLower(rand.Text()[:20])}}
	m.spares.byProject[project] = s
	m.background.Go(func() {
		defer close(s.done)
		defer cancel()
		var from start
		if from, s.err = s.findStart(ctx); s.err == nil {
			s.Start, s.Branch = from.snapshot, newBranch("")
			s.err = s.makeFiles(ctx, git.Author{Name: "Errand", Email: "errand@localhost"})
		}
	})
	return s
}

// takeSpare does the work of makeFiles with the project's spare, and reports whether it could.
func (c *checkout) takeSpare(ctx context.Context) bool {
	s := c.claimSpare()
	if s == nil {
		return false
	}
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	ref := "refs/heads/" + c.Branch
	if err := s.workTree().Refresh(ctx, c.m.source(c.Project), s.Current, ref); err != nil {
		c.m.deps.Log.Warn("cannot use a spare checkout", "project", c.Project, "error", err)
		_ = sandbox.RemoveAll(s.root()) // Prune removes what is left
		return false
	}
	c.Folder, c.UsesLFS, c.notes = s.Folder, s.UsesLFS, append(c.notes, s.notes...)
	c.Start, c.Current, c.Stored, c.StoredBytes, c.pack = s.Start, s.Current, s.Stored, s.StoredBytes, s.pack
	c.Start.Ref, c.Current.Ref, c.Stored.Ref = ref, ref, ref
	return true
}

// claimSpare returns the project's spare if that is finished, and was made from the same commit with the same config.
func (c *checkout) claimSpare() *spare {
	m := c.m
	m.spares.mu.Lock()
	defer m.spares.mu.Unlock()
	s := m.spares.byProject[c.Project]
	if s == nil || c.Folder != "" || c.Pull.Tip != "" {
		return nil
	}
	select {
	case <-s.done:
	default:
		return nil
	}
	isCurrent := s.err == nil && s.config == m.config.Load() && s.Start.Head == c.Start.Head
	if !isCurrent && c.request.Base != "" { // It may still suit work on the project's own base.
		return nil
	}
	if s.ID = c.ID; !isCurrent || s.writeID() != nil {
		m.dropSpare(c.Project)
		return nil
	}
	delete(m.spares.byProject, c.Project)
	return s
}
