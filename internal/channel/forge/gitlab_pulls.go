package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"errand/internal/channel"
)

func (i gitlabIssue) pull(repo string) channel.Pull {
	return channel.Pull{
		Chat: ref{repo, "!", i.Number}.String(), URL: i.URL, Branch: i.Branch, Base: i.Base, Ref: fmt.Sprintf("refs/merge-requests/%d/head", i.Number),
		FromFork: i.SourceProject != i.TargetProject, Open: i.State == "opened",
	}
}

func (a *gitlab) pull(ctx context.Context, r ref) (channel.Pull, error) {
	var found gitlabIssue
	err := a.call(ctx, issueRequest(http.MethodGet, r, "", nil), &found)
	return found.pull(r.repo), err
}

func (a *gitlab) openPulls(ctx context.Context, repo, branch string) (pulls []channel.Pull, err error) {
	path := "/merge_requests?state=opened&per_page=100&source_branch=" + url.QueryEscape(branch)
	listed, err := list[gitlabIssue](ctx, a.client, projectRequest(http.MethodGet, repo, path, nil))
	for _, i := range listed {
		pulls = append(pulls, i.pull(repo))
	}
	return pulls, err
}

type gitlabPullChange struct {
	Title  string `json:"title"`
	Body   string `json:"description,omitempty"`
	Branch string `json:"source_branch,omitempty"`
	Base   string `json:"target_branch,omitempty"`
}

func (a *gitlab) createPull(ctx context.Context, p channel.Proposal, body string) (channel.Pull, error) {
	var created gitlabIssue
	err := a.call(ctx, projectRequest(http.MethodPost, p.Repository, "/merge_requests", gitlabPullChange{p.Title, body, p.Branch, p.Base}), &created)
	return created.pull(p.Repository), err
}

func (a *gitlab) renamePull(ctx context.Context, r ref, title string) error {
	return a.call(ctx, issueRequest(http.MethodPut, r, "", gitlabPullChange{Title: title}), nil)
}
