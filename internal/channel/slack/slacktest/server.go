// Package slacktest is a fake of Slack's Web API and Socket Mode.
package slacktest

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// The tokens that a Server accepts, and the bot's user and workspace.
const (
	BotToken = "xoxb-fake-bot_7c41d09e5ab3f268"
	AppToken = "xapp-1-A0ERRAND-fake-app_93be60f1d7c4a852"
	BotUser  = "U0ERRAND"
	Team     = "T0ACME"
)

const botID = "B0ERRAND"

// Rates are Slack's limits on new messages, for Limit. See also Throttle.
var Rates = []channel.Rate{
	{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat},
	{Count: 300, Per: time.Minute, Scope: channel.PerAccount},
}

// Keys returns inline YAML that configures a channel to use the Server at hostPort.
func Keys(hostPort string) string {
	return fmt.Sprintf(`kind: slack, bot_token: %q, app_token: %q, url: "http://%s"`, BotToken, AppToken, hostPort)
}

// A Server is a channeltest.Platform. The direct chat of user 1001 has the id D1001. A chat whose id starts
// with C is a channel, which exists once somebody has posted in it.
type Server struct {
	*channeltest.Recorder

	mu            sync.Mutex
	conversations map[string]*conversation
	files         map[string]*file
	lastTS        time.Time
	serial        int
	scopes        []string
	throttles     map[string]int
	called        map[string][]time.Time
	tickets       map[string]bool
	sockets       []*socket
	unacked       map[string]*delivery // by the id of each envelope that carried it
	dropped       chan struct{}        // closed and replaced by Drop
}

// New returns a Server with one empty channel.
func New() *Server {
	s := &Server{
		Recorder: channeltest.NewRecorder(), conversations: map[string]*conversation{}, files: map[string]*file{},
		throttles: map[string]int{}, called: map[string][]time.Time{}, tickets: map[string]bool{},
		unacked: map[string]*delivery{}, dropped: make(chan struct{}),
		scopes: strings.Fields(`app_mentions:read channels:history channels:read chat:write files:read files:write
			groups:history groups:read im:history im:read im:write mpim:history mpim:read users:read`),
	}
	s.conversation(s.Group())
	return s
}

// Group implements channeltest.Platform.
func (*Server) Group() string { return "C0GENERAL" }

// Drop implements channeltest.Platform.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.dropped)
	s.dropped, s.sockets = make(chan struct{}), nil
}

// Revoke removes a scope from the bot token.
func (s *Server) Revoke(scope string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scopes = slices.DeleteFunc(s.scopes, func(granted string) bool { return granted == scope })
}

// Throttle limits how many calls of a method are accepted in any minute. By default there is no limit.
func (s *Server) Throttle(method string, perMinute int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.throttles[method] = perMinute
}

// MethodCalls returns how many calls of a method were accepted.
func (s *Server) MethodCalls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.called[method])
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%08d", prefix, s.serial)
}

// An object is a JSON object that the server writes.
type object map[string]any

// A response is the result of a method. It is an error if code is set.
type response struct {
	code   string
	wait   time.Duration
	fields object
}

func success(fields object) response { return response{fields: fields} }
func failure(code string) response   { return response{code: code} }

func (a response) write(w http.ResponseWriter) {
	if a.fields == nil {
		a.fields = object{}
	}
	a.fields["ok"] = a.code == ""
	if a.code != "" {
		a.fields["error"] = a.code
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	if a.code == "ratelimited" {
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(a.wait.Seconds())))))
		w.WriteHeader(http.StatusTooManyRequests)
	}
	_ = json.NewEncoder(w).Encode(a.fields)
}

// A request holds the arguments of one HTTP request.
type request struct {
	url.Values
	// origin is the scheme and host that the client used.
	origin string
	channeltest.Conn
}

// A method is served with the server's lock held.
type method struct {
	scope string
	serve func(*Server, request) response
}

var methods = map[string]method{
	"apps.connections.open":        {"", (*Server).openConnection},
	"auth.test":                    {"", (*Server).authTest},
	"chat.appendStream":            {"chat:write", (*Server).appendStream},
	"chat.delete":                  {"chat:write", (*Server).deleteMessage},
	"users.info":                   {"users:read", (*Server).userInfo},
	"chat.postMessage":             {"chat:write", (*Server).postMessage},
	"chat.startStream":             {"chat:write", (*Server).startStream},
	"chat.stopStream":              {"chat:write", (*Server).stopStream},
	"chat.update":                  {"chat:write", (*Server).update},
	"conversations.history":        {"channels:history", (*Server).history},
	"conversations.open":           {"im:write", (*Server).openConversation},
	"conversations.replies":        {"channels:history", (*Server).replies},
	"files.completeUploadExternal": {"files:write", (*Server).completeUpload},
	"files.getUploadURLExternal":   {"files:write", (*Server).beginUpload},
	"files.info":                   {"files:read", (*Server).fileInfo},
	"users.conversations":          {"channels:read", (*Server).listConversations},
}

// ServeHTTP serves the methods that the adapter uses, and the URLs that those methods return. Arguments must
// be sent as a form.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	e := request{origin: "http://" + r.Host, Conn: channeltest.Conn{Gone: r.Context().Done(), Dropped: s.dropped}}
	s.mu.Unlock()
	if r.TLS != nil {
		e.origin = "https://" + r.Host
	}
	if s.Muted() {
		_, _ = io.Copy(io.Discard, r.Body)
		e.Block(nil)
	}
	switch root, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); root {
	case "api":
		_ = r.ParseForm()
		e.Values = r.Form
		s.serveMethod(w.Header(), rest, bearer(r), e).write(w)
	case "link":
		s.serveSocket(w, r, e)
	case "upload":
		s.serveUpload(w, r, rest)
	case "files-pri":
		s.serveDownload(w, r, rest)
	default:
		http.NotFound(w, r)
	}
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (s *Server) serveMethod(header http.Header, name, token string, e request) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, known := methods[name]
	switch {
	case !known:
		return failure("unknown_method")
	case token != BotToken && token != AppToken:
		return failure("invalid_auth")
	case (token == AppToken) != (name == "apps.connections.open"):
		return failure("not_allowed_token_type")
	case m.scope != "" && !slices.Contains(s.scopes, m.scope):
		return response{code: "missing_scope", fields: object{"needed": m.scope}}
	}
	if limit, called := s.throttles[name], s.called[name]; limit > 0 && len(called) >= limit {
		if wait := time.Minute - time.Since(called[len(called)-limit]); wait > 0 {
			return response{code: "ratelimited", wait: wait}
		}
	}
	s.called[name] = append(s.called[name], time.Now())
	header.Set("X-Oauth-Scopes", strings.Join(s.scopes, ","))
	return m.serve(s, e)
}

// withoutLock runs do without the server's lock. Methods use it for anything that may block.
func (s *Server) withoutLock(do func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	do()
}

func (*Server) userInfo(e request) response {
	return success(object{"user": object{"id": e.Get("user"), "profile": object{"display_name": "", "real_name": channeltest.NameOf(e.Get("user"))}}})
}

func (*Server) authTest(request) response {
	return success(object{"user_id": BotUser, "bot_id": botID, "user": "errand", "team_id": Team, "team": "Acme"})
}
