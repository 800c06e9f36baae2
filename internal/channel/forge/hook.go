package forge

import (
	"maps"
	"net/http"
	"slices"
	"sync"

	"errand/internal/channel"
)

// maxHints limits the issues that wait to be read. A poll finds any others.
const maxHints = 1000

// hints are the issues that hooks have named, until Listen reads them.
type hints struct {
	added chan struct{}

	mu     sync.Mutex
	issues map[ref]bool
}

func (h *hints) add(at ref) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.issues == nil {
		h.issues = map[ref]bool{}
	}
	if len(h.issues) < maxHints {
		h.issues[at] = true
	}
	if len(h.added) == 0 {
		h.added <- struct{}{}
	}
}

func (h *hints) take() []ref {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer clear(h.issues)
	return slices.Collect(maps.Keys(h.issues))
}

// A hookedChannel is a Channel that has a secret for hooks.
type hookedChannel struct{ *Channel }

// ServeHTTP takes a hook. It accepts the events that it ignores too, because GitLab disables a hook that keeps failing.
func (c hookedChannel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if token := r.Header.Get(c.tokenHeader); token != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+token)
	}
	hook, status, err := channel.ReadHook(w, r, c.secret)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	e, err := c.api.parseEvent(r.Header.Get("X-GitHub-Event"), hook.Payload) // Gitea and Forgejo send this header too.
	if err != nil {
		http.Error(w, "the body is not the JSON of an event", http.StatusBadRequest)
		return
	}
	if e.issue.number > 0 && slices.Contains(c.repos, e.repo) {
		c.hints.add(e.issue)
	}
	if err := c.pass(r.Context(), e); err != nil {
		c.log.Warn("cannot store an event", "event", e.name, "error", err)
		http.Error(w, "the event could not be stored; send it again", http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}
