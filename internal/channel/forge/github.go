package forge

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
)

// GitHubSettings are the config keys of a channel of kind github. It has a token, or is an App.
type GitHubSettings struct {
	Settings
	AppID      string        `yaml:"app_id"`
	PrivateKey config.Secret `yaml:"private_key"`
}

// GitHubDefaults returns the default settings.
func GitHubDefaults() *GitHubSettings {
	return &GitHubSettings{Settings: Settings{URL: "https://github.com", Poll: defaultPoll}}
}

// Check implements config.Checker.
func (s *GitHubSettings) Check(fault func(key, problem string)) {
	s.checkShared(fault)
	switch isApp := s.AppID != "" || s.PrivateKey != ""; {
	case !isApp && s.Token == "":
		fault("token", "token is needed, or else the app_id and private_key of an App")
	case !isApp:
	case s.Token != "":
		fault("token", "a channel has either a token or an App; keep one")
	case s.AppID == "":
		fault("app_id", "app_id is needed; the App's settings page shows it")
	case parsePrivateKey(s.PrivateKey) == nil:
		fault("private_key", "must be the whole text of the App's .pem file; in .env, put it in double quotes")
	}
}

// NewGitHub returns a channel that connects through httpClient. It does no I/O.
func NewGitHub(s GitHubSettings, httpClient *http.Client, log *slog.Logger) channel.Channel {
	site := s.site()
	root, graphQL := site.String()+"/api/v3", site.String()+"/api/graphql"
	if site.Host == "github.com" || strings.HasSuffix(site.Host, ".ghe.com") {
		root, graphQL = "https://api."+site.Host, "/graphql"
	}
	a := &github{restAPI: restAPI{client: newClient("GitHub", root, s.Settings, httpClient), pageQuery: "per_page=100"}, graphQL: graphQL}
	a.header = http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}}
	if s.AppID != "" {
		a.app = &githubApp{client: a.client, id: s.AppID, key: s.PrivateKey, tokens: map[string]installationToken{}}
		a.token = a.app.token
	}
	t := restTraits
	t.lag, t.buildEvent = 10*time.Second, "workflow_run" // Its replicas can be some seconds behind.
	return newChannel("github", s.Settings, a, t, a.client, log)
}

type github struct {
	restAPI
	graphQL string
	// app is nil for a bot that has a token.
	app *githubApp
}

func (a *github) login(ctx context.Context) (string, error) {
	if a.app == nil {
		return a.restAPI.login(ctx)
	}
	return cached(&a.ownLogin, func() (string, error) { return a.app.login(ctx) })
}

func (a *github) canPush(ctx context.Context, repo string) (bool, error) {
	if a.app == nil {
		return a.restAPI.canPush(ctx, repo)
	}
	return a.app.canPush(ctx, repo)
}

func (a *github) emptyWrites(repo string) []request {
	return append(a.restAPI.emptyWrites(repo), restRequest(http.MethodPost, repo, struct{}{}, "/git/refs"))
}

func (a *github) comments(ctx context.Context, i *issue) (comments []comment, err error) {
	timeline, err := list[struct {
		restComment
		Event                     string
		Actor, Assigner, Assignee restUser
		Submitted                 time.Time `json:"submitted_at"`
	}](ctx, a.client, restGet(i.repo, "/issues/%d/timeline?%s", i.number, a.pageQuery))
	if err != nil {
		return nil, err
	}
	submitted := map[int64]time.Time{}
	for _, entry := range timeline {
		switch {
		case entry.Event == "commented":
			comments = append(comments, entry.comment(plainComment, time.Time{}))
		case entry.Event == "reviewed" && !entry.Submitted.IsZero():
			submitted[entry.ID] = entry.Submitted
			comments = append(comments, entry.comment(review, entry.Submitted))
		case entry.Event == "assigned":
			comments = append(comments, comment{
				id: commentID{assignment, entry.ID}, author: cmp.Or(entry.Assigner, entry.Actor).author(), assignees: []string{entry.Assignee.Login}, published: entry.Created,
			})
		case entry.Event == "renamed":
			i.edited, i.editors = later(i.edited, entry.Created), append(i.editors, cmp.Or(entry.Actor.Login, unknownEditor))
		}
	}
	if !i.isPull {
		return comments, nil
	}
	onLines, err := a.reviewComments(ctx, i.ref, submitted)
	return append(onLines, comments...), err
}

func (a *github) reviewComments(ctx context.Context, r ref, submitted map[int64]time.Time) (comments []comment, err error) {
	listed, err := list[struct {
		restComment
		Review  int64 `json:"pull_request_review_id"`
		ReplyTo int64 `json:"in_reply_to_id"`
		Path    string
		Line    int    `json:"original_line"`
		Hunk    string `json:"diff_hunk"`
	}](ctx, a.client, restGet(r.repo, "/pulls/%d/comments?%s", r.number, a.pageQuery))
	for _, l := range listed {
		c := l.comment(reviewComment, submitted[l.Review])
		c.thread, c.lines = strconv.FormatInt(cmp.Or(l.ReplyTo, l.ID), 10), channel.Lines{Path: l.Path, Line: l.Line, Text: l.Hunk}
		comments = append(comments, c)
	}
	return comments, err
}

func (a *github) post(ctx context.Context, r ref, thread, body string) error {
	if thread == "" {
		return a.restAPI.post(ctx, r, "", body)
	}
	return a.call(ctx, restRequest(http.MethodPost, r.repo, commentBody{body}, "/pulls/%d/comments/%s/replies", r.number, url.PathEscape(thread)), nil)
}

func (a *github) react(ctx context.Context, r ref, id commentID) error {
	switch id.kind {
	case plainComment:
		return a.reactAt(ctx, r.repo, "/issues/comments/%d", id.number)
	case reviewComment:
		return a.reactAt(ctx, r.repo, "/pulls/comments/%d", id.number)
	}
	return a.reactAt(ctx, r.repo, "/issues/%d", int64(r.number))
}

func (a *github) openPulls(ctx context.Context, repo, branch string) ([]channel.Pull, error) {
	owner, _, _ := strings.Cut(repo, "/")
	return a.listPulls(ctx, repo, "&head="+url.QueryEscape(owner+":"+branch))
}

// buildEvents looks at the 100 builds that were started last, because GitHub cannot list builds by their end.
func (a *github) buildEvents(ctx context.Context, repo string, since time.Time) (events []event, err error) {
	var listed struct {
		Runs []withRaw[struct {
			Updated time.Time `json:"updated_at"`
			Actor   restName
		}] `json:"workflow_runs"`
	}
	const longestBuild = 24 * time.Hour
	r := restGet(repo, "/actions/runs?status=completed&created=%s&%s", url.QueryEscape(">="+formatTime(since.Add(-longestBuild))), a.pageQuery)
	r.isPolled = true
	if err := a.call(ctx, r, &listed); err != nil {
		return nil, err
	}
	for _, run := range listed.Runs {
		if run.Value.Updated.Before(since) {
			continue
		}
		payload := restPayload{Action: "completed", Run: run.Raw, Repository: restRepository{repo}, Sender: run.Value.Actor}
		e, err := a.parseEvent("workflow_run", []byte(channel.EncodeJSON(payload)))
		if err != nil {
			return nil, fmt.Errorf("read a build: %w", err)
		}
		events = append(events, e)
	}
	return events, nil
}
