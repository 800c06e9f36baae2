package forge

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
)

// Only GitLab's GraphQL API says who has edited a note, and it names only the last editor.
const gitlabNotesQuery = `query($path: ID!, $number: String!, $after: String) { project(fullPath: $path) { issue: %s(iid: $number) {
	notes(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { id lastEditedBy { username } } } } } }`

// maxEditorPages limits the requests for one issue's notes.
const maxEditorPages = 20

// addEditors sets the editors of the comments that have changed.
func (a *gitlab) addEditors(ctx context.Context, p *page) {
	if !slices.ContainsFunc(p.comments, func(c comment) bool { return !c.edited.IsZero() }) {
		return
	}
	editors := a.lastEditors(ctx, p.ref)
	for i, c := range p.comments {
		switch editor, isListed := editors[c.id.number]; {
		case c.edited.IsZero():
		case !isListed:
			p.comments[i].editors = []string{unknownEditor}
		case editor != "": // A note also changes when its thread is resolved.
			p.comments[i].editors = []string{editor}
		}
	}
}

// lastEditors returns the last editor, or "", by the id of each note that GitLab lists.
func (a *gitlab) lastEditors(ctx context.Context, r ref) map[int64]string {
	query := graphQLQuery[struct {
		Path   string `json:"path"`
		Number string `json:"number"`
		After  string `json:"after,omitempty"`
	}]{Query: fmt.Sprintf(gitlabNotesQuery, map[string]string{"#": "issue", "!": "mergeRequest"}[r.sign])}
	query.Variables.Path, query.Variables.Number = r.repo, strconv.Itoa(r.number)
	editors := map[int64]string{}
	for range maxEditorPages {
		var result struct {
			Data struct {
				Project struct {
					Issue struct{ Notes gitlabNotePage }
				}
			}
		}
		if a.call(ctx, request{method: http.MethodPost, repo: r.repo, path: a.graphQL, body: query}, &result) != nil {
			break
		}
		notes := result.Data.Project.Issue.Notes
		for _, note := range notes.Nodes {
			id, _ := strconv.ParseInt(path.Base(note.ID), 10, 64) // It is like gid://gitlab/DiffNote/12.
			editors[id] = note.LastEditedBy.Username
		}
		if query.Variables.After = notes.PageInfo.EndCursor; !notes.PageInfo.HasNextPage {
			break
		}
	}
	return editors
}

type gitlabNotePage struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Nodes []struct {
		ID           string
		LastEditedBy gitlabUser
	}
}
