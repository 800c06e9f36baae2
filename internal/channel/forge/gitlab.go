package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel"
)

// GitLabDefaults returns the default settings of a channel of kind gitlab.
func GitLabDefaults() *Settings { return &Settings{URL: "https://gitlab.com", Poll: defaultPoll} }

// NewGitLab returns a channel that connects through httpClient. It does no I/O.
func NewGitLab(s Settings, httpClient *http.Client, log *slog.Logger) channel.Channel {
	a := &gitlab{client: newClient("GitLab", s.site().String()+"/api/v4", s, httpClient), graphQL: s.site().String() + "/api/graphql"}
	return newChannel("gitlab", s, a, traits{
		pullName: "merge request", pullSign: "!", tokenHeader: "X-Gitlab-Token", issueEvent: "issue", pullEvent: "merge_request", buildEvent: "pipeline",
		lag: time.Minute + 5*time.Second, // A comment changes its issue's updated_at at most once a minute.
	}, a.client, log)
}

type gitlab struct {
	*client
	graphQL  string
	ownLogin atomic.Pointer[string]
}

type gitlabUser struct {
	Username string `json:"username"`
}

// gitlabBot matches the names that GitLab gives to access tokens and service accounts.
var gitlabBot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:(?:project|group)_\d+_bot|service_account_)`) })

func (u gitlabUser) author() author { return author{u.Username, gitlabBot().MatchString(u.Username)} }

// A gitlabIssue is an issue or a merge request.
type gitlabIssue struct {
	Number  int        `json:"iid"`
	Title   string     `json:"title"`
	Body    string     `json:"description"`
	URL     string     `json:"web_url"`
	State   string     `json:"state"`
	Author  gitlabUser `json:"author"`
	Created time.Time  `json:"created_at"`
	Updated time.Time  `json:"updated_at"`

	Confidential bool `json:"confidential"`

	Branch        string `json:"source_branch"`
	Base          string `json:"target_branch"`
	SourceProject int64  `json:"source_project_id"`
	TargetProject int64  `json:"target_project_id"`
}

func gitlabIssueOf(repo, sign string, w withRaw[gitlabIssue]) issue {
	i := w.Value
	return issue{
		ref: ref{repo, sign, i.Number}, isPull: sign == "!", isConfidential: i.Confidential, title: i.Title, body: i.Body, url: i.URL,
		author: i.Author.author(), created: i.Created, updated: i.Updated, raw: w.Raw,
	}
}

// gitlabLists holds the path of the issues, and of the merge requests, by the sign before their numbers.
var gitlabLists = map[string]string{"#": "/issues", "!": "/merge_requests"}

func projectRequest(method, repo, path string, body any) request {
	return request{method: method, repo: repo, path: "/projects/" + url.PathEscape(repo) + path, body: body}
}

func issueRequest(method string, r ref, path string, body any) request {
	return projectRequest(method, r.repo, fmt.Sprintf("%s/%d%s", gitlabLists[r.sign], r.number, path), body)
}

func (a *gitlab) login(ctx context.Context) (string, error) {
	return cached(&a.ownLogin, func() (string, error) {
		var user gitlabUser
		err := a.call(ctx, request{path: "/user"}, &user)
		return user.Username, err
	})
}

func (a *gitlab) canPush(ctx context.Context, repo string) (bool, error) {
	const developer = 30
	var project struct {
		Permissions map[string]struct {
			Level int `json:"access_level"`
		}
	}
	err := a.call(ctx, projectRequest(http.MethodGet, repo, "", nil), &project)
	return max(project.Permissions["project_access"].Level, project.Permissions["group_access"].Level) >= developer, err
}

func (*gitlab) emptyWrites(repo string) []request {
	return []request{projectRequest(http.MethodPost, repo, "/merge_requests", struct{}{})}
}

// changedIssues needs only one of the two lists, because a project can turn off its issues or its merge requests.
func (a *gitlab) changedIssues(ctx context.Context, repo string, since time.Time) (issues []issue, err error) {
	var turnedOff error
	for sign, path := range gitlabLists {
		r := projectRequest(http.MethodGet, repo, path+"?scope=all&order_by=updated_at&per_page=100&updated_after="+formatTime(since), nil)
		r.isPolled = true
		listed, err := list[withRaw[gitlabIssue]](ctx, a.client, r)
		if errors.Is(err, errForbidden) && turnedOff == nil {
			turnedOff = err
		} else if err != nil {
			return nil, err
		}
		for _, i := range listed {
			issues = append(issues, gitlabIssueOf(repo, sign, i))
		}
	}
	return issues, nil
}

func (a *gitlab) issue(ctx context.Context, r ref) (issue, error) {
	var found withRaw[gitlabIssue]
	err := a.call(ctx, issueRequest(http.MethodGet, r, "", nil), &found)
	return gitlabIssueOf(r.repo, r.sign, found), err
}

type gitlabNote struct {
	ID               int64
	Body             string
	Author           gitlabUser
	Created          time.Time `json:"created_at"`
	Updated          time.Time `json:"updated_at"`
	System, Internal bool
	Position         struct {
		Base    string `json:"base_sha"`
		Head    string `json:"head_sha"`
		OldPath string `json:"old_path"`
		NewPath string `json:"new_path"`
		OldLine int    `json:"old_line"`
		NewLine int    `json:"new_line"`
	}
}

// comments leaves out internal notes, because an answer could repeat them to everyone.
func (a *gitlab) comments(ctx context.Context, i *issue) (comments []comment, err error) {
	threads, err := list[struct {
		ID       string
		IsSingle bool `json:"individual_note"`
		Notes    []gitlabNote
	}](ctx, a.client, issueRequest(http.MethodGet, i.ref, "/discussions?per_page=100", nil))
	for _, thread := range threads {
		for _, n := range thread.Notes {
			c := comment{id: commentID{plainComment, n.ID}, author: n.Author.author(), published: n.Created}
			switch p := n.Position; {
			case n.Internal:
				continue
			case n.System && strings.HasPrefix(n.Body, "assigned to "):
				added, _, _ := strings.Cut(n.Body, " unassigned ")
				c.id.kind, c.assignees = assignment, strings.FieldsFunc(added, func(r rune) bool { return r == ' ' || r == ',' || r == '@' })
				c.assignees = slices.DeleteFunc(c.assignees, func(word string) bool { return !strings.Contains(added, "@"+word) })
			case n.System:
				if strings.Contains(n.Body, "changed the description") || strings.Contains(n.Body, "changed title") {
					i.edited, i.editors = later(i.edited, later(n.Created, n.Updated)), append(i.editors, n.Author.Username)
				}
				continue
			case p.NewLine == 0 && p.OldLine > 0:
				c.lines, c.commit = channel.Lines{Path: p.OldPath, Line: p.OldLine}, p.Base
			default:
				c.lines, c.commit = channel.Lines{Path: cmp.Or(p.NewPath, p.OldPath), Line: p.NewLine}, p.Head
			}
			if !n.System {
				c.body, c.edited = n.Body, editTime(n.Created, n.Updated)
			}
			if !thread.IsSingle {
				c.thread = thread.ID
			}
			comments = append(comments, c)
		}
	}
	return comments, err
}

// complete finds who has edited the comments, and fetches the lines that end at a review comment. Without those, the
// agent still has the path and the number.
func (a *gitlab) complete(ctx context.Context, p *page, c *comment) error {
	const shownLines = 8
	if !p.isComplete {
		p.isComplete = true
		a.addEditors(ctx, p)
	}
	if c.lines.Line == 0 {
		return ctx.Err()
	}
	path := "/repository/files/" + url.PathEscape(c.lines.Path) + "/raw?ref=" + url.QueryEscape(c.commit)
	if file, err := a.do(ctx, projectRequest(http.MethodGet, p.repo, path, nil)); err == nil {
		lines := strings.SplitN(string(file.Body), "\n", c.lines.Line+1)
		end := min(c.lines.Line, len(lines))
		c.lines.Text = strings.Join(lines[max(0, end-shownLines):end], "\n")
	}
	return ctx.Err()
}

func (a *gitlab) post(ctx context.Context, r ref, thread, body string) error {
	path := "/notes"
	if thread != "" {
		path = "/discussions/" + url.PathEscape(thread) + path
	}
	return a.call(ctx, issueRequest(http.MethodPost, r, path, commentBody{body}), nil)
}

func (a *gitlab) react(ctx context.Context, r ref, id commentID) error {
	path := "/award_emoji?name=eyes"
	if id.kind == plainComment {
		path = fmt.Sprintf("/notes/%d%s", id.number, path)
	}
	return a.call(ctx, issueRequest(http.MethodPost, r, path, nil), nil)
}
