package mcp

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"errand/internal/agent"
	"errand/internal/engine/runner"
	"errand/internal/server/httplimit"
)

// An activeTurn is a turn in progress, with the tool calls that it is making.
type activeTurn struct {
	*runner.Turn
	ctx context.Context

	mu        sync.Mutex
	ended     bool
	calls     sync.WaitGroup
	callCount atomic.Int32
}

// OpenTools makes the tools available to a turn, as runner.Deps.OpenTools requires. The returned function
// cancels the turn's calls and waits for them.
func (s *Server) OpenTools(turn *runner.Turn) (*agent.Tools, func()) {
	token := s.issueToken(turn.Agent, turn.Session)

	ctx, cancel := context.WithCancel(context.Background())
	active := &activeTurn{Turn: turn, ctx: ctx}
	s.turns.Store(token, active)
	groups, _ := s.toolsOf(turn.Agent)
	s.gateway.prestart(groups, func(text string) { active.noteIfActive(text) })
	tools := &agent.Tools{
		URL: s.deps.URL + Path, Token: token, Busy: func() bool { return active.callCount.Load() > 0 },
		Has: func(tool string) bool {
			group, _, _ := strings.Cut(tool, "_")
			return slices.Contains(groups, group) || group == "run" && slices.Contains(groups, "flow") ||
				turn.HasCheckout() && slices.Contains(checkoutTools, tool)
		},
	}
	return tools, func() {
		s.turns.CompareAndDelete(token, active)
		active.mu.Lock()
		active.ended = true
		active.mu.Unlock()
		cancel()
		active.calls.Wait()
	}
}

// OpenSpareTools lets a spare session in a project's checkout list the tools that its turns will have. It can call none.
func (s *Server) OpenSpareTools(agentName, session, project string) (*agent.Tools, func()) {
	token := s.issueToken(agentName, session)
	s.spares.Store(token, &project) // A later spare in the same checkout has the same token, but another pointer.
	return &agent.Tools{URL: s.deps.URL + Path, Token: token}, func() { s.spares.CompareAndDelete(token, &project) }
}

// beginCall registers a tool call, which keeps the turn open until done. ok is false if the turn has ended.
func (t *activeTurn) beginCall() (done func(), ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return nil, false
	}
	t.calls.Add(1)
	t.callCount.Add(1)
	resume := t.PauseIdleTimeout()
	return func() {
		resume()
		t.callCount.Add(-1)
		t.calls.Done()
	}, true
}

func (t *activeTurn) noteIfActive(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.Note(text)
	}
	return !t.ended
}

// issueToken returns the token of a turn's session: PREFIX.AGENT.SESSION.SIGNATURE.
func (s *Server) issueToken(agentName, session string) string {
	key := sha256.Sum256([]byte(session))
	claim := s.prefix + "." + encodeBase64([]byte(agentName)) + "." + encodeBase64(key[:12])
	return claim + "." + s.sign(claim)
}

func encodeBase64(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func (s *Server) sign(claim string) string {
	mac := hmac.New(sha256.New, []byte(s.deps.Secret))
	mac.Write([]byte(claim))
	return encodeBase64(mac.Sum(nil)[:18])
}

// verifyToken returns the request's valid session token and its agent's name, or else empty strings.
func (s *Server) verifyToken(r *http.Request) (token, agentName string) {
	_, token, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	parts := strings.Split(token, ".")
	if len(parts) != 4 || !hmac.Equal([]byte(parts[3]), []byte(s.sign(strings.Join(parts[:3], ".")))) {
		return "", ""
	}
	name, _ := base64.RawURLEncoding.DecodeString(parts[1]) // The signature proves that issueToken encoded it.
	return token, string(name)
}

// ForAgents returns a handler that serves only the MCP endpoint, and only with a session's token.
func (s *Server) ForAgents() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, _ := s.verifyToken(r); r.URL.Path != Path || token == "" {
			httplimit.WriteProblem(w, http.StatusUnauthorized, "this port serves only agents' tool calls, with the token of their session")
			return
		}
		s.ServeHTTP(w, r)
	})
}
