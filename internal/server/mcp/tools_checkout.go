package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// checkoutTools are offered to every turn that has a checkout, whatever its agent's config lists.
var checkoutTools = []string{"checkout_diff", "checkout_undo", "checkout_push", "checkout_pr"}

type pullInput struct {
	Title string `json:"title,omitempty" jsonschema:"The title, which is also the commit message for what is not committed yet."`
}

type pushInput struct {
	Message string `json:"message,omitempty" jsonschema:"The commit message for what is not committed yet."`
}

func (c *caller) addCheckoutTools(server *sdk.Server) {
	if !c.hasCheckout {
		return
	}
	addTool(server, "checkout_diff", "Show all that this checkout has changed since its base, new files included.",
		func(ctx context.Context, _ struct{}) (string, error) { return c.turn.Diff(ctx) })
	addTool(server, "checkout_undo", "Take back the changes and commits of this turn so far, or else those of the last turn that had any.",
		func(ctx context.Context, _ struct{}) (string, error) { return c.turn.Undo(ctx) })
	addTool(server, "checkout_push", "Commit all changes and push this checkout's branch, once a person allows it. git push does not work here.",
		func(ctx context.Context, in pushInput) (string, error) {
			if err := c.useQuota("questions", maxQuestions); err != nil {
				return "", err
			}
			return c.turn.Push(ctx, in.Message)
		})
	if !c.hasForge {
		return
	}
	addTool(server, "checkout_pr", "Commit all changes, push them, and open or update this branch's pull request, once a person allows it.",
		func(ctx context.Context, in pullInput) (string, error) {
			if err := c.useQuota("questions", maxQuestions); err != nil {
				return "", err
			}
			return c.turn.OpenPull(ctx, in.Title)
		})
}
