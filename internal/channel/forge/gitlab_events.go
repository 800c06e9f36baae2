package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
)

// A gitlabPayload has the fields of a hook's payload that polling can find too.
type gitlabPayload struct {
	Kind    string     `json:"object_kind"`
	User    gitlabUser `json:"user,omitzero"`
	Project struct {
		Path string `json:"path_with_namespace"`
	} `json:"project"`
	Attributes gitlabAttributes `json:"object_attributes"`
}

type gitlabAttributes struct {
	ID     int64  `json:"id,omitempty"`
	Number int    `json:"iid,omitempty"`
	Action string `json:"action,omitempty"`
	URL    string `json:"url,omitempty"`

	Title  string `json:"title,omitempty"`
	Body   string `json:"description,omitempty"`
	Branch string `json:"source_branch,omitempty"`
	Base   string `json:"target_branch,omitempty"`

	Ref    string `json:"ref,omitempty"`
	Commit string `json:"sha,omitempty"`
	Status string `json:"status,omitempty"`
}

func (*gitlab) parseEvent(_ string, payload []byte) (event, error) {
	var p struct {
		gitlabPayload
		Issue gitlabAttributes `json:"issue"`
		Pull  gitlabAttributes `json:"merge_request"`
	}
	if err := decodePayload(payload, &p); err != nil {
		return event{}, err
	}
	e := p.event(payload)
	e.authors = gitlabAuthors(payload)
	if e.isComment && p.Pull.Number > 0 {
		e.issue = ref{e.repo, "!", p.Pull.Number}
	} else if e.isComment {
		e.issue = ref{e.repo, "#", p.Issue.Number}
	}
	return e, nil
}

// gitlabAuthors finds the texts that are not the sender's. A payload has only the ids of their authors, so nobody
// is known by the names that it returns.
func gitlabAuthors(payload []byte) (authors []string) {
	type text struct {
		Author int64 `json:"author_id"`
	}
	var p struct {
		User   struct{ ID int64 }
		Object text `json:"object_attributes"`
		Pull   text `json:"merge_request"`

		Issue, Note text
	}
	_ = decodePayload(payload, &p) // The caller has decoded it once.
	for _, t := range []text{p.Object, p.Pull, p.Issue, p.Note} {
		if t.Author != 0 && t.Author != p.User.ID {
			authors = append(authors, fmt.Sprint("user ", t.Author))
		}
	}
	return authors
}

func (p gitlabPayload) event(payload []byte) event {
	e, a := event{name: p.Kind, repo: strings.ToLower(p.Project.Path), payload: payload, isComment: p.Kind == "note"}, p.Attributes
	switch p.Kind {
	case "issue":
		e.issue = ref{e.repo, "#", a.Number}
	case "merge_request":
		e.issue = ref{e.repo, "!", a.Number}
	case "pipeline":
		e.id = fmt.Sprintf("%s %d", a.Status, a.ID)
	}
	if e.issue.number > 0 && a.Action == "open" {
		e.id = "opened " + strconv.Itoa(a.Number)
	}
	if e.issue.number > 0 || e.isComment || p.Kind == "work_item" || p.Kind == "emoji" || p.Kind == "wiki_page" {
		e.sender = cmp.Or(p.User.Username, "ghost")
	}
	return e
}

func polledGitLabEvent(kind, repo string, user gitlabUser, attributes gitlabAttributes) event {
	p := gitlabPayload{Kind: kind, User: user, Attributes: attributes}
	p.Project.Path = repo
	return p.event([]byte(channel.EncodeJSON(p)))
}

func (*gitlab) openedEvent(_ context.Context, i issue) (event, error) {
	kind, attributes := "issue", gitlabAttributes{Action: "open", URL: i.url}
	if i.isPull {
		kind = "merge_request"
	}
	err := json.Unmarshal(i.raw, &attributes)
	return polledGitLabEvent(kind, i.repo, gitlabUser{i.author.login}, attributes), err
}

func (a *gitlab) buildEvents(ctx context.Context, repo string, since time.Time) (events []event, err error) {
	r := projectRequest(http.MethodGet, repo, "/pipelines?scope=finished&order_by=updated_at&per_page=100&updated_after="+formatTime(since), nil)
	r.isPolled = true
	listed, err := list[struct {
		gitlabAttributes
		WebURL string `json:"web_url"`
	}](ctx, a.client, r)
	for _, pipeline := range listed {
		pipeline.URL = pipeline.WebURL
		events = append(events, polledGitLabEvent("pipeline", repo, gitlabUser{}, pipeline.gitlabAttributes))
	}
	return events, err
}
