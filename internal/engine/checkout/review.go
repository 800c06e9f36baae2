package checkout

import (
	"context"

	"errand/internal/host/git"
)

// A Review is a change of a checkout, file by file, and what can be done with the checkout now.
type Review struct {
	Files           []git.FileDiff
	Project, Branch string
	// UndoRun is the run whose change Undo would take back, if any.
	UndoRun              string
	IsUnpushed, HasForge bool
}

// ReviewTotal returns the change that Diff does.
func (m *Manager) ReviewTotal(ctx context.Context, id string, limit git.HunkLimit) (review Review, err error) {
	err = m.withTotal(ctx, id, func(c *checkout, from string) (err error) {
		review, err = c.review(ctx, from, c.Current.Tree, limit)
		return err
	})
	return review, err
}

// Review returns the change between two states of a checkout, which a Diff has named.
func (m *Manager) Review(ctx context.Context, id, from, to string, limit git.HunkLimit) (review Review, err error) {
	err = m.withStates(ctx, id, from, to, func(c *checkout) (err error) {
		review, err = c.review(ctx, from, to, limit)
		return err
	})
	return review, err
}

func (c *checkout) review(ctx context.Context, from, to string, limit git.HunkLimit) (review Review, err error) {
	ctx, cancel := withGitTimeout(ctx)
	defer cancel()
	review = Review{Project: c.Project, Branch: c.Branch, IsUnpushed: c.HasUnpushedWork()}
	if project := c.m.config.Load().Projects[c.Project]; project != nil {
		review.HasForge = project.Forge != ""
	}
	if len(c.Changes) > 0 {
		review.UndoRun = c.Changes[len(c.Changes)-1].By.Run
	}
	review.Files, err = c.saved().FileDiffs(ctx, from, to, limit)
	return review, err
}
