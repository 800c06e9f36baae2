package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/checkout"
	"errand/internal/engine/policy"
	"errand/internal/host/git"
	"errand/internal/host/sandbox"
	"errand/internal/text/i18n"
	"errand/internal/text/markdown"
)

const (
	// maxTracedPatch and maxTracedPaths limit one diff in the trace. The API has all of it.
	maxTracedPatch = 64 << 10
	maxTracedPaths = 200
)

// beginCheckout gives the attempt its checkout, if its task has one.
func (a *attempt) beginCheckout(ctx context.Context) (err error) {
	wanted := a.task.Checkout
	if wanted.Project == "" {
		return nil
	}
	if dir := a.task.Dir; dir != "" && !filepath.IsAbs(dir) && !filepath.IsLocal(dir) {
		return fmt.Errorf("dir %s leads out of the checkout; name a folder inside it, or give a full path", dir)
	}
	var wasSlow bool
	a.checkout, err = a.deps.Checkouts.Begin(ctx, checkout.Request{
		Key: wanted.Key, Project: wanted.Project, Step: domain.StepID{Run: a.job.id, Path: a.task.Path}, Person: a.run.Origin.Person(),
		Issue: a.run.Origin.Subject(), Base: a.run.Origin.Base, Reviewed: a.run.Origin.Reviewed,
		Progress: func(text string) {
			wasSlow = true
			a.record(trace.Stage, trace.Detail{Text: text})
			a.showActivity(text)
		},
		Release: func() { a.job.runner.releaseAgents(a.run.Origin.Conversation) },
	})
	if err != nil {
		return err
	}
	if wasSlow && a.isTurn {
		a.showActivity("")
	}
	a.record(trace.Checkout, trace.Detail{ID: a.checkout.ID, Text: wanted.Project + " on " + a.checkout.Branch})
	return nil
}

func (a *attempt) showActivity(text string) {
	if a.run.Origin.ReplyTo != nil && !a.isHandedOver() {
		a.deps.Outbox.Preview(a.job.id, "", text)
	}
}

// endCheckout adds what the attempt has changed to the trace, and a summary to its result. It does so after a
// failure or a cancellation too.
func (a *attempt) endCheckout(ctx context.Context, result run.Input) run.Input {
	if a.checkout == nil {
		return result
	}
	finish, isFinished := result.(run.Finish)
	if !isFinished || a.isHandedOver() || errors.Is(context.Cause(ctx), agent.ErrShuttingDown) {
		a.checkout.Leave()
		return result
	}
	changed, err := a.checkout.End(context.WithoutCancel(ctx), maxTracedPatch, a.gaveNotices && finish.Error == "")
	lines := slices.Concat(a.checkout.Notes, changed.Notes)
	if err != nil && a.isPublic() {
		a.note("%v", err)
		lines = append(lines, a.checkoutPhrases().NotRecorded+" "+markdown.InlineCode("errand show "+a.job.id))
	} else if err != nil {
		lines = append(lines, a.checkoutPhrases().NotRecorded+"\n"+markdown.CodeBlock(err.Error()))
	}
	for _, line := range lines {
		a.note("%s", line)
	}
	if len(changed.Files) > 0 {
		a.recordDiff(a.checkout.ID, "", changed.Diff)
		lines = append(lines, a.summary(changed.Diff))
		if hint := a.pushHint(); hint != "" && changed.IsUnpushed {
			lines = append(lines, hint)
		}
	}
	if a.isTurn {
		finish.Footer = a.deps.Redactor.String(strings.Join(lines, "\n\n"))
	}
	return finish
}

// isPublic reports whether anyone may be able to read the run's chat.
func (a *attempt) isPublic() bool {
	return a.job.runner.settings.Load().env.IsPublic(a.run.Origin.ReplyTo)
}

// isForFork reports whether the attempt is about a pull request from a fork.
func (a *attempt) isForFork() bool { return a.checkout != nil && a.checkout.IsForFork }

func (a *attempt) checkoutPhrases() *i18n.CheckoutPhrases {
	return &a.job.runner.settings.Load().env.Phrases.Checkout
}

func (a *attempt) summary(diff git.Diff) string {
	return a.checkoutPhrases().Summary(len(diff.Files), diff.Added, diff.Deleted)
}

// recordDiff adds a diff to the trace. See trace.Diff for its kinds.
func (a *attempt) recordDiff(id, kind string, diff git.Diff) {
	patch, isCut := a.maskPatch(diff, maxTracedPatch)
	if isCut {
		patch += "…\n"
	}
	a.record(trace.Diff, trace.Detail{
		ID: id, Kind: kind, Text: a.summary(diff), Input: diff.From + ".." + diff.To, Result: patch,
		Paths: a.sanitizeAll(diff.Paths()[:min(len(diff.Files), maxTracedPaths)]),
	})
}

// maskPatch returns up to limit bytes of a patch, in whole lines, as valid text with no secret.
func (a *attempt) maskPatch(diff git.Diff, limit int) (patch string, isCut bool) {
	patch = strings.ToValidUTF8(a.deps.Redactor.String(diff.Patch), "\uFFFD")
	if len(patch) <= limit {
		return patch, diff.IsCut
	}
	return patch[:strings.LastIndexByte(patch[:limit], '\n')+1], true
}

// isInCheckout reports whether a folder is in the attempt's checkout.
func (a *attempt) isInCheckout(dir string) bool {
	return a.checkout != nil && policy.Inside(a.checkout.Dir, dir)
}

// withCheckoutReads lets a child that works in the checkout read what git needs there.
func (a *attempt) withCheckoutReads(own *sandbox.Policy, dir string) *sandbox.Policy {
	if !a.isInCheckout(dir) {
		return own
	}
	return own.WithRead(checkout.Readable(a.checkout.Dir)...)
}

// protected returns the paths that no effect covers. A privateDir is inside one of them, the data directory.
func (a *attempt) protected(dir string) []string {
	if !a.isInPrivateDir(dir) {
		return a.deps.Protected
	}
	return slices.DeleteFunc(slices.Clone(a.deps.Protected), func(path string) bool { return policy.Inside(path, dir) })
}

// withNotices puts what the agent must know about its checkout in front of a prompt.
func (a *attempt) withNotices(prompt string) string {
	if a.checkout == nil || len(a.checkout.Notices) == 0 {
		return prompt
	}
	a.gaveNotices = true
	return formatNotices(a.checkout.Notices...) + prompt
}

func formatNotices(notices ...string) string {
	return "[From Errand: " + strings.Join(notices, "\n") + "]\n\n"
}
