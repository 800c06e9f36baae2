package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"errand/internal/channel"
)

var restTraits = traits{pullName: "pull request", pullSign: "#", issueEvent: "issues", pullEvent: "pull_request"}

// A restPayload is the payload that Errand builds for an event that polling has found.
type restPayload struct {
	Action     string          `json:"action"`
	Number     int             `json:"number,omitempty"`
	Issue      json.RawMessage `json:"issue,omitempty"`
	Pull       json.RawMessage `json:"pull_request,omitempty"`
	Run        json.RawMessage `json:"workflow_run,omitempty"`
	Repository restRepository  `json:"repository"`
	Sender     restName        `json:"sender"`
}

type restRepository struct {
	FullName string `json:"full_name"`
}

type restName struct {
	Login string `json:"login"`
}

// A restText is the part of a payload that is an issue, a comment or the like.
type restText struct {
	Number int
	User   restName
}

// restBuild is the part of a payload that is a build.
type restBuild struct {
	ID      int64
	Attempt int `json:"run_attempt"`
	// Cause names the event that started the build, and Actor caused that event.
	Cause string `json:"event"`
	Actor restName
	// Head is null if the fork has been deleted.
	Head restRepository `json:"head_repository"`
}

// writersEvents are the events that nobody can cause without write access. Any other event may be a stranger's.
var writersEvents = []string{
	"push", "create", "delete", "release", "package", "registry_package", "repository", "label", "milestone", "member", "deployment",
	"deployment_status", "schedule", "merge_group", "workflow_dispatch", "repository_dispatch",
	"code_scanning_alert", "dependabot_alert", "secret_scanning_alert",
}

// needsWriteAccess reports whether only those who can write to a repository can have started the build.
func (b restBuild) needsWriteAccess(repo string) bool {
	if strings.EqualFold(b.Head.FullName, repo) && b.Cause == "pull_request" {
		return true
	}
	isFromFork := b.Head.FullName != "" && !strings.EqualFold(b.Head.FullName, repo)
	return !isFromFork && slices.Contains(writersEvents, b.Cause)
}

func (*restAPI) parseEvent(name string, payload []byte) (event, error) {
	var p struct {
		Action     string
		Repository restRepository
		Sender     restName
		Pull       restText  `json:"pull_request"`
		Run        restBuild `json:"workflow_run"`

		Issue, Comment, Review, Discussion, Answer restText
	}
	if err := decodePayload(payload, &p); err != nil {
		return event{}, err
	}
	e := event{name: name, repo: strings.ToLower(p.Repository.FullName), payload: payload}
	e.issue = ref{e.repo, "#", cmp.Or(p.Issue.Number, p.Pull.Number)}
	e.isComment = strings.Contains(name, "comment") || strings.Contains(name, "review")
	if !slices.Contains(writersEvents, name) && (name != "workflow_run" || !p.Run.needsWriteAccess(e.repo)) {
		e.sender = cmp.Or(p.Sender.Login, "ghost")
		for _, author := range []restName{p.Issue.User, p.Pull.User, p.Comment.User, p.Review.User, p.Discussion.User, p.Answer.User, p.Run.Actor} {
			if author.Login != "" {
				e.authors = append(e.authors, author.Login)
			}
		}
	}
	switch {
	case p.Action == "opened" && e.issue.number > 0:
		e.id = "opened " + strconv.Itoa(e.issue.number)
	case p.Action == "completed" && name == "workflow_run" && p.Run.ID != 0:
		e.id = fmt.Sprintf("completed %d %d", p.Run.ID, p.Run.Attempt)
	}
	return e, nil
}

func (a *restAPI) openedEvent(ctx context.Context, i issue) (event, error) {
	name, p := restTraits.issueEvent, restPayload{Action: "opened", Number: i.number, Issue: i.raw, Repository: restRepository{i.repo}, Sender: restName{i.author.login}}
	if i.isPull {
		name, p.Issue = restTraits.pullEvent, nil
		if err := a.call(ctx, restGet(i.repo, "/pulls/%d", i.number), &p.Pull); err != nil {
			return event{}, err
		}
	}
	return a.parseEvent(name, []byte(channel.EncodeJSON(p)))
}
