// Package discordtest is a fake of Discord's API, gateway and file store.
//
// Ids below one billion are people, who all share a server with the bot. Any other chat id is a channel on
// that server, and a Post's Thread is the id of a thread in that channel.
package discordtest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// Token is the token that a Server accepts. Bot is the id of its bot user, and BotRole is the role that Discord
// manages for it. TeamRole is a role that the bot shares with people.
const (
	Token    = "OTAwMDAwMDAwMDAwMDAwMDAx.G7fake.discord_5d1e9b7c3a20"
	Bot      = "900000000000000001"
	BotRole  = "80000000000000004"
	TeamRole = "80000000000000005"
)

const (
	guildID    = "80000000000000001"
	categoryID = "80000000000000002"
	groupID    = "80000000000000003"
	maxRequest = 25 << 20
)

// Rates are Discord's limits on new messages, for Limit.
var Rates = []channel.Rate{
	{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat},
	{Count: 50, Per: time.Second, Scope: channel.PerAccount},
}

// Keys returns inline YAML that configures a channel to use the Server at hostPort.
func Keys(hostPort string) string {
	return `kind: discord, token: "` + Token + `", url: "http://` + hostPort + `"`
}

// A Server is a channeltest.Platform. Each new or resumed session counts as a connection.
type Server struct {
	*channeltest.Recorder
	routes *http.ServeMux

	mu       sync.Mutex
	options  Options
	lastID   uint64
	channels map[string]*chatChannel // by id
	directs  map[string]*chatChannel // by person
	messages map[string]*message
	nonces   map[string]*message
	files    map[string]*file
	clicks   map[string]*interaction
	sessions map[string]*session
	starts   []time.Time
	commands []Command
	creates  []time.Time   // of commands
	dropped  chan struct{} // closed and replaced by Drop
}

// Options are restrictions that a test can turn on.
type Options struct {
	// NoContentIntent denies the application the message content intent.
	NoContentIntent bool
	// NoHistory denies the bot the permission to read history on the server. Replies need that permission
	// too.
	NoHistory bool
	// HasInteractionsURL gives the application an interactions endpoint, so clicks do not reach the gateway.
	HasInteractionsURL bool
	// OtherStarts is how many sessions other programs have started today.
	OtherStarts int
}

// New returns a Server with one group, and no messages.
func New() *Server {
	s := &Server{
		Recorder: channeltest.NewRecorder(), routes: http.NewServeMux(), lastID: 100_000_000_000_000_000,
		channels: map[string]*chatChannel{}, directs: map[string]*chatChannel{}, messages: map[string]*message{}, nonces: map[string]*message{},
		files: map[string]*file{}, clicks: map[string]*interaction{}, sessions: map[string]*session{}, dropped: make(chan struct{}),
	}
	s.findOrAddChannel(groupID, "")
	for pattern, handle := range map[string]func(request) response{
		"GET /api/v10/gateway/bot":                                   s.getGateway,
		"GET /api/v10/users/@me":                                     func(request) response { return succeed(botUser) },
		"GET /api/v10/oauth2/applications/@me":                       s.getApplication,
		"POST /api/v10/users/@me/channels":                           s.openDirect,
		"GET /api/v10/guilds/{guild}/roles":                          getRoles,
		"GET /api/v10/channels/{room}":                               s.withChannel(s.getChannel),
		"GET /api/v10/channels/{room}/messages":                      s.withChannel(s.getHistory),
		"GET /api/v10/channels/{room}/messages/{message}":            s.withChannel(s.getMessage),
		"POST /api/v10/channels/{room}/messages":                     s.withChannel(s.writeMessage),
		"PATCH /api/v10/channels/{room}/messages/{message}":          s.withChannel(s.writeMessage),
		"DELETE /api/v10/channels/{room}/messages/{message}":         s.withChannel(s.writeMessage),
		"POST /api/v10/interactions/{id}/{token}/callback":           s.answerClick,
		"PUT /api/v10/applications/{application}/commands":           s.withApplication(s.overwriteCommands),
		"GET /api/v10/applications/{application}/commands":           s.withApplication(s.listCommands),
		"GET /api/v10/applications/{application}/commands/{command}": s.withApplication(s.getCommand),
		"/": func(request) response { return fail(http.StatusNotFound, 0, "404: Not Found") },
	} {
		s.routes.Handle(pattern, s.endpoint(handle))
	}
	s.routes.HandleFunc("GET /gateway", s.serveGateway)
	s.routes.HandleFunc("GET /gateway/resume", s.serveGateway)
	s.routes.HandleFunc("GET /attachments/{id}/{name}", s.serveFile)
	return s
}

// Group implements channeltest.Platform.
func (s *Server) Group() string { return groupID }

// SetOptions replaces the Server's Options.
func (s *Server) SetOptions(rules Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options = rules
}

// Drop implements channeltest.Platform. Sessions can be resumed afterwards.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.dropped)
	s.dropped = make(chan struct{})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.Muted() {
		s.readRequest(r).Block(nil)
	}
	s.routes.ServeHTTP(w, r)
}

// A request is an HTTP request whose body has been read.
type request struct {
	*http.Request
	channeltest.Conn
	body []byte
}

func (s *Server) readRequest(r *http.Request) request {
	s.mu.Lock()
	e := request{Request: r, Conn: channeltest.Conn{Gone: r.Context().Done(), Dropped: s.dropped}}
	s.mu.Unlock()
	e.body, _ = io.ReadAll(io.LimitReader(r.Body, maxRequest+1))
	r.Body = io.NopCloser(bytes.NewReader(e.body))
	return e
}

func (e request) decode(params any) bool {
	return e.Header.Get("Content-Type") == "application/json" && json.Unmarshal(e.body, params) == nil
}

// origin returns the scheme and host that the client used to reach the Server.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func (s *Server) endpoint(handle func(request) response) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var a response
		switch e := s.readRequest(r); {
		case !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
			a = fail(http.StatusForbidden, 40333, "internal network error")
		case !s.accepts(strings.CutPrefix(r.Header.Get("Authorization"), "Bot ")):
			a = fail(http.StatusUnauthorized, 0, "401: Unauthorized")
		case len(e.body) > maxRequest:
			a = tooLarge
		default:
			a = handle(e)
		}
		a.write(w)
	}
}

// accepts reports whether a token is valid. Discord resets the token of a bot that starts too many sessions.
func (s *Server) accepts(token string, present bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return present && token == Token && s.startsLeft() >= 0
}

// newID returns a new snowflake. It encodes the current time, unless a fake clock is set before 2015.
func (s *Server) newID() string {
	s.lastID = max(s.lastID+1, uint64(max(0, time.Now().UnixMilli()-1420070400000))<<22)
	return strconv.FormatUint(s.lastID, 10)
}

func (s *Server) getApplication(request) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	var application struct {
		ID       string `json:"id"`
		Flags    int    `json:"flags"`
		Endpoint string `json:"interactions_endpoint_url,omitempty"`
	}
	application.ID = applicationID
	if !s.options.NoContentIntent {
		application.Flags = 1 << 19
	}
	if s.options.HasInteractionsURL {
		application.Endpoint = "https://elsewhere.test/clicks"
	}
	return succeed(application)
}
