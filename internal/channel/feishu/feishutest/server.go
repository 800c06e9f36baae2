// Package feishutest is a fake of the Feishu open platform with one app. Where Feishu's behaviour is
// undocumented, the fake assumes the worst case or offers an option.
package feishutest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// The credentials that a Server accepts, and the bot's open_id.
const (
	AppID     = "cli_a7e44a9d0c1b2f35"
	AppSecret = "feishu-Qx7Lw2Rk9Tb4Zs6Vn8Hd3Jc5"
	BotID     = "ou_errand"
)

const tokenLifetime = 2 * time.Hour

// Rates are Feishu's limits on new messages, for Limit.
var Rates = []channel.Rate{
	{Count: 5, Per: time.Second},
	{Count: 50, Per: time.Second, Scope: channel.PerAccount},
	{Count: 1000, Per: time.Minute, Scope: channel.PerAccount},
}

// Keys returns inline YAML that configures a channel to use the Server at hostPort.
func Keys(hostPort string) string {
	return fmt.Sprintf(`kind: feishu, app_id: %q, app_secret: %q, url: "http://%s"`, AppID, AppSecret, hostPort)
}

// Options change how the fake behaves. Each of the last three turns off a behaviour that is likely but not
// documented.
type Options struct {
	// NoCardKit denies the app the CardKit permission.
	NoCardKit bool
	// RetryOnConnect redelivers unacknowledged events as soon as the bot connects, which saves 15 seconds in
	// a test on the real clock. Feishu is not known to do that.
	RetryOnConnect bool

	// NoIDOnRepeat leaves out the message id from the response to a repeated uuid.
	NoIDOnRepeat bool
	// NoIDConvert rejects the deprecated call that finds a message's card.
	NoIDConvert bool
	// NoCardKitEdits rejects edits to a message whose card is stored in CardKit.
	NoCardKitEdits bool
}

// A Server is a channeltest.Platform. Users are named by their open_id, and threads by the id of their first
// message. The text that it records is the Markdown that was sent.
type Server struct {
	*channeltest.Recorder
	options Options
	routes  *http.ServeMux

	mu           sync.Mutex
	serial       int
	isQuotaSpent bool
	dropped      chan struct{}        // closed and replaced by Drop
	tokens       map[string]time.Time // the expiry time of each token
	tickets      map[string]bool
	conns        []*conn
	pending      []*event

	groups   map[string]bool
	messages map[string]*message
	byUUID   map[string]*message
	cards    map[string]*storedCard
	uploads  map[string]*channeltest.File
}

// New returns a Server with one group and no messages.
func New(options Options) *Server {
	s := &Server{
		Recorder: channeltest.NewRecorder(), options: options, routes: http.NewServeMux(),
		dropped: make(chan struct{}), tokens: map[string]time.Time{}, tickets: map[string]bool{},
		messages: map[string]*message{}, byUUID: map[string]*message{},
		cards: map[string]*storedCard{}, uploads: map[string]*channeltest.File{},
	}
	s.groups = map[string]bool{s.Group(): true}
	s.routes.HandleFunc("GET /ws/v2", s.serveSocket)
	for pattern, handle := range map[string]func(*request) response{
		"POST /callback/ws/endpoint":                                      s.issueEndpoint,
		"POST /open-apis/auth/v3/tenant_access_token/internal":            s.issueToken,
		"GET /open-apis/bot/v3/info":                                      s.botInfo,
		"GET /open-apis/contact/v3/users/{id}":                            s.userInfo,
		"POST /open-apis/im/v1/messages":                                  s.createMessage,
		"POST /open-apis/im/v1/messages/{id}/reply":                       s.replyTo,
		"GET /open-apis/im/v1/messages/{id}":                              s.getMessage,
		"PATCH /open-apis/im/v1/messages/{id}":                            s.editMessage,
		"GET /open-apis/im/v1/messages/{id}/resources/{key}":              s.download,
		"POST /open-apis/im/v1/images":                                    s.uploadImage,
		"POST /open-apis/im/v1/files":                                     s.uploadFile,
		"POST /open-apis/cardkit/v1/cards":                                s.createCard,
		"POST /open-apis/cardkit/v1/cards/id_convert":                     s.convertID,
		"PUT /open-apis/cardkit/v1/cards/{id}":                            s.replaceCard,
		"PATCH /open-apis/cardkit/v1/cards/{id}/settings":                 s.configureCard,
		"PUT /open-apis/cardkit/v1/cards/{id}/elements/{element}/content": s.streamText,
	} {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handle) })
	}
	return s
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// serve calls handle with the lock held.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, handle func(*request) response) {
	body, err := io.ReadAll(io.LimitReader(r.Body, 2*maxFile))
	if err != nil {
		return
	}
	req := &request{Request: r, body: body}
	var resp response
	s.mu.Lock()
	dropped := s.dropped
	if s.Muted() {
		req.fault.NoResponse = true
	} else if resp = s.authorize(r); resp.code == 0 {
		resp = handle(req)
	}
	s.mu.Unlock()

	if req.fault.NoResponse || req.fault.Delay > 0 {
		var late <-chan time.Time
		if !req.fault.NoResponse {
			late = time.After(req.fault.Delay)
		}
		select {
		case <-late:
		case <-dropped:
		case <-r.Context().Done():
			return
		}
	}
	select {
	case <-dropped:
		panic(http.ErrAbortHandler)
	default:
		resp.write(w)
	}
}

func (s *Server) authorize(r *http.Request) response {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/callback/") || strings.HasPrefix(path, "/open-apis/auth/"):
	case token == "":
		return missingToken
	case !time.Now().Before(s.tokens[token]):
		return badToken
	case s.isQuotaSpent:
		return quotaSpent
	case s.options.NoCardKit && strings.HasPrefix(path, "/open-apis/cardkit/"):
		return noCardKit
	}
	return response{}
}

// intercept releases the lock and reports a call to the test. It returns the error that the test asks for, if
// any.
func (s *Server) intercept(r *request, call channeltest.Call) response {
	s.mu.Unlock()
	defer s.mu.Lock()
	r.fault = s.RecordCall(call)
	if r.fault.Refusal == nil {
		return response{}
	}
	resp := refusals[r.fault.Refusal.Reason]
	resp.retryAfter = r.fault.Refusal.RetryAfter
	return resp
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return prefix + strconv.Itoa(s.serial)
}

func (s *Server) issueToken(r *request) response {
	var credentials struct {
		ID     string `json:"app_id"`
		Secret string `json:"app_secret"`
	}
	switch {
	case !r.decode(&credentials) || credentials.ID != AppID:
		return response{status: http.StatusOK, code: 10003, msg: "invalid param"}
	case credentials.Secret != AppSecret:
		return response{status: http.StatusOK, code: 10014, msg: "app secret invalid"}
	}
	token := ""
	for old, end := range s.tokens {
		if time.Until(end) >= 30*time.Minute {
			token = old
		}
	}
	if token == "" {
		token = s.newID("t-")
		s.tokens[token] = time.Now().Add(tokenLifetime)
	}
	return response{topLevel: object{"tenant_access_token": token, "expire": int(time.Until(s.tokens[token]).Seconds())}}
}

func (s *Server) botInfo(*request) response {
	return response{topLevel: object{"bot": object{"app_name": "Errand", "open_id": BotID}}}
}

func (s *Server) userInfo(r *request) response {
	return response{data: object{"user": object{"open_id": r.PathValue("id"), "name": channeltest.NameOf(r.PathValue("id"))}}}
}

// SpendQuota sets whether the month's API calls are used up. Logging in and the long connection still work.
func (s *Server) SpendQuota(spent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isQuotaSpent = spent
}

// ExpireTokens makes every token invalid before its expiry time.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tokens)
}

// Group implements channeltest.Platform.
func (s *Server) Group() string { return "oc_team" }

// Drop implements channeltest.Platform.
func (s *Server) Drop() {
	s.mu.Lock()
	conns := s.conns
	close(s.dropped)
	s.conns, s.dropped = nil, make(chan struct{})
	s.mu.Unlock()
	for _, c := range conns {
		_ = c.socket.CloseNow()
	}
}

// An object is a JSON object that the fake writes.
type object = map[string]any

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
