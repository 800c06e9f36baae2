package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"

	"errand/internal/core/errs"
	"errand/internal/host/git"
)

var errNotReviewed = errs.Refuse(errs.ErrConflict, "nothing was done, because the checkout has changed since you looked at it; review the changes again")

// A Review is a change of a checkout, file by file, and what can be done with the checkout now.
type Review struct {
	Files           []git.FileDiff
	Project, Branch string
	// UndoRun is the run whose change Undo would take back, if any.
	UndoRun              string
	IsUnpushed, HasForge bool
	// State is for Request.Reviewed. IsTotal means that Files has all that the checkout has changed.
	State   string
	IsTotal bool
}

// ReviewTotal returns the change that Diff does.
func (m *Manager) ReviewTotal(ctx context.Context, id string, limit git.HunkLimit) (review Review, err error) {
	err = m.withTotal(ctx, id, func(c *checkout, from string) (err error) {
		review, err = c.review(ctx, from, c.Current.Tree, limit)
		review.IsTotal = true
		return err
	})
	return review, err
}

// Review returns the change between two states of a checkout, which a Diff has named.
func (m *Manager) Review(ctx context.Context, id, from, to string, limit git.HunkLimit) (review Review, err error) {
	err = m.withStates(ctx, id, from, to, func(c *checkout) (err error) {
		review, err = c.review(ctx, from, to, limit)
		review.IsTotal = from == c.Start.Tree && to == c.Current.Tree
		return err
	})
	return review, err
}

func (c *checkout) undoRun() string {
	if len(c.Changes) == 0 {
		return ""
	}
	return c.Changes[len(c.Changes)-1].By.Run
}

// state identifies the checkout, its files and the change that Undo would take back. A push's own commit does not
// change it, so the push can be repeated after a crash.
func (c *checkout) state() string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(c.ID+" "+c.Current.Tree+" "+c.undoRun())))
}

// checkReviewed refuses to go on if a person has reviewed another state. An empty one means that there was no review.
func (c *checkout) checkReviewed(state string) error {
	if state != "" && state != c.state() {
		return errNotReviewed
	}
	return nil
}

func (c *checkout) review(ctx context.Context, from, to string, limit git.HunkLimit) (review Review, err error) {
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	review = Review{Project: c.Project, Branch: c.Branch, UndoRun: c.undoRun(), IsUnpushed: c.HasUnpushedWork(), State: c.state()}
	if project := c.m.config.Load().Projects[c.Project]; project != nil {
		review.HasForge = project.Forge != ""
	}
	review.Files, err = c.saved().FileDiffs(ctx, from, to, limit)
	return review, err
}
