package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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

func (*restAPI) parseEvent(name string, payload []byte) (event, error) {
	var p struct {
		Action     string
		Repository restRepository
		Sender     restName
		Issue      struct{ Number int }
		Pull       struct{ Number int } `json:"pull_request"`
		Run        struct {
			ID      int64
			Attempt int            `json:"run_attempt"`
			Head    restRepository `json:"head_repository"`
		} `json:"workflow_run"`
	}
	if err := decodePayload(payload, &p); err != nil {
		return event{}, err
	}
	e := event{name: name, repo: strings.ToLower(p.Repository.FullName), payload: payload}
	e.issue = ref{e.repo, "#", cmp.Or(p.Issue.Number, p.Pull.Number)}
	e.isComment = strings.Contains(name, "comment") || strings.Contains(name, "review")
	isForkBuild := p.Run.Head.FullName != "" && !strings.EqualFold(p.Run.Head.FullName, e.repo)
	if isForkBuild || e.issue.number > 0 || e.isComment || strings.HasPrefix(name, "discussion") {
		e.sender = cmp.Or(p.Sender.Login, "ghost")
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
