package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/domain"
	"errand/internal/host/git"
)

const (
	sourceName = "source.git"
	// networkTimeout limits a fetch or a push. The first fetch of a large repository is slow.
	networkTimeout = 30 * time.Minute
)

func (m *Manager) source(project string) git.Repo {
	return git.Repo{Procs: m.deps.Procs, Dir: filepath.Join(m.deps.Dir, project, sourceName)}
}

func withNetworkTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, networkTimeout, fmt.Errorf("git took more than %s", networkTimeout))
}

// fetch brings a project's source up to date, and gets any further refs. Callers that wait at the same time share one fetch.
func (m *Manager) fetch(ctx context.Context, name string, refs ...string) error {
	asked := time.Now()
	project, err := m.project(name)
	if err != nil {
		return err
	}
	unlock, err := m.locks.lock(ctx, name+"/"+sourceName)
	if err != nil {
		return err
	}
	defer unlock()
	if last, found := m.fetched.Load(name); found && last.(time.Time).After(asked) && len(refs) == 0 {
		return nil
	}

	ctx, cancel := withNetworkTimeout(ctx)
	defer cancel()
	started, source := time.Now(), m.source(name)
	remote, err := m.remote(ctx, project)
	if err = errors.Join(err, source.Init()); err == nil {
		err = source.Fetch(ctx, remote, refs...)
	}
	if err != nil {
		return fetchError(name, project.Forge != "", err)
	}
	m.fetched.Store(name, started)
	return nil
}

func fetchError(project string, hasForge bool, err error) error {
	if hasForge {
		return fmt.Errorf("fetch project %s: %w\nCheck that its forge's token may read the repository's code", project, err)
	}
	return fmt.Errorf("fetch project %s: %w\nCheck projects.%[1]s.repo in errand.yaml, and that `git ls-remote` can read it as Errand's user", project, err)
}

// findBase returns the branch that a project's checkouts start from, and its tip. It has no name if the repository has
// no commit.
func (m *Manager) findBase(ctx context.Context, name string) (base string, start domain.Snapshot, err error) {
	project, err := m.project(name)
	if err != nil {
		return "", start, err
	}
	source := m.source(name)
	if base = project.Base; base == "" {
		ctx, cancel := withNetworkTimeout(ctx)
		defer cancel()
		remote, err := m.remote(ctx, project)
		if err == nil {
			base, err = source.DefaultBranch(ctx, remote)
		}
		if err != nil {
			return "", start, fetchError(name, project.Forge != "", err)
		}
	}
	if start.Commit, start.Tree, err = source.Branch(ctx, base); err != nil || start.Commit != "" {
		start.Head = start.Commit
		return base, start, err
	}

	switch branches, err := source.Branches(ctx); {
	case err != nil || len(branches) == 0:
		return "", domain.Snapshot{Tree: git.EmptyTree}, err
	case base == "":
		return "", start, fmt.Errorf("project %s has no default branch; set projects.%[1]s.base to one, such as %s", name, branches[max(0, slices.Index(branches, "main"))])
	default:
		return "", start, missingBase(name, base, branches)
	}
}

// Probe checks that a project can be fetched, and describes its base.
func (m *Manager) Probe(ctx context.Context, name string) (string, error) {
	if err := m.fetch(ctx, name); err != nil {
		return "", err
	}
	base, start, err := m.findBase(ctx, name)
	return fmt.Sprintf("fetched; checkouts start from %s %.10s", cmp.Or(base, "no commit"), start.Commit), err
}

// ProbeRemote checks that a project's repository can be read and has its base. It fetches nothing, and the project need
// not be in the config.
func (m *Manager) ProbeRemote(ctx context.Context, name string, project *config.Project) (string, error) {
	dir, err := os.MkdirTemp("", "errand-probe-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	empty := git.Repo{Procs: m.deps.Procs, Dir: filepath.Join(dir, sourceName)}
	remote, err := m.remote(ctx, project)
	var branches []string
	if err = errors.Join(err, empty.Init()); err == nil {
		branches, err = empty.RemoteBranches(ctx, remote)
	}
	switch {
	case err != nil:
		return "", fetchError(name, project.Forge != "", err)
	case project.Base != "" && len(branches) > 0 && !slices.Contains(branches, project.Base):
		return "", missingBase(name, project.Base, branches)
	}
	return "it can be read", nil
}

func missingBase(project, base string, branches []string) error {
	return fmt.Errorf("project %s has no branch %q; correct projects.%[1]s.base: %[3]s", project, base, yamlfile.Suggest(base, branches[:min(len(branches), 20)]))
}
