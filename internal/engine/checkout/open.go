package checkout

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"

	"github.com/gofrs/flock"
)

// An Info describes a checkout.
type Info struct {
	domain.Checkout
	// Dir is empty unless this node has the files.
	Dir string
}

func (c *checkout) info() Info {
	if c.isHere() {
		return Info{c.Checkout, c.dir()}
	}
	return Info{Checkout: c.Checkout}
}

// Get describes a checkout. Its Version is zero if it does not exist.
func (m *Manager) Get(id string) (Info, error) {
	stored, err := m.deps.Store.Get(id)
	return (&checkout{Checkout: stored, m: m}).info(), err
}

// List describes up to limit checkouts whose ids sort after the given one.
func (m *Manager) List(after string, limit int) (all []Info, err error) {
	page, err := m.deps.Store.List(after, time.Time{}, limit)
	for _, stored := range page {
		all = append(all, (&checkout{Checkout: stored, m: m}).info())
	}
	return all, err
}

// Open makes sure that this node has a checkout's files, for a person who works there.
func (m *Manager) Open(ctx context.Context, id string, by identity.Person) (info Info, err error) {
	err = m.withExisting(ctx, id, func(c *checkout) error {
		if c.isInUse() {
			if info = c.info(); info.Dir == "" {
				return errs.Refuse(errs.ErrConflict, "run %s is using the checkout on another node; try there, or when the run has ended", c.LastRun)
			}
			return nil
		}
		_, author := m.author(ctx, by)
		c.Used = time.Now()
		if err := c.prepare(ctx, author, func() {}); err != nil {
			return err
		}
		info = c.info()
		if err := os.Chtimes(c.marker(), time.Time{}, c.Used); err != nil {
			return err
		}
		return c.save()
	})
	return info, err
}

// DirPattern matches the folder of every checkout. Each star stands for one name.
func DirPattern(c *config.Config) string { return filepath.Join(c.Data, DirName, "*", "*", "*") }

// Hold keeps the folder of a checkout from being removed, by any process, until the lock is closed.
func Hold(dir string) (io.Closer, error) {
	lock := flock.New(filepath.Join(dir, "..", markerName), flock.SetFlag(os.O_RDONLY))
	return lock, lock.RLock()
}

// FindDir returns the folder of a checkout, for a command that runs without a server.
func FindDir(c *config.Config, id string) (string, error) {
	for project := range c.Projects {
		for _, f := range listFolders(filepath.Join(c.Data, DirName, project)) {
			if f.id == id && !f.used.IsZero() {
				return filepath.Join(f.root, project), nil
			}
		}
	}
	return "", fmt.Errorf("this machine has no folder of the checkout %q; `errand open RUN` brings it back", id)
}
