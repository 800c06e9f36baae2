package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// graphQLPageSize is the most items that either forge gives or takes at once.
const graphQLPageSize = 100

func respondGraphQLError(w http.ResponseWriter, message string) {
	respond(w, http.StatusOK, object{"data": nil, "errors": []object{{"message": message}}})
}

// githubEdits lists the newest edit first. The history of an edited text begins with its author's version.
func githubEdits(author string, editors []string, last time.Time) object {
	edits := []object{}
	if len(editors) == 0 {
		last = time.Time{}
	} else {
		for _, login := range slices.Backward(append([]string{author}, editors...)) {
			edits = append(edits, object{"editor": object{"login": strings.TrimSuffix(login, "[bot]")}})
		}
	}
	return object{"lastEditedAt": githubTime(last), "userContentEdits": object{"pageInfo": object{"hasNextPage": false}, "nodes": edits}}
}

func (g *GitHub) query(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var in struct {
		Query     string
		Variables struct {
			Owner, Name string
			Number      int
			IDs         []string
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&in)
	switch i, ids := g.issues[in.Variables.Number], in.Variables.IDs; {
	case g.NoGraphQL.Load() || len(ids) > graphQLPageSize || !strings.Contains(in.Query, "lastEditedAt userContentEdits(first: 100)"):
		respondGraphQLError(w, "The query is refused.")
	case strings.Contains(in.Query, "nodes(ids: $ids)"):
		nodes := make([]object, len(ids))
		for n, id := range ids {
			number, _ := strconv.ParseInt(strings.TrimPrefix(id, "IC_"), 10, 64)
			for _, i := range g.issues {
				if c := i.comment(number); c != nil {
					nodes[n] = githubEdits(c.Author, c.editors, c.updated)
				}
			}
		}
		respond(w, http.StatusOK, object{"data": object{"nodes": nodes}})
	case i != nil && in.Variables.Owner+"/"+in.Variables.Name == Repo:
		respond(w, http.StatusOK, object{"data": object{"repository": object{"issueOrPullRequest": githubEdits(i.Author, i.editors, i.edited)}}})
	default:
		respondGraphQLError(w, "Could not resolve to a Repository.")
	}
}

func (g *GitLab) query(w http.ResponseWriter, r *http.Request, _ *Issue) {
	var in struct {
		Query     string
		Variables struct{ Path, Number, After string }
	}
	err := json.NewDecoder(r.Body).Decode(&in)
	number, _ := strconv.Atoi(in.Variables.Number)
	i := g.issues[number]
	if err != nil || g.NoGraphQL.Load() || i == nil || in.Variables.Path != Repo || strings.Contains(in.Query, "mergeRequest(iid") != (i.Branch != "") {
		respondGraphQLError(w, "The query is refused.")
		return
	}
	from, _ := strconv.Atoi(in.Variables.After)
	to, nodes := min(from+graphQLPageSize, len(i.comments)), []object{}
	for _, c := range i.comments[from:to] {
		note := object{"id": fmt.Sprint("gid://gitlab/Note/", c.ID), "lastEditedBy": nil}
		if len(c.editors) > 0 {
			note["lastEditedBy"] = object{"username": c.editors[len(c.editors)-1]}
		}
		nodes = append(nodes, note)
	}
	notes := object{"pageInfo": object{"hasNextPage": to < len(i.comments), "endCursor": strconv.Itoa(to)}, "nodes": nodes}
	respond(w, http.StatusOK, object{"data": object{"project": object{"issue": object{"notes": notes}}}})
}
