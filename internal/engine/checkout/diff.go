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
	err = m.withTotal(ctx, id, func(c *checkout, from string) (err error) {
		total.Branch = c.Branch
		total.Diff, err = c.saved().Diff(ctx, from, c.Current.Tree, maxPatch)
		return err
	})
	return total, err
}

// withTotal records a checkout's latest changes, and calls use with the state that its total diff starts from.
// It does nothing if the checkout does not exist.
func (m *Manager) withTotal(ctx context.Context, id string, use func(c *checkout, from string) error) error {
	err := m.withExisting(ctx, id, func(c *checkout) error {
		if err := errors.Join(c.sync(ctx), c.loadObjects(ctx)); err != nil {
			return err
		}
		from, err := c.forkPoint(ctx)
		if err != nil {
			return err
		}
		if from == "" || from == c.Start.Head {
			from = c.Start.Tree
		}
		return use(c, from)
	})
	if errors.Is(err, ErrNoCheckout) {
		return nil
	}
	return err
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
	return m.withStates(ctx, id, from, to, func(c *checkout) error {
		err := c.saved().WritePatch(ctx, from, to, w)
		if errors.Is(err, git.ErrTooLarge) {
			return errs.Refuse(errs.ErrTooLarge, "the diff is over the limit of %d MiB; `errand open` gives the folder, where git shows it", git.MaxPatch>>20)
		}
		return err
	})
}

// withStates calls use once this node has the objects of two states of a checkout.
func (m *Manager) withStates(ctx context.Context, id, from, to string, use func(*checkout) error) error {
	if !git.IsID(from) || !git.IsID(to) {
		return ErrNoCheckout
	}
	return m.withExisting(ctx, id, func(c *checkout) error {
		if err := c.loadObjects(ctx); err != nil {
			return err
		}
		return use(c)
	})
}
