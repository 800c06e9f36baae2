package runner

import (
	"context"
	"errors"
	"fmt"

	"errand/internal/channel"
	"errand/internal/core/run"
	"errand/internal/engine/checkout"
)

var errForkCommand = errors.New("this run is about a pull request from a fork, whose code is not checked out, so it runs no command")

// openPull pushes a prepared commit, and opens a pull request for its branch unless one is open.
func (a *attempt) openPull(ctx context.Context, push checkout.Push, title string) (gitResult, error) {
	result, err := a.push(ctx, push)
	if err != nil {
		return result, err
	}
	var pull channel.Pull
	if pull, err = a.checkout.OpenPull(ctx, push, a.deps.Redactor.String(title)); err != nil {
		return result, err
	}
	a.note("its pull request is %s", pull.URL)
	result.url = pull.URL
	result.reply.Text += "\n\n" + fmt.Sprintf(a.checkoutPhrases().PullRequest, pull.URL)
	return result, nil
}

// pushHint says how a turn's change reaches the forge that the chat is on. It is empty for any other chat.
func (a *attempt) pushHint() string {
	switch phrases := a.checkoutPhrases(); {
	case !a.checkout.IsOnForge || a.checkout.IsForFork || !a.run.SharesSession():
		return ""
	case a.checkout.IsForPull:
		return phrases.HowToRevise
	default:
		return phrases.HowToPropose
	}
}

// HasForge reports whether the turn's checkout can have a pull request.
func (t *Turn) HasForge() bool { return t.HasCheckout() && t.host.checkout.HasForge }

// OpenPull is like Push, and then opens or updates the branch's pull request.
func (t *Turn) OpenPull(ctx context.Context, title string) (string, error) {
	h := t.host
	push, err := h.checkout.PreparePull(ctx, title, run.MaxDetail)
	if err == nil {
		err = h.askToPush(ctx, push, fmt.Sprintf("pull request %q: git push", title))
	}
	if err != nil {
		return "", err
	}
	result, err := h.openPull(ctx, push, title)
	return result.reply.Text, err
}
