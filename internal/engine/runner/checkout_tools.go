package runner

import (
	"cmp"
	"context"
	"fmt"

	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/checkout"
)

// HasCheckout reports whether the turn works in a checkout. Only then may Diff, Undo and Push be called.
func (t *Turn) HasCheckout() bool { return t.host.checkout != nil }

// Diff describes the checkout's whole change.
func (t *Turn) Diff(ctx context.Context) (string, error) {
	h := t.host
	total, err := h.deps.Checkouts.Diff(ctx, h.checkout.ID, maxTracedPatch)
	patch, isCut := h.maskPatch(total.Diff, maxTracedPatch)
	if isCut {
		patch += "(The rest is left out. Use git diff for single files.)"
	}
	return fmt.Sprintf("%s on %s\n\n%s", h.summary(total.Diff), total.Branch, patch), err
}

// Undo takes back the changes of this turn so far, or else those of the last turn that had any.
func (t *Turn) Undo(ctx context.Context) (string, error) {
	result, err := t.host.undo(ctx, true)
	return result.reply.Text, err
}

// Push commits the checkout's changes, shows them to a person, and pushes that very commit if they allow it.
func (t *Turn) Push(ctx context.Context, message string) (string, error) {
	h := t.host
	push, err := h.checkout.PreparePush(ctx, message, run.MaxDetail)
	if err == nil {
		err = h.askToPush(ctx, push, "git push")
	}
	if err != nil {
		return "", err
	}
	result, err := h.push(ctx, push)
	return result.reply.Text, err
}

// askToPush returns an error unless a person allows the action for this very commit.
func (h *turnHost) askToPush(ctx context.Context, push checkout.Push, action string) error {
	patch, isCut := h.maskPatch(push.Diff, run.MaxDetail)
	if isCut {
		return fmt.Errorf("the diff is over %d MiB, which is too large to show for approval; ask the person to send /push or /pr", run.MaxDetail>>20)
	}
	title := h.sanitize(fmt.Sprintf("%s %s %s (%s)", action, h.checkout.Project, push.Branch, h.summary(push.Diff)))
	if verdict := h.askPermission(ctx, toolRequest(action, push.Commit), action+" "+push.Commit, description{title, patch, trace.DiffFormat}); !verdict.Allowed {
		return fmt.Errorf("the push was not allowed (%s); the changes are committed in the checkout", cmp.Or(verdict.Reason, "no reason was given"))
	}
	return nil
}
