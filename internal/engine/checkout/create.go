package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/host/git"
	"errand/internal/host/sandbox"
	"errand/internal/text/markdown"
)

// create makes a new checkout. The marker and the row come last, so an interrupted one leaves only an unused folder.
func (c *checkout) create(ctx context.Context, author git.Author) (err error) {
	c.progress(fmt.Sprintf(c.m.phrases().Fetching, c.Project))
	start, err := c.findStart(ctx)
	if err != nil {
		return err
	}
	c.Base, c.Start, c.Pull, c.Branch = start.base, start.snapshot, start.pull, cmp.Or(start.branch, newBranch(c.Person))
	if c.Pull.FromFork {
		if err := c.showFork(ctx); err != nil {
			return err
		}
	}
	if !c.takeSpare(ctx) {
		err = c.makeFiles(ctx, author)
	}
	if err == nil {
		err = c.markComplete()
	}
	if err != nil {
		_ = sandbox.RemoveAll(c.root()) // Prune removes what is left
	}
	return err
}

// makeFiles gives a new checkout the files of Start on its Branch, and runs the setup.
func (c *checkout) makeFiles(ctx context.Context, author git.Author) error {
	c.Start.Ref = "refs/heads/" + c.Branch
	c.Current, c.Stored = c.Start, c.Start
	if err := errors.Join(sandbox.RemoveAll(c.root()), c.saved().Init(c.m.source(c.Project))); err != nil {
		return err
	}
	contents, err := c.clone(ctx, author)
	if err != nil {
		return err
	}
	c.describe(contents)
	if err := c.runSetup(ctx); err != nil {
		return err
	}
	// What the setup has changed is nobody's work, and the start must have the exact bytes of converted files.
	if project, _ := c.m.project(c.Project); contents.IsConverted || project != nil && project.Setup != "" {
		if _, err := c.record(ctx, domain.StepID{}); err != nil {
			return err
		}
		c.Start.Tree, c.Start.Commit = c.Current.Tree, c.Current.Commit
	}
	return nil
}

var notInBranch = regexp.MustCompile(`[^a-z0-9]+`)

// newBranch returns a name such as errand/ann-k3x7qa.
func newBranch(person string) string {
	name := notInBranch.ReplaceAllString(strings.ToLower(person), "-")
	return "errand/" + strings.TrimLeft(strings.TrimRight(name[:min(len(name), 20)], "-")+"-", "-") + strings.ToLower(rand.Text()[:6])
}

func (c *checkout) describe(contents git.Contents) {
	phrases := c.m.phrases()
	if c.UsesLFS = contents.UsesLFS; c.UsesLFS {
		c.note("%s", phrases.UsesLFS)
	}
	if project, _ := c.m.project(c.Project); contents.HasSubmodules && project != nil && !strings.Contains(project.Setup, "submodule") {
		c.note("%s", phrases.HasSubmodules)
	}
}

// clone replaces the checkout's folder with a new one that has the files of Start.
func (c *checkout) clone(ctx context.Context, author git.Author) (git.Contents, error) {
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	w := c.workTree()
	if err := errors.Join(c.removeFiles(), c.m.deps.Sandbox.AddCheckout(w.Dir), w.SetAuthor(author), c.writeID()); err != nil {
		return git.Contents{}, fmt.Errorf("make the checkout's folder: %w", err)
	}
	contents, err := w.Clone(ctx, c.m.source(c.Project), c.Start.Head, c.Branch)
	if err != nil {
		return contents, fmt.Errorf("check out project %s: %w", c.Project, err)
	}
	return contents, nil
}

// removeFiles leaves an empty folder, because the sandbox keeps an agent's sessions only while its folder exists.
func (c *checkout) removeFiles() error {
	if err := os.RemoveAll(c.marker()); err != nil {
		return err
	}
	w := c.workTree()
	return errors.Join(sandbox.RemoveAll(w.Dir), sandbox.RemoveAll(w.IndexDir), os.MkdirAll(w.Dir, 0o700))
}

// writeID says in a folder whose it is, so that Prune does not take it for a leftover.
func (c *checkout) writeID() error {
	return os.WriteFile(filepath.Join(c.root(), idName), []byte(c.ID), 0o600)
}

func (c *checkout) markComplete() error {
	c.Copy = rand.Text()
	if err := os.WriteFile(c.marker(), []byte(c.Copy), 0o600); err != nil {
		return err
	}
	project := c.Project
	c.m.background.Go(func() { c.m.trim(project) })
	return c.save()
}

// recreate makes the folder of a checkout that was removed, or that another node has used since.
func (c *checkout) recreate(ctx context.Context, author git.Author) error {
	c.progress(fmt.Sprintf(c.m.phrases().Restoring, c.Project))
	if err := c.loadObjects(ctx); errors.Is(err, errNotStored) {
		c.Current, c.Changes, c.Undo = c.Stored, nil, nil
		c.note(c.m.phrases().WorkLeftBehind, maxStored>>20)
		c.tellAgent("The checkout has moved to another machine, and its latest changes were too large to move with it. Look at the files before you go on.")
	} else if err != nil {
		return err
	}
	// The setup gets the files of the base, so that nothing an agent has changed can make it fail.
	if _, err := c.clone(ctx, author); err != nil {
		return err
	}
	if err := c.runSetup(ctx); err != nil {
		return err
	}
	if err := c.restore(ctx, c.Current); err != nil {
		return err
	}
	c.tellAgent("The checkout was made again from its saved state. Files that git ignores were not saved.")
	return c.markComplete()
}

// restore gives the files the state of a snapshot, and records the result.
func (c *checkout) restore(ctx context.Context, to domain.Snapshot) error {
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	if err := c.workTree().Restore(ctx, to); err != nil {
		return fmt.Errorf("restore the checkout's files: %w", err)
	}
	if _, err := c.record(ctx, domain.StepID{}); err != nil {
		return err
	}
	left, err := c.saved().Diff(ctx, to.Tree, c.Current.Tree, 0)
	if len(left.Files) > 0 {
		c.note(c.m.phrases().NotRestored, markdown.InlineCode(listPaths(left.Paths())))
	}
	return err
}

// listPaths names the first few paths.
func listPaths(paths []string) string {
	const maxListed = 5
	if len(paths) <= maxListed {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s (+%d)", strings.Join(paths[:maxListed], ", "), len(paths)-maxListed)
}

var errNotStored = fmt.Errorf("the checkout's changes are over %d MiB, so only the machine that made them has them", maxStored>>20)

// loadObjects makes sure that this node has the checkout's base and its snapshots.
func (c *checkout) loadObjects(ctx context.Context) error {
	saved, source := c.saved(), c.m.source(c.Project)
	if saved.HasPack(c.Current.Commit) && saved.HasPack(c.Stored.Commit) && source.Exists() {
		return nil
	}
	if base := c.Start.Head; !source.Exists() || base != "" && !source.Has(ctx, base) {
		if err := c.m.fetch(ctx, c.Project); err != nil {
			return err
		}
		if base != "" && !source.Has(ctx, base) {
			return fmt.Errorf("project %s no longer has the commit %.10s that this checkout started from; send /new to start again", c.Project, base)
		}
	}
	commits, err := c.m.deps.Store.Packs(c.ID)
	if err = errors.Join(err, saved.Init(source), c.writeID()); err != nil {
		return err
	}
	for _, commit := range commits {
		if saved.HasPack(commit) {
			continue
		}
		pack, err := c.m.deps.Store.Pack(c.ID, commit)
		if err == nil {
			err = saved.AddPack(ctx, commit, bytes.NewReader(pack))
		}
		if err != nil {
			return fmt.Errorf("load the checkout's changes: %w", err)
		}
	}
	if c.Current.Commit != c.Stored.Commit && !saved.HasPack(c.Current.Commit) {
		return errNotStored
	}
	return nil
}
