package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	Pull       gitlabPullOrigin `json:"merge_request,omitzero"`
}

// A gitlabPullOrigin says which merge request an event is about, and where its code is from.
type gitlabPullOrigin struct {
	Number int   `json:"iid"`
	Source int64 `json:"source_project_id"`
	Target int64 `json:"target_project_id"`
}

// forkAuthor stands for whoever wrote the code of a fork. A pipeline's payload does not name them.
const forkAuthor = "the author of a fork"

func (o gitlabPullOrigin) isFromFork() bool {
	return o.Number > 0 && (o.Source == 0 || o.Source != o.Target)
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
	}
	if err := decodePayload(payload, &p); err != nil {
		return event{}, err
	}
	e := p.event(payload)
	e.authors = append(e.authors, gitlabAuthors(payload)...)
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
		if p.Pull.isFromFork() { // Any other pipeline needs write access.
			e.sender, e.authors = cmp.Or(p.User.Username, "ghost"), []string{forkAuthor}
		}
	}
	if e.issue.number > 0 && a.Action == "open" {
		e.id = "opened " + strconv.Itoa(a.Number)
	}
	if e.issue.number > 0 || e.isComment || p.Kind == "work_item" || p.Kind == "emoji" || p.Kind == "wiki_page" {
		e.sender = cmp.Or(p.User.Username, "ghost")
	}
	return e
}

// polledEvent returns the event for a payload that Errand has built.
func (p gitlabPayload) polledEvent(repo string) event {
	p.Project.Path = repo
	return p.event([]byte(channel.EncodeJSON(p)))
}

func (*gitlab) openedEvent(_ context.Context, i issue) (event, error) {
	kind, attributes := "issue", gitlabAttributes{Action: "open", URL: i.url}
	if i.isPull {
		kind = "merge_request"
	}
	err := json.Unmarshal(i.raw, &attributes)
	return gitlabPayload{Kind: kind, User: gitlabUser{i.author.login}, Attributes: attributes}.polledEvent(i.repo), err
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
		p := gitlabPayload{Kind: "pipeline", Attributes: pipeline.gitlabAttributes}
		if err := a.addPipelineOrigin(ctx, repo, &p); err != nil {
			return nil, err
		}
		events = append(events, p.polledEvent(repo))
	}
	return events, err
}

// addPipelineOrigin adds what a list of pipelines leaves out: the merge request, and who has run a fork's pipeline.
func (a *gitlab) addPipelineOrigin(ctx context.Context, repo string, p *gitlabPayload) error {
	if n, _ := fmt.Sscanf(p.Attributes.Ref, "refs/merge-requests/%d/", &p.Pull.Number); n == 0 {
		return nil // It is the pipeline of a branch or a tag.
	}
	err := a.call(ctx, issueRequest(http.MethodGet, ref{repo, "!", p.Pull.Number}, "", nil), &p.Pull)
	if err == nil && p.Pull.isFromFork() {
		var pipeline struct{ User gitlabUser }
		err = a.call(ctx, projectRequest(http.MethodGet, repo, fmt.Sprint("/pipelines/", p.Attributes.ID), nil), &pipeline)
		p.User = pipeline.User
	}
	if errors.Is(err, errNotFound) { // It has been deleted, and counts as a stranger's.
		return nil
	}
	return err
}
