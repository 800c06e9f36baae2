package forge

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Only GitHub's GraphQL API says when a text was edited, and by whom.
const (
	githubEditFields = `... on Comment { lastEditedAt userContentEdits(first: 100) { pageInfo { hasNextPage } nodes { editor { login } } } }`
	githubIssueQuery = `query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
		issueOrPullRequest(number: $number) { ` + githubEditFields + ` } } }`
	githubNodesQuery = `query($ids: [ID!]!) { nodes(ids: $ids) { ` + githubEditFields + ` } }`

	// maxGitHubNodes is how many ids one query can have.
	maxGitHubNodes = 100
)

type graphQLQuery[Variables any] struct {
	Query     string    `json:"query"`
	Variables Variables `json:"variables"`
}

// githubEdits is the history of one text.
type githubEdits struct {
	LastEditedAt     time.Time
	UserContentEdits struct {
		PageInfo struct{ HasNextPage bool }
		Nodes    []struct{ Editor restName }
	}
}

func (e *githubEdits) editors() (logins []string) {
	if e == nil || e.UserContentEdits.PageInfo.HasNextPage {
		return []string{unknownEditor}
	}
	for _, edit := range e.UserContentEdits.Nodes {
		logins = append(logins, cmp.Or(edit.Editor.Login, unknownEditor))
	}
	return logins
}

// complete finds the edits of the issue's text and of its comments. If GitHub refuses to say, any change may have
// been anybody's edit.
func (a *github) complete(ctx context.Context, p *page, _ *comment) error {
	if p.isComplete {
		return nil
	}
	p.isComplete = true
	edits := a.issueEdits(ctx, p.ref)
	if p.editors = append(p.editors, edits.editors()...); edits != nil {
		p.edited = later(p.edited, edits.LastEditedAt)
	} else {
		p.mayBeEdited = p.updated.Add(-2 * clockGrain)
	}

	var changed []*comment
	for i, c := range p.comments {
		if !c.edited.IsZero() || c.id.kind == review && c.body != "" { // A review has no time of change.
			changed = append(changed, &p.comments[i])
		}
	}
	for comments := range slices.Chunk(changed, maxGitHubNodes) {
		a.addCommentEdits(ctx, p.repo, comments)
	}
	return ctx.Err()
}

// issueEdits returns nil if GitHub does not answer.
func (a *github) issueEdits(ctx context.Context, r ref) *githubEdits {
	query := graphQLQuery[struct {
		Owner  string `json:"owner"`
		Name   string `json:"name"`
		Number int    `json:"number"`
	}]{Query: githubIssueQuery}
	query.Variables.Owner, query.Variables.Name, _ = strings.Cut(r.repo, "/")
	query.Variables.Number = r.number
	var result struct {
		Data struct {
			Repository struct{ IssueOrPullRequest *githubEdits }
		}
	}
	if a.call(ctx, request{method: http.MethodPost, repo: r.repo, path: a.graphQL, body: query}, &result) != nil {
		return nil
	}
	return result.Data.Repository.IssueOrPullRequest
}

func (a *github) addCommentEdits(ctx context.Context, repo string, comments []*comment) {
	query := graphQLQuery[struct {
		IDs []string `json:"ids"`
	}]{Query: githubNodesQuery}
	for _, c := range comments {
		query.Variables.IDs = append(query.Variables.IDs, c.node)
	}
	var result struct {
		Data struct{ Nodes []*githubEdits }
	}
	err := a.call(ctx, request{method: http.MethodPost, repo: repo, path: a.graphQL, body: query}, &result)
	for i, c := range comments {
		var edits *githubEdits
		if err == nil && len(result.Data.Nodes) == len(comments) { // They are in the order of the ids.
			edits = result.Data.Nodes[i]
		}
		c.editors = edits.editors()
	}
}
