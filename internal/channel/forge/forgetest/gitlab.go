package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// GitLab is a fake of GitLab's API.
type GitLab struct{ *Forge }

// NewGitLab returns a fake that accepts Token.
func NewGitLab() *GitLab {
	g := &GitLab{newForge()}
	g.touchInterval = time.Minute
	g.refuse = func(w http.ResponseWriter, wait time.Duration) {
		if wait == 0 {
			fail(w, http.StatusNotFound, "404 Not found")
			return
		}
		w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		http.Error(w, "Retry later", http.StatusTooManyRequests)
	}
	g.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { g.refuse(w, 0) })
	const project = " /api/v4/projects/{project}"
	const issue = project + "/{list}/{n}"
	for pattern, handler := range map[string]func(http.ResponseWriter, *http.Request, *Issue){
		"GET /api/v4/user": func(w http.ResponseWriter, _ *http.Request, _ *Issue) {
			respond(w, http.StatusOK, object{"username": Bot})
		},
		"POST /api/graphql":                              g.query,
		"GET" + project + "/pipelines/{id}":              g.getPipeline,
		"GET" + project:                                  getProject,
		"GET" + project + "/{list}":                      g.listIssues,
		"GET" + project + "/pipelines":                   g.listPipelines,
		"POST" + project + "/merge_requests":             g.createPull,
		"GET" + project + "/repository/files/{path}/raw": getFile,
		"GET" + issue:                                    func(w http.ResponseWriter, _ *http.Request, i *Issue) { respond(w, http.StatusOK, gitlabIssue(i)) },
		"PUT" + issue:                                    renamePull,
		"GET" + issue + "/discussions":                   listDiscussions,
		"POST" + issue + "/notes":                        g.createNote,
		"POST" + issue + "/discussions/{id}/notes":       g.createNote,
		"POST" + issue + "/notes/{id}/award_emoji":       g.award,
	} {
		g.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			i := g.issues[pathNumber(r, "n")]
			switch {
			case r.Header.Get("Authorization") != "Bearer "+Token:
				fail(w, http.StatusUnauthorized, "401 Unauthorized")
			case cmp.Or(r.PathValue("project"), Repo) != Repo, r.PathValue("n") != "" && (i == nil || !isListed(i, r)):
				g.refuse(w, 0)
			default:
				handler(w, r, i)
			}
		})
	}
	return g
}

// isListed reports whether an issue is of the kind that the request's path names.
func isListed(i *Issue, r *http.Request) bool {
	return i.Branch == "" && r.PathValue("list") == "issues" || i.Branch != "" && r.PathValue("list") == "merge_requests"
}

func gitlabTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func gitlabIssue(i *Issue) object {
	out := object{
		"id": 5000 + i.Number, "iid": i.Number, "title": i.Title, "description": i.Body, "confidential": i.Confidential, "author": object{"username": i.Author}, "state": "opened",
		"web_url": fmt.Sprintf("https://gitlab.test/%s/-/issues/%d", Repo, i.Number), "created_at": gitlabTime(i.created), "updated_at": gitlabTime(i.updated),
	}
	if i.Closed {
		out["state"] = "closed"
	}
	if i.Branch != "" {
		out["source_branch"], out["target_branch"], out["source_project_id"], out["target_project_id"] = i.Branch, i.Base, 1, 1
	}
	if i.FromFork {
		out["source_project_id"] = 2
	}
	return out
}

func getProject(w http.ResponseWriter, _ *http.Request, _ *Issue) {
	respond(w, http.StatusOK, object{"permissions": object{"project_access": nil, "group_access": object{"access_level": 30}}})
}

func getFile(w http.ResponseWriter, r *http.Request, _ *Issue) {
	if r.URL.Query().Get("ref") != "head" {
		fail(w, http.StatusNotFound, "404 Commit Not Found")
		return
	}
	fmt.Fprint(w, FileText)
}

func (g *GitLab) listIssues(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var items []object
	query := r.URL.Query()
	for _, i := range g.changedSince(r, "updated_after") {
		if isListed(i, r) && cmp.Or(query.Get("source_branch"), i.Branch) == i.Branch && (!i.Closed || query.Get("state") != "opened") {
			items = append(items, gitlabIssue(i))
		}
	}
	respondPage(w, r, items)
}

func listDiscussions(w http.ResponseWriter, r *http.Request, i *Issue) {
	var threads []object
	notes := map[int64]*[]object{}
	for _, c := range i.comments {
		note := object{
			"id": c.ID, "body": c.Body, "author": object{"username": c.Author}, "system": c.Assignee != "", "internal": c.Internal,
			"created_at": gitlabTime(c.created), "updated_at": gitlabTime(c.updated),
		}
		first := cmp.Or(i.comment(c.Thread), c)
		if c.Assignee != "" {
			note["body"] = "assigned to @" + c.Assignee + " and unassigned @" + Bot + "2"
		} else if first.Path != "" {
			note["position"] = object{"base_sha": "base", "head_sha": "head", "old_path": first.Path, "new_path": first.Path, "old_line": nil, "new_line": first.Line}
		}
		if first == c {
			notes[c.ID] = new([]object)
			threads = append(threads, object{"id": strconv.FormatInt(c.ID, 10), "individual_note": c.Path == "", "notes": notes[c.ID]})
		}
		*notes[first.ID] = append(*notes[first.ID], note)
	}
	for n, editor := range i.editors {
		at := gitlabTime(i.edited)
		note := object{"id": 1<<30 + n, "body": "changed the description", "author": object{"username": editor}, "system": true, "created_at": at, "updated_at": at}
		threads = append(threads, object{"id": "edit", "individual_note": true, "notes": []object{note}})
	}
	respondPage(w, r, threads)
}

func (g *GitLab) createNote(w http.ResponseWriter, r *http.Request, i *Issue) {
	g.createComment(w, r, i, int64(pathNumber(r, "id")), 1_000_000)
}

func (g *GitLab) award(w http.ResponseWriter, r *http.Request, _ *Issue) {
	g.react(w, int64(pathNumber(r, "id")), r.URL.Query().Get("name"), func(*Comment) bool { return true })
}

func (g *GitLab) createPull(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var in struct {
		Title, Description string
		Branch             string `json:"source_branch"`
		Base               string `json:"target_branch"`
	}
	switch err := json.NewDecoder(r.Body).Decode(&in); {
	case err != nil || in.Title == "" || in.Branch == "" || in.Base == "":
		respond(w, http.StatusBadRequest, object{"error": "title, source_branch or target_branch is missing"})
	case g.hasOpenPull(in.Branch):
		respond(w, http.StatusConflict, object{"message": []string{"Another open merge request already exists for this source branch"}})
	default:
		respond(w, http.StatusCreated, gitlabIssue(g.open(Issue{Author: Bot, Title: in.Title, Body: in.Description, Branch: in.Branch, Base: in.Base})))
	}
}

func (g *GitLab) listPipelines(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var items []object
	since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("updated_after"))
	for _, b := range g.builds {
		status := "success"
		if b.Failed {
			status = "failed"
		}
		if b.Pull > 0 {
			b.Branch = fmt.Sprintf("refs/merge-requests/%d/head", b.Pull)
		}
		if !b.ended.Before(since) {
			items = append(items, object{"id": b.ID, "iid": 1, "status": status, "ref": b.Branch, "sha": "head", "web_url": "https://gitlab.test/pipelines/1"})
		}
	}
	respondPage(w, r, items)
}

func (g *GitLab) getPipeline(w http.ResponseWriter, r *http.Request, _ *Issue) {
	for _, b := range g.builds {
		if b.ID == int64(pathNumber(r, "id")) {
			respond(w, http.StatusOK, object{"id": b.ID, "user": object{"username": b.User}})
			return
		}
	}
	g.refuse(w, 0)
}
