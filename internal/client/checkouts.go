package client

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A Checkout is one conversation's, or one run's, working copy of a project.
type Checkout struct {
	ID       string    `json:"id"`
	Project  string    `json:"project"`
	Branch   string    `json:"branch"`
	Person   string    `json:"person" doc:"Who used it first."`
	LastRun  string    `json:"last_run"`
	Used     time.Time `json:"used"`
	Unpushed bool      `json:"unpushed" doc:"True if it has files or commits that were not pushed."`
	Dir      string    `json:"dir,omitempty" doc:"Its folder on this node. Absent if the folder was removed, or is on another node."`
}

// An OpenedCheckout says how to go on with a run's work.
type OpenedCheckout struct {
	Checkout
	Resume       []string `json:"resume,omitempty" doc:"A command, for the checkout's folder, that opens the agent's session in its own terminal."`
	Conversation string   `json:"conversation,omitempty" doc:"The name by which the API and errand chat go on with the conversation."`
}

// PrunedCheckouts is the result of PruneCheckouts.
type PrunedCheckouts struct {
	Removed int `json:"removed"`
}

// Checkouts yields all checkouts.
func (c *Client) Checkouts(ctx context.Context) iter.Seq2[Checkout, error] {
	return listAll[Checkout](ctx, c, "/api/checkouts")
}

// PruneCheckouts removes the folders of all idle checkouts. Their work comes back with the next use.
func (c *Client) PruneCheckouts(ctx context.Context) (PrunedCheckouts, error) {
	return call[PrunedCheckouts](ctx, c, http.MethodPost, "/api/checkouts/prune", nil)
}

// OpenCheckout brings back the folder of a run's checkout, if necessary. step picks one of several.
func (c *Client) OpenCheckout(ctx context.Context, run, step string) (OpenedCheckout, error) {
	return call[OpenedCheckout](ctx, c, http.MethodPost, runPath(run, "/open?step="+url.QueryEscape(step)), nil)
}

// Diff returns what a run has changed in its checkouts, as a patch. step, unless it is empty, picks some of its steps.
func (c *Client) Diff(ctx context.Context, run, step string) (string, error) {
	body, err := c.do(ctx, http.MethodGet, runPath(run, "/diff?step="+url.QueryEscape(step)), nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	patch, err := io.ReadAll(body)
	return string(patch), err
}
