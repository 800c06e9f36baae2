package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// GitHub is a fake of GitHub Enterprise Server's API.
type GitHub struct {
	*Forge
	app
}

// NewGitHub returns a fake that accepts Token, and the App with AppID and AppKey.
func NewGitHub() *GitHub {
	g := &GitHub{Forge: newForge()}
	g.refuse = func(w http.ResponseWriter, wait time.Duration) {
		if wait == 0 {
			fail(w, http.StatusNotFound, "Not Found")
			return
		}
		w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		fail(w, http.StatusForbidden, "You have exceeded a secondary rate limit.")
	}
	g.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { g.refuse(w, 0) })
	g.registerApp()
	const repo = " /api/v3/repos/" + Repo
	for pattern, handler := range map[string]func(http.ResponseWriter, *http.Request, *Issue){
		"GET /api/v3/user":                                    g.getUser,
		"POST /api/graphql":                                   g.query,
		"GET" + repo:                                          g.getRepository,
		"GET" + repo + "/issues":                              g.listIssues,
		"GET" + repo + "/actions/runs":                        g.listRuns,
		"GET" + repo + "/pulls":                               g.listPulls,
		"POST" + repo + "/pulls":                              g.createPull,
		"GET" + repo + "/issues/{n}":                          func(w http.ResponseWriter, _ *http.Request, i *Issue) { respond(w, http.StatusOK, githubIssue(i)) },
		"GET" + repo + "/pulls/{pull}":                        func(w http.ResponseWriter, _ *http.Request, i *Issue) { respond(w, http.StatusOK, githubPull(i)) },
		"PATCH" + repo + "/pulls/{pull}":                      renamePull,
		"GET" + repo + "/issues/{n}/timeline":                 listTimeline,
		"GET" + repo + "/pulls/{pull}/comments":               listReviewComments,
		"POST" + repo + "/issues/{n}/comments":                func(w http.ResponseWriter, r *http.Request, i *Issue) { g.createComment(w, r, i, 0, 65536) },
		"POST" + repo + "/pulls/{pull}/comments/{id}/replies": g.reply,
		"POST" + repo + "/{list}/comments/{id}/reactions":     g.addReaction,
	} {
		g.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
			i := g.issues[pathNumber(r, "n")+pathNumber(r, "pull")]
			switch {
			case token != Token && !time.Now().Before(g.tokens[token]):
				fail(w, http.StatusUnauthorized, "Bad credentials")
			case r.PathValue("n") != "" && i == nil, r.PathValue("pull") != "" && (i == nil || i.Branch == ""):
				g.refuse(w, 0)
			default:
				handler(w, r, i)
			}
		})
	}
	return g
}

func githubTime(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(time.RFC3339)
}

func githubUser(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"id": 2, "login": login, "type": "Bot"}
	}
	return object{"id": 1, "login": login, "type": "User"}
}

func githubIssue(i *Issue) object {
	out := object{
		"number": i.Number, "title": i.Title, "body": i.Body, "user": githubUser(i.Author), "state": "open",
		"html_url": fmt.Sprintf("https://github.test/%s/issues/%d", Repo, i.Number), "created_at": githubTime(i.created), "updated_at": githubTime(i.updated),
	}
	if i.Body == "" {
		out["body"] = nil
	}
	if i.Closed {
		out["state"] = "closed"
	}
	if i.Branch != "" {
		out["pull_request"] = object{"merged_at": nil}
	}
	return out
}

func githubPull(i *Issue) object {
	out, headRepo := githubIssue(i), 1
	if i.FromFork {
		headRepo = 2
	}
	delete(out, "pull_request")
	out["head"], out["base"] = object{"ref": i.Branch, "repo": object{"id": headRepo}}, object{"ref": i.Base, "repo": object{"id": 1}}
	return out
}

func (g *GitHub) getUser(w http.ResponseWriter, r *http.Request, _ *Issue) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		fail(w, http.StatusForbidden, "Resource not accessible by integration")
		return
	}
	respond(w, http.StatusOK, githubUser(Bot))
}

func (g *GitHub) getRepository(w http.ResponseWriter, _ *http.Request, _ *Issue) {
	respond(w, http.StatusOK, object{"full_name": Repo, "permissions": object{"pull": true, "push": true}})
}

func (g *GitHub) listIssues(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var items []object
	for _, i := range g.changedSince(r, "since") {
		if !i.Closed || r.URL.Query().Get("state") == "all" {
			items = append(items, githubIssue(i))
		}
	}
	respondPage(w, r, items)
}

func githubComment(c *Comment) object {
	return object{
		"id": c.ID, "node_id": fmt.Sprint("IC_", c.ID), "body": c.Body, "user": githubUser(c.Author),
		"created_at": githubTime(c.created), "updated_at": githubTime(c.updated),
	}
}

// listTimeline gives each review comment a review of its own, as GitHub does for a single comment.
func listTimeline(w http.ResponseWriter, r *http.Request, i *Issue) {
	items := []object{{"event": "committed", "sha": "0a1b2c", "author": object{"name": "Ann"}}}
	for _, c := range i.comments {
		item := githubComment(c)
		switch {
		case c.Assignee != "":
			item = object{"event": "assigned", "id": c.ID, "actor": githubUser(c.Author), "assignee": githubUser(c.Assignee), "created_at": githubTime(c.created)}
		case c.Path != "" || c.Thread != 0:
			item = object{"event": "reviewed", "id": c.ID, "user": githubUser(c.Author), "body": nil, "state": "commented", "submitted_at": githubTime(c.created)}
		default:
			item["event"], item["actor"] = "commented", item["user"]
		}
		items = append(items, item)
	}
	respondPage(w, r, items)
}

// listReviewComments shows each comment as written a minute before its review was submitted.
func listReviewComments(w http.ResponseWriter, r *http.Request, i *Issue) {
	var items []object
	for _, c := range i.comments {
		item, first := githubComment(c), c
		if c.Thread != 0 {
			item["in_reply_to_id"], first = c.Thread, i.comment(c.Thread)
		}
		if first.Path != "" {
			item["pull_request_review_id"], item["created_at"], item["path"], item["original_line"] = c.ID, githubTime(c.created.Add(-time.Minute)), first.Path, first.Line
			item["diff_hunk"] = "@@ -0,0 +1,4 @@\n+" + strings.Join(strings.Split(FileText, "\n")[:first.Line], "\n+")
			items = append(items, item)
		}
	}
	respondPage(w, r, items)
}

func (g *GitHub) reply(w http.ResponseWriter, r *http.Request, i *Issue) {
	id := int64(pathNumber(r, "id"))
	if c := i.comment(id); c != nil && c.Path == "" {
		fail(w, http.StatusUnprocessableEntity, "Replies to replies are not supported")
		return
	}
	g.createComment(w, r, i, id, 65536)
}

func (g *GitHub) addReaction(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var in struct{ Content string }
	_ = json.NewDecoder(r.Body).Decode(&in)
	g.react(w, int64(pathNumber(r, "id")), in.Content, func(c *Comment) bool { return (c.Path != "" || c.Thread != 0) == (r.PathValue("list") == "pulls") })
}

func (g *GitHub) listPulls(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var items []object
	for _, i := range g.changedSince(r, "") {
		if !i.Closed && !i.FromFork && r.URL.Query().Get("head") == "ann:"+i.Branch {
			items = append(items, githubPull(i))
		}
	}
	respondPage(w, r, items)
}

func (g *GitHub) createPull(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var in struct{ Title, Body, Head, Base string }
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil || in.Title == "" || in.Head == "" || in.Base == "" || g.hasOpenPull(in.Head) {
		fail(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	respond(w, http.StatusCreated, githubPull(g.open(Issue{Author: Bot, Title: in.Title, Body: in.Body, Branch: in.Head, Base: in.Base})))
}

func renamePull(w http.ResponseWriter, r *http.Request, i *Issue) {
	var in struct{ Title string }
	_ = json.NewDecoder(r.Body).Decode(&in)
	i.Title = in.Title
	respond(w, http.StatusOK, object{})
}

func (g *GitHub) listRuns(w http.ResponseWriter, _ *http.Request, _ *Issue) {
	runs := []object{}
	for _, b := range g.builds {
		conclusion := "success"
		if b.Failed {
			conclusion = "failure"
		}
		runs = append(runs, object{
			"id": b.ID, "run_attempt": 1, "status": "completed", "conclusion": conclusion, "head_branch": b.Branch,
			"updated_at": githubTime(b.ended), "event": "push", "actor": githubUser("ann"), "head_repository": object{"full_name": Repo},
		})
	}
	respond(w, http.StatusOK, object{"total_count": len(runs), "workflow_runs": runs})
}
