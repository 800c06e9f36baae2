package checkout

import (
	"context"
	"errors"
	"io"

	"errand/internal/core/errs"
	"errand/internal/host/git"
)

// A Total is the whole change of a checkout since its base.
type Total struct {
	git.Diff
	Branch string
}

// Diff returns the whole change of a checkout, with up to maxPatch bytes of its patch. It works on any node, and
// while a step is running. A checkout that does not exist has no change.
func (m *Manager) Diff(ctx context.Context, id string, maxPatch int) (total Total, err error) {
	err = m.withExisting(ctx, id, func(c *checkout) error {
		if err := errors.Join(c.sync(ctx), c.loadObjects(ctx)); err != nil {
			return err
		}
		from, err := c.forkPoint(ctx)
		if from == "" || from == c.Start.Head {
			from = c.Start.Tree
		}
		if total.Branch = c.Branch; err == nil {
			total.Diff, err = c.saved().Diff(ctx, from, c.Current.Tree, maxPatch)
		}
		return err
	})
	if errors.Is(err, ErrNoCheckout) {
		err = nil
	}
	return total, err
}

// forkPoint returns the latest commit of the base that the checkout has, or "" if they share none. It moves when an
// agent merges a newer base.
func (c *checkout) forkPoint(ctx context.Context) (string, error) {
	tip, _, err := c.m.source(c.Project).Branch(ctx, c.Base)
	if err != nil || tip == "" {
		return c.Start.Head, err
	}
	return c.saved().MergeBase(ctx, tip, c.Current.Head)
}

// WritePatch writes the change between two states of a checkout, which a Diff has named, for git apply.
func (m *Manager) WritePatch(ctx context.Context, id, from, to string, w io.Writer) error {
	if !git.IsID(from) || !git.IsID(to) {
		return ErrNoCheckout
	}
	return m.withExisting(ctx, id, func(c *checkout) error {
		err := c.loadObjects(ctx)
		if err == nil {
			err = c.saved().WritePatch(ctx, from, to, w)
		}
		if errors.Is(err, git.ErrTooLarge) {
			return errs.Refuse(errs.ErrTooLarge, "the diff is over the limit of %d MiB; `errand open` gives the folder, where git shows it", git.MaxPatch>>20)
		}
		return err
	})
}
