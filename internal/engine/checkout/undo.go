package checkout

import (
	"context"
	"errors"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/host/git"
)

// ErrNothingToUndo means that no change is left to take back.
var ErrNothingToUndo = errs.Refuse(errs.ErrConflict, "there is no change to take back")

// An Undone is a change that was taken back.
type Undone struct {
	// Diff is the change as it had been made.
	git.Diff
	HadCommits bool
	// Left counts the changes that can still be undone.
	Left  int
	Notes []string
}

// Undo takes back the latest change, with its commits. It keeps what people have changed in other files since. Unless
// the agent itself asks, it is told, and a second call for the same step takes back nothing more.
func (u *Use) Undo(ctx context.Context, byAgent bool) (undone Undone, err error) {
	err = u.with(ctx, func(c *checkout) error {
		if byAgent || c.Undo == nil || c.Undo.By != u.request.Step {
			if err := c.checkReviewed(u.request.Reviewed); err != nil {
				return err
			}
			if err := c.startUndo(ctx, u.request.Step, byAgent); err != nil {
				return err
			}
		}
		change := c.Undo.Of
		if byAgent { // its folder must stay
			err = c.finishUndo(ctx)
		} else {
			_, author := u.m.author(ctx, u.request.Person)
			err = c.prepare(ctx, author, u.request.Release)
		}
		if err == nil {
			undone = Undone{HadCommits: change.Before.Head != change.After.Head, Left: len(c.Changes), Notes: c.notes}
			undone.Diff, err = c.saved().Diff(ctx, change.Before.Tree, change.After.Tree, 0)
		}
		return err
	})
	return undone, err
}

// startUndo stores the decision, before any file is touched.
func (c *checkout) startUndo(ctx context.Context, by domain.StepID, byAgent bool) error {
	last := len(c.Changes) - 1
	if last < 0 {
		return ErrNothingToUndo
	}
	change := c.Changes[last]
	if _, err := c.undoTarget(ctx, change); err != nil {
		return err
	}
	c.Changes, c.Undo = c.Changes[:last], &domain.Undo{Of: change, IsPending: true}
	if !byAgent {
		diff, err := c.saved().Diff(ctx, change.Before.Tree, change.After.Tree, 0)
		if err != nil {
			return err
		}
		c.Undo.By = by
		c.tellAgent("The person has taken back the changes and commits of one of your earlier turns, the latest that had any. "+
			"These files are as they were before it, so read them again: [%s]", listPaths(diff.Paths()))
	}
	return c.save()
}

// undoTarget returns the state of the checkout without a change. It keeps the commits that came later.
func (c *checkout) undoTarget(ctx context.Context, change domain.Change) (target domain.Snapshot, err error) {
	switch {
	case c.Current.Head == change.After.Head, change.After.Head == "": // empty: the turn deleted the repository
		target = change.Before
	case change.Before.Head == change.After.Head:
		target = c.Current
	default:
		return target, errs.Refuse(errs.ErrConflict, "nothing was taken back, because somebody has committed since that turn; ask the agent to revert its part")
	}
	target.Tree, err = c.saved().Revert(ctx, c.Current.Tree, change.Before.Tree, change.After.Tree)
	if conflict, found := errors.AsType[*git.ConflictError](err); found {
		err = errs.Refuse(errs.ErrConflict, "nothing was taken back, because somebody has changed %s since that turn; ask the agent to revert its part", listPaths(conflict.Paths))
	}
	return target, err
}

// finishUndo makes the files show a pending undo. Current does not change until then, so it can be repeated.
func (c *checkout) finishUndo(ctx context.Context) error {
	if c.Undo == nil || !c.Undo.IsPending {
		return nil
	}
	target, err := c.undoTarget(ctx, c.Undo.Of)
	if err == nil {
		err = c.restore(ctx, target)
	}
	if err != nil {
		return err
	}
	c.Undo.IsPending = false
	return c.save()
}
