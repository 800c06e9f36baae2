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

	"errand/internal/core/domain"
	"errand/internal/host/git"
)

const (
	// maxChanges is how many changes of one checkout can be undone.
	maxChanges = 100
	// maxStored is how many bytes of one checkout's snapshots the database takes. Later ones stay on their node.
	maxStored = 32 << 20
	// gitTimeout limits each use of git that needs no network.
	gitTimeout = 5 * time.Minute
)

// A checkout is a stored checkout while its lock is held.
type checkout struct {
	domain.Checkout
	m        *Manager
	progress func(text string)
	// request is set while a step begins.
	request Request
	// notes are for the person, in their language.
	notes []string
	// pack has the objects of Stored, until they are saved.
	pack []byte
}

// exists reports whether the checkout has been stored.
func (c *checkout) exists() bool { return c.Version > 0 }

func (c *checkout) root() string {
	return filepath.Join(c.m.deps.Dir, c.Project, cmp.Or(c.Folder, c.ID))
}
func (c *checkout) dir() string    { return filepath.Join(c.root(), c.Project) }
func (c *checkout) marker() string { return filepath.Join(c.root(), markerName) }

const markerName, idName, authorName = "copy.id", "checkout.id", "author.d"

func (c *checkout) saved() git.Repo {
	return git.Repo{Procs: c.m.deps.Procs, Dir: filepath.Join(c.root(), "saved.git")}
}

// Readable returns the paths, outside a checkout's folder, that git needs there.
func Readable(dir string) []string {
	return []string{filepath.Join(dir, "..", "..", sourceName), filepath.Join(dir, "..", authorName)}
}

func (c *checkout) workTree() git.WorkTree {
	w := git.WorkTree{
		Dir: c.dir(), IndexDir: filepath.Join(c.root(), "index.git"), AuthorFile: filepath.Join(c.root(), authorName, "config"), Saved: c.saved(),
	}
	w.Sandbox = c.m.deps.Sandbox.ForGit(w.Dir, w.IndexDir).WithRead(append(Readable(w.Dir), w.Saved.Dir)...)
	return w
}

// isHere reports whether this node has the checkout's files, complete and up to date.
func (c *checkout) isHere() bool {
	id, err := os.ReadFile(c.marker())
	return err == nil && c.exists() && string(id) == c.Copy
}

func (c *checkout) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// tellAgent adds a notice to the agent's next prompt.
func (c *checkout) tellAgent(format string, args ...any) {
	const maxNotices = 10
	c.Notices = append(c.Notices[max(0, len(c.Notices)+1-maxNotices):], fmt.Sprintf(format, args...))
}

func (c *checkout) save() error {
	if err := c.m.deps.Store.Save(&c.Checkout, c.pack); err != nil {
		return fmt.Errorf("store the checkout: %w", err)
	}
	c.pack = nil
	return nil
}

// record takes a snapshot. What has changed counts as the work of a step, or of nobody if by is zero. The caller must
// save the checkout before the next call.
func (c *checkout) record(ctx context.Context, by domain.StepID) (leftOut string, err error) {
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	before := c.Current
	now, leftOut, err := c.workTree().Snapshot(ctx, before)
	if errors.Is(err, git.ErrTooLarge) {
		err = fmt.Errorf("%w; have the large files deleted, or added to .gitignore", err)
	}
	if err != nil {
		return "", fmt.Errorf("record the checkout's changes: %w", err)
	}
	if c.Current = now; now.Commit == before.Commit {
		return leftOut, nil
	}
	if by != (domain.StepID{}) {
		c.addChange(domain.Change{By: by, Before: before, After: now})
	}
	return leftOut, c.preparePack(before)
}

// sync records and saves the changes so far, if the files are here.
func (c *checkout) sync(ctx context.Context) error {
	if !c.isHere() || c.Undo != nil && c.Undo.IsPending {
		return nil
	}
	before := c.Current
	if _, err := c.record(ctx, c.Working); err != nil || c.Current == before {
		return err
	}
	return c.save()
}

func withGitTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, gitTimeout, fmt.Errorf("git took more than %s", gitTimeout))
}

// addChange joins the parts of one step's change. A step that has put everything back has none.
func (c *checkout) addChange(change domain.Change) {
	if last := len(c.Changes) - 1; last >= 0 && c.Changes[last].By == change.By {
		change.Before, c.Changes = c.Changes[last].Before, c.Changes[:last]
	}
	if change.Before.Tree != change.After.Tree || change.Before.Head != change.After.Head {
		c.Changes = append(slices.Clone(c.Changes[max(0, len(c.Changes)+1-maxChanges):]), change)
	}
}

// preparePack makes the next save store the objects of Current, if the database has all earlier ones and has room.
func (c *checkout) preparePack(before domain.Snapshot) error {
	file := c.saved().PackFile(c.Current.Commit)
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	if c.Stored.Commit != before.Commit || c.StoredBytes+info.Size() > maxStored {
		return c.saved().Keep(c.Current.Commit)
	}
	c.Stored, c.StoredBytes = c.Current, c.StoredBytes+info.Size()
	c.pack, err = os.ReadFile(file)
	return err
}
