// Package dingtalktest is a fake of DingTalk's open platform with one app, whose robot is in Stream mode. Where
// DingTalk's behaviour is undocumented, the fake assumes the worst case.
package dingtalktest

import (
	"bytes"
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

// The credentials that a Server accepts.
const (
	ClientID     = "dingx7errand0app9k2m"
	ClientSecret = "dingtalk-Vb3Nq8Zt1Lw6Rc4Hy9Ks"
)

const tokenLifetime = 2 * time.Hour

// Rates are DingTalk's reported limits on new messages, for Limit.
var Rates = []channel.Rate{{Count: 20, Per: time.Minute, Scope: channel.PerGroup}, {Count: 20, Per: time.Second, Scope: channel.PerAccount}}

// Keys returns inline YAML that configures a channel to use the Server at hostPort.
func Keys(hostPort string) string {
	return fmt.Sprintf(`kind: dingtalk, client_id: %q, client_secret: %q, url: "http://%s"`, ClientID, ClientSecret, hostPort)
}

// A Server is a channeltest.Platform. A user whose id starts with "$:" is from another organisation. The text that
// it records is the Markdown that was sent, without the marks for line breaks.
type Server struct {
	*channeltest.Recorder
	routes *http.ServeMux

	mu                  sync.Mutex
	serial, billedCalls int
	isQuotaSpent        bool
	noCards             bool
	dropped             chan struct{}        // closed and replaced by Drop
	tokens              map[string]time.Time // the expiry time of each token
	tickets             map[string]ticket
	conns               []*conn
	origin              string // the scheme and host that the bot last used
	unacknowledged      map[string]bool
	isGroup             map[string]bool // by chat, for each chat that the robot is in
	sessions            map[string]session
	cards               map[string]*card
	files               map[string]*channeltest.File // by download code or media id
}

// New returns a Server with one group and no messages.
func New() *Server {
	s := &Server{
		Recorder: channeltest.NewRecorder(), routes: http.NewServeMux(), dropped: make(chan struct{}),
		tokens: map[string]time.Time{}, tickets: map[string]ticket{}, unacknowledged: map[string]bool{},
		sessions: map[string]session{}, cards: map[string]*card{}, files: map[string]*channeltest.File{},
	}
	s.isGroup = map[string]bool{s.Group(): true}
	s.routes.HandleFunc("GET /connect", s.serveSocket)
	s.routes.HandleFunc("GET /files/{code}", s.serveFile)
	for pattern, handle := range map[string]func(*request) response{
		"POST /v1.0/oauth2/accessToken":              s.issueToken,
		"POST /v1.0/gateway/connections/open":        s.issueTicket,
		"POST /robot/sendBySession":                  s.sendBySession,
		"POST /media/upload":                         s.upload,
		"POST /v1.0/robot/oToMessages/batchSend":     s.billed(s.sendAsRobot),
		"POST /v1.0/robot/groupMessages/send":        s.billed(s.sendAsRobot),
		"POST /v1.0/robot/messageFiles/download":     s.billed(s.linkToFile),
		"POST /v1.0/card/instances/createAndDeliver": s.billed(s.createCard),
		"PUT /v1.0/card/streaming":                   s.billed(s.streamCard),
		"PUT /v1.0/card/instances":                   s.billed(s.updateCard),
	} {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handle) })
	}
	return s
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Group implements channeltest.Platform. Like a real id, it is base64.
func (*Server) Group() string { return "cidT3am/0ps+Q2hhdEdyb3Vw==" }

type request struct {
	*http.Request
	body  []byte
	fault channeltest.Fault
}

func (r *request) decode(params any) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") && channeltest.DecodeStrict(string(r.body), params)
}

// An object is a JSON object that the fake writes.
type object = map[string]any

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

type response struct {
	status int
	body   object
}

func success(body object) response { return response{http.StatusOK, body} }

func failure(status int, code, message string) response {
	return response{status, object{"code": code, "message": message, "requestid": "7A1E"}}
}

// oldFailure returns an error of the older API.
func oldFailure(code int, message string) response {
	return success(object{"errcode": code, "errmsg": message})
}

var (
	badParameter = failure(http.StatusBadRequest, "invalidParameter", "A parameter is invalid.")
	noSuchChat   = failure(http.StatusBadRequest, "resource.not.found", "The robot is not in this conversation.")
	tooFast      = failure(http.StatusForbidden, "Forbidden.AccessDenied.QpsLimitForAppkeyAndApi", "Too many requests.")
)

// serve calls handle with the lock held.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, handle func(*request) response) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	conn, req := s.connOf(r), &request{Request: r, body: body}
	if s.Muted() {
		conn.Block(nil)
	}
	s.mu.Lock()
	if s.origin = "http://" + r.Host; r.TLS != nil {
		s.origin = "https://" + r.Host
	}
	resp := handle(req)
	s.mu.Unlock()
	if req.fault.NoResponse {
		conn.Block(nil)
	} else if req.fault.Delay > 0 {
		conn.Block(time.After(req.fault.Delay))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(resp.status)
	_, _ = io.WriteString(w, encode(resp.body))
}

func (s *Server) connOf(r *http.Request) channeltest.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return channeltest.Conn{Gone: r.Context().Done(), Dropped: s.dropped}
}

// billed wraps a route that needs a token, and counts towards the monthly quota.
func (s *Server) billed(handle func(*request) response) func(*request) response {
	return func(r *request) response {
		switch {
		case !time.Now().Before(s.tokens[r.Header.Get("X-Acs-Dingtalk-Access-Token")]):
			return failure(http.StatusBadRequest, "InvalidAuthentication", "The access token is invalid.")
		case s.isQuotaSpent:
			return failure(http.StatusForbidden, "Forbidden.AccessDenied.ApiCountLimitForOrg", "The monthly limit is reached.")
		case s.noCards && strings.HasPrefix(r.URL.Path, "/v1.0/card/"):
			return failure(http.StatusForbidden, "Forbidden.AccessDenied.AccessTokenPermissionDenied", "The app lacks [Card.Instance.Write].")
		}
		s.billedCalls++
		return handle(r)
	}
}

func (s *Server) issueToken(r *request) response {
	var credentials struct{ AppKey, AppSecret string }
	if !r.decode(&credentials) || credentials.AppKey != ClientID || credentials.AppSecret != ClientSecret {
		return failure(http.StatusBadRequest, "invalidClientIdOrSecret", "The client id or secret is invalid.")
	}
	token := s.newID("token")
	s.tokens[token] = time.Now().Add(tokenLifetime)
	return success(object{"accessToken": token, "expireIn": tokenLifetime.Seconds()})
}

func (s *Server) newID(prefix string) string {
	s.serial++
	return prefix + strconv.Itoa(s.serial)
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// SpendQuota sets whether the month's API calls are used up. Stream mode and session webhooks still work.
func (s *Server) SpendQuota(spent bool) { s.locked(func() { s.isQuotaSpent = spent }) }

// DenyCards takes the permission for cards from the app.
func (s *Server) DenyCards() { s.locked(func() { s.noCards = true }) }

// ExpireTokens makes every token invalid before its expiry time.
func (s *Server) ExpireTokens() { s.locked(func() { clear(s.tokens) }) }

// BilledCalls returns how many calls have counted towards the quota.
func (s *Server) BilledCalls() (n int) {
	s.locked(func() { n = s.billedCalls })
	return n
}
