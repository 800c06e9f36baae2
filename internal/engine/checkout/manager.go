// Package checkout gives each conversation and run a private working copy of a project, and records its changes.
//
// The data directory has a folder for each project:
//
//	source.git     Errand's copy of the repository. Agents can read it.
//	ID/PROJECT     a checkout's files and its own repository: all that its agent can write
//	ID/author.d    who commits there
//	ID/index.git   Errand's index of those files
//	ID/saved.git   the checkout's snapshots, from which Errand computes diffs and pushes
//	ID/copy.id     exists while the files are complete; a person's terminal there holds a lock on it
//	ID/checkout.id the checkout's id; the folder of a former spare has another name
//
// The database has each checkout's state and its snapshots. So all of this is a cache, which any node can make again.
package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/host/git"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
)

// DirName is the folder, in the data directory, that holds the projects.
const DirName = "projects"

// Deps are the dependencies of a Manager.
type Deps struct {
	Dir     string
	Store   store.Checkouts
	Runs    store.Runs
	Procs   *proc.Supervisor
	Sandbox *sandbox.Manager
	// Find returns the person who has an id, if they have a name.
	Find func(identity.Person) (domain.Person, bool)
	// Forge returns the channel with a name, or nil unless that is a forge.
	Forge func(name string) channel.Forge
	Log   *slog.Logger
}

// A Manager owns the checkouts on this node. It is safe for concurrent use after the first Configure.
type Manager struct {
	deps   Deps
	config atomic.Pointer[config.Config]
	// locks has a lock for each checkout's id, and one for each project's source.
	locks locks
	// fetched holds, by project, when the last fetch that succeeded had started.
	fetched sync.Map
	// owner is the author for whoever runs Errand, once it is known.
	owner atomic.Pointer[git.Author]

	spares     spares
	background sync.WaitGroup
}

// New returns a Manager that does no work until it is called.
func New(deps Deps) *Manager {
	return &Manager{deps: deps, spares: spares{byProject: map[string]*spare{}}}
}

// Configure applies a config.
func (m *Manager) Configure(c *config.Config) { m.config.Store(c) }

// Close waits for the removals that are running in the background.
func (m *Manager) Close() { m.background.Wait() }

// CheckProject returns a refusal unless the config has a project with the given name.
func (m *Manager) CheckProject(name string) error {
	_, err := m.project(name)
	return err
}

func (m *Manager) project(name string) (*config.Project, error) {
	switch projects := m.config.Load().Projects; {
	case projects[name] != nil:
		return projects[name], nil
	case len(projects) == 0:
		return nil, errs.Refuse(errs.ErrInvalid, "there is no project %q; add it under projects in errand.yaml", name)
	default:
		return nil, errs.Refuse(errs.ErrInvalid, "there is no project %q; %s", name, yamlfile.Suggest(name, slices.Collect(maps.Keys(projects))))
	}
}

func (m *Manager) phrases() *i18n.CheckoutPhrases {
	return &i18n.For(m.config.Load().Language).Checkout
}

// ID returns the id of the checkout that a conversation's session, a run or a pass has of a project.
func ID(key, project string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(key+"\x00"+project)))
}

// with locks a checkout, reads it and calls use. The checkout may not exist.
func (m *Manager) with(ctx context.Context, id string, use func(*checkout) error) error {
	unlock, err := m.locks.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := m.deps.Store.Get(id)
	if err != nil {
		return fmt.Errorf("read the checkout: %w", err)
	}
	stored.ID = id
	return use(&checkout{Checkout: stored, m: m, progress: func(string) {}})
}

// withExisting is like with, and refuses a checkout that does not exist.
func (m *Manager) withExisting(ctx context.Context, id string, use func(*checkout) error) error {
	return m.with(ctx, id, func(c *checkout) error {
		if !c.exists() {
			return ErrNoCheckout
		}
		return use(c)
	})
}

// ErrNoCheckout means that a checkout was never made, or is gone.
var ErrNoCheckout = errs.Refuse(errs.ErrNotFound, "the checkout is gone: it had no changes when its run ended, or retention has removed it")
