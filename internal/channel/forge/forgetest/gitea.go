package forgetest

import (
	"net/http"
	"strings"
	"time"
)

// NewGitea returns a fake of the part of Gitea's API that the channel suite needs: issues and their comments.
// The rest is tested against a real Gitea, which cannot be made to fail on demand.
func NewGitea() *GitHub {
	g := NewGitHub()
	asGitHub := g.routes
	g.routes = http.NewServeMux()
	g.refuse = func(w http.ResponseWriter, wait time.Duration) {
		if wait == 0 {
			fail(w, http.StatusNotFound, "not found")
		} else {
			http.Error(w, "Too Many Requests", http.StatusTooManyRequests) // This comes from a proxy, since Gitea has no rate limit.
		}
	}
	const repo = " /api/v1/repos/" + Repo
	for _, pattern := range []string{"GET /api/v1/user", "GET" + repo + "/issues", "GET" + repo + "/issues/{n}", "POST" + repo + "/issues/{n}/comments"} {
		g.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r = r.Clone(r.Context())
			r.URL.Path = strings.Replace(r.URL.Path, "/v1/", "/v3/", 1)
			asGitHub.ServeHTTP(w, r)
		})
	}
	g.routes.HandleFunc("GET"+repo+"/issues/{n}/timeline", func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		var items []object // Gitea writes an empty timeline as null.
		for _, c := range g.issues[pathNumber(r, "n")].comments {
			item := githubComment(c)
			item["type"] = "comment"
			items = append(items, item)
		}
		respond(w, http.StatusOK, items)
	})
	return g
}
