package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/core/errs"
	"errand/internal/host/sandbox"

	"github.com/gofrs/flock"
)

// Finish removes, in the background, the folder of a checkout whose run or pass has ended. If the checkout was never
// changed, nothing of it stays.
func (m *Manager) Finish(key, project string) {
	m.background.Go(func() {
		err := m.withExisting(context.Background(), ID(key, project), func(c *checkout) error {
			removed, err := c.saveAndRemoveFiles(context.Background())
			if removed && c.Current.Commit == c.Start.Commit {
				return c.delete()
			}
			return err
		})
		if err != nil && !errors.Is(err, ErrNoCheckout) {
			m.deps.Log.Warn("cannot remove the checkout of an ended run", "project", project, "error", err)
		}
	})
}

// saveAndRemoveFiles keeps the latest state as a ref, and only then removes the files. They stay if they hold work
// that cannot be saved.
func (c *checkout) saveAndRemoveFiles(ctx context.Context) (removed bool, err error) {
	if err := c.sync(ctx); err != nil {
		return false, err
	}
	if c.isHere() {
		ctx, cancel := withGitTimeout(ctx)
		defer cancel()
		if unsaved, err := c.workTree().Unsaved(ctx, c.Start.Tree); err != nil || unsaved != "" {
			c.m.deps.Log.Info("an idle checkout keeps its folder, because Errand cannot save all of its work", "folder", c.dir(), "work", unsaved)
			return false, err
		}
	}
	if c.saved().HasPack(c.Current.Commit) {
		if err := c.saved().Keep(c.Current.Commit); err != nil {
			return false, err
		}
	}
	err = c.removeFiles()
	return err == nil, err
}

func (c *checkout) delete() error {
	if err := c.m.deps.Store.Delete(c.Checkout); err != nil {
		return err
	}
	return sandbox.RemoveAll(c.root())
}

func (c *checkout) isInUse() bool {
	status, err := c.m.deps.Runs.Status(c.LastRun)
	return c.m.locks.users(c.ID) > 0 || !status.Ended() && !errors.Is(err, errs.ErrNotFound)
}

// isOpen reports whether a person has a terminal in the checkout. See Hold.
func (c *checkout) isOpen() bool {
	lock := flock.New(c.marker(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, err := lock.TryLock()
	return err == nil && !isFree
}

// A folder is the place of one checkout on this node.
type folder struct {
	id, root string
	// used is zero unless the folder is complete.
	used time.Time
}

// folders lists the places of a project's checkouts, the latest used first.
func (m *Manager) folders(project string) (all []folder) {
	m.spares.mu.Lock() // A spare cannot become a checkout meanwhile.
	defer m.spares.mu.Unlock()
	all = slices.DeleteFunc(listFolders(filepath.Join(m.deps.Dir, project)), func(f folder) bool {
		spare := m.spares.byProject[project]
		return spare != nil && spare.root() == f.root
	})
	slices.SortFunc(all, func(a, b folder) int { return b.used.Compare(a.used) })
	return all
}

func listFolders(projectDir string) (all []folder) {
	entries, _ := os.ReadDir(projectDir) // a project may have none
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == sourceName {
			continue
		}
		f := folder{root: filepath.Join(projectDir, entry.Name())}
		id, _ := os.ReadFile(filepath.Join(f.root, idName)) // Without it, the name is the id.
		f.id = cmp.Or(string(id), entry.Name())
		if info, err := os.Stat(filepath.Join(f.root, markerName)); err == nil {
			f.used = info.ModTime()
		}
		all = append(all, f)
	}
	return all
}

// trim removes the files of a project's checkouts beyond its max_checkouts.
func (m *Manager) trim(name string) {
	project, err := m.project(name)
	if err != nil {
		return
	}
	for i, f := range m.folders(name) {
		if i < project.MaxCheckouts || f.used.IsZero() {
			continue
		}
		if _, err := m.removeIfIdle(context.Background(), f); err != nil {
			m.deps.Log.Warn("cannot remove a checkout beyond max_checkouts", "project", name, "error", err)
		}
	}
}

// removeIfIdle removes a checkout's files, or the whole folder if its checkout does not exist.
func (m *Manager) removeIfIdle(ctx context.Context, f folder) (removed bool, err error) {
	err = m.with(ctx, f.id, func(c *checkout) error {
		if !c.exists() || c.root() != f.root {
			return sandbox.RemoveAll(f.root)
		}
		if files, _ := os.ReadDir(c.dir()); len(files) == 0 || c.isInUse() || c.isOpen() {
			return nil
		}
		removed, err = c.saveAndRemoveFiles(ctx)
		return err
	})
	return removed, err
}

// Prune removes the files of the checkouts that have been idle for their project's keep, or of all idle ones.
// Their work comes back with the next use. It returns how many it removed.
func (m *Manager) Prune(ctx context.Context, all bool) (count int, err error) {
	entries, _ := os.ReadDir(m.deps.Dir) // there may be no project
	for _, entry := range entries {
		var keep time.Duration
		if project, missing := m.project(entry.Name()); missing == nil && !all {
			keep = project.Keep
		}
		for _, f := range m.folders(entry.Name()) {
			if time.Since(f.used) < keep {
				continue
			}
			removed, failure := m.removeIfIdle(ctx, f)
			if err = errors.Join(err, failure); removed {
				count++
			}
		}
	}
	return count, err
}

// Expire deletes the checkouts that nobody has used for the retention time, unless that is zero. It returns how
// many it deleted.
func (m *Manager) Expire(ctx context.Context, retention time.Duration) (count int, err error) {
	const pageSize = 100
	cutoff := time.Now().Add(-retention)
	for after, more := "", retention > 0; more && err == nil; {
		page, listErr := m.deps.Store.List(after, cutoff, pageSize)
		more, err = len(page) == pageSize, listErr
		for _, stored := range page {
			after = stored.ID
			err = errors.Join(err, m.with(ctx, stored.ID, func(c *checkout) error {
				if c.Version != stored.Version || c.isInUse() || c.isOpen() {
					return nil
				}
				count++
				return c.delete()
			}))
		}
	}
	return count, err
}
