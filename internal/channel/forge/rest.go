package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/channel"
)

// restAPI has the requests that are the same on GitHub and on Gitea, whose API follows GitHub's.
type restAPI struct {
	*client
	// pageQuery asks for the largest page.
	pageQuery string
	ownLogin  atomic.Pointer[string]
}

type restUser struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Type  string `json:"type"`
}

// author counts Gitea's built-in users, such as that of its Actions, as bots. Their ids are negative.
func (u restUser) author() author { return author{u.Login, u.Type == "Bot" || u.ID < 0} }

type restIssue struct {
	Number  int       `json:"number"`
	Title   string    `json:"title"`
	Body    string    `json:"body"`
	URL     string    `json:"html_url"`
	User    restUser  `json:"user"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
	Pull    *struct{} `json:"pull_request"`
}

func restIssueOf(repo string, w withRaw[restIssue]) issue {
	i := w.Value
	return issue{
		ref: ref{repo, "#", i.Number}, isPull: i.Pull != nil, title: i.Title, body: i.Body, url: i.URL,
		author: i.User.author(), created: i.Created, updated: i.Updated, raw: w.Raw,
	}
}

// restComment has the fields that comments, reviews and review comments share.
type restComment struct {
	ID      int64     `json:"id"`
	Node    string    `json:"node_id"`
	Body    string    `json:"body"`
	User    restUser  `json:"user"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

// comment converts c. A part of a review is published when that review is submitted.
func (c restComment) comment(kind string, submitted time.Time) comment {
	published := later(c.Created, submitted)
	return comment{id: commentID{kind, c.ID}, node: c.Node, author: c.User.author(), body: c.Body, published: published, edited: editTime(published, c.Updated)}
}

type commentBody struct {
	Body string `json:"body"`
}

// restRequest returns a request for a path in a repository.
func restRequest(method, repo string, body any, format string, args ...any) request {
	return request{method: method, repo: repo, body: body, path: "/repos/" + repo + fmt.Sprintf(format, args...)}
}

func restGet(repo, format string, args ...any) request {
	return restRequest(http.MethodGet, repo, nil, format, args...)
}

func (a *restAPI) login(ctx context.Context) (string, error) {
	return cached(&a.ownLogin, func() (string, error) {
		var user restUser
		err := a.call(ctx, request{path: "/user"}, &user)
		return user.Login, err
	})
}

// cached calls fetch until it has succeeded once.
func cached(value *atomic.Pointer[string], fetch func() (string, error)) (string, error) {
	if known := value.Load(); known != nil {
		return *known, nil
	}
	fetched, err := fetch()
	if err == nil {
		value.Store(&fetched)
	}
	return fetched, err
}

func (a *restAPI) canPush(ctx context.Context, repo string) (bool, error) {
	var found struct{ Permissions struct{ Push bool } }
	err := a.call(ctx, restGet(repo, ""), &found)
	return found.Permissions.Push, err
}

func (*restAPI) emptyWrites(repo string) []request {
	return []request{restRequest(http.MethodPost, repo, struct{}{}, "/issues"), restRequest(http.MethodPost, repo, struct{}{}, "/pulls")}
}

func (a *restAPI) changedIssues(ctx context.Context, repo string, since time.Time) (issues []issue, err error) {
	r := restGet(repo, "/issues?state=all&sort=updated&since=%s&%s", formatTime(since), a.pageQuery)
	r.isPolled = true
	listed, err := list[withRaw[restIssue]](ctx, a.client, r)
	for _, i := range listed {
		issues = append(issues, restIssueOf(repo, i))
	}
	return issues, err
}

func (a *restAPI) issue(ctx context.Context, r ref) (issue, error) {
	var found withRaw[restIssue]
	err := a.call(ctx, restGet(r.repo, "/issues/%d", r.number), &found)
	return restIssueOf(r.repo, found), err
}

func (a *restAPI) post(ctx context.Context, r ref, _, body string) error {
	return a.call(ctx, restRequest(http.MethodPost, r.repo, commentBody{body}, "/issues/%d/comments", r.number), nil)
}

// reactAt adds the reaction to the thing at a path in the repository.
func (a *restAPI) reactAt(ctx context.Context, repo, format string, id int64) error {
	eyes := struct {
		Content string `json:"content"`
	}{"eyes"}
	return a.call(ctx, restRequest(http.MethodPost, repo, eyes, format+"/reactions", id), nil)
}

type restPull struct {
	Number     int    `json:"number"`
	URL        string `json:"html_url"`
	State      string `json:"state"`
	Head, Base struct {
		Ref string
		// Repo is null if the fork has been deleted.
		Repo struct{ ID int64 }
	}
}

func (p restPull) pull(repo string) channel.Pull {
	return channel.Pull{
		Chat: ref{repo, "#", p.Number}.String(), URL: p.URL, Branch: p.Head.Ref, Base: p.Base.Ref, Ref: fmt.Sprintf("refs/pull/%d/head", p.Number),
		// On Gitea, anyone can open a pull request with no branch, by a push to refs/for.
		FromFork: p.Head.Repo.ID != p.Base.Repo.ID || p.State == "open" && strings.HasPrefix(p.Head.Ref, "refs/"),
		Open:     p.State == "open",
	}
}

func (a *restAPI) pull(ctx context.Context, r ref) (channel.Pull, error) {
	var found restPull
	err := a.call(ctx, restGet(r.repo, "/pulls/%d", r.number), &found)
	return found.pull(r.repo), err
}

func (a *restAPI) listPulls(ctx context.Context, repo, query string) (pulls []channel.Pull, err error) {
	listed, err := list[restPull](ctx, a.client, restGet(repo, "/pulls?state=open&%s%s", a.pageQuery, query))
	for _, p := range listed {
		pulls = append(pulls, p.pull(repo))
	}
	return pulls, err
}

type restPullChange struct {
	Title string `json:"title"`
	Body  string `json:"body,omitempty"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
}

func (a *restAPI) createPull(ctx context.Context, p channel.Proposal, body string) (channel.Pull, error) {
	var created restPull
	err := a.call(ctx, restRequest(http.MethodPost, p.Repository, restPullChange{p.Title, body, p.Branch, p.Base}, "/pulls"), &created)
	return created.pull(p.Repository), err
}

func (a *restAPI) renamePull(ctx context.Context, r ref, title string) error {
	return a.call(ctx, restRequest(http.MethodPatch, r.repo, restPullChange{Title: title}, "/pulls/%d", r.number), nil)
}
