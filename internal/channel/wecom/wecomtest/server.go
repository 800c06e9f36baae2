package wecomtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"errand/internal/channel/channeltest"
)

// Options choose between behaviours of WeCom on which reports disagree.
type Options struct {
	// RejectOldRequests answers 846605 to a reply if its message arrived on an earlier connection.
	RejectOldRequests bool
	// SilentExpiry accepts and ignores frames for an expired stream, instead of answering 846608.
	SilentExpiry bool
	// QueueWhileOffline keeps posts that are made while no bot is subscribed. Otherwise they are lost.
	QueueWhileOffline bool
}

// A Server is the fake for the long connection. It is a channeltest.Platform. The text that it records is the
// Markdown that was sent.
type Server struct {
	baseServer
	options Options

	mu          sync.Mutex
	conns       map[*conn]bool
	subscriber  *conn
	backlog     []channeltest.Post
	isGroup     map[string]bool         // for each chat that has written
	callbacks   map[string]*callback    // by req_id
	tasks       map[string]bool         // the task_ids of the cards shown
	clicks      map[string]pendingClick // by req_id, until answered
	uploads     map[string]*upload      // by upload_id and by media_id
	uploadTimes []time.Time
}

// New returns a Server with no chats.
func New(options Options) *Server {
	return &Server{
		baseServer: baseServer{Recorder: channeltest.NewRecorder()}, options: options,
		conns: map[*conn]bool{}, isGroup: map[string]bool{}, callbacks: map[string]*callback{},
		tasks: map[string]bool{}, clicks: map[string]pendingClick{}, uploads: map[string]*upload{},
	}
}

type conn struct {
	socket   *websocket.Conn
	origin   string   // the HTTP URL at which the bot reaches this Server
	inFlight sync.Map // of req_ids
}

func (c *conn) write(frame any) {
	data, _ := json.Marshal(frame)
	_ = c.socket.Write(context.Background(), websocket.MessageText, data)
}

// ServeHTTP serves one WebSocket connection, or a file that a user posted.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, mediaPath) {
		s.serveMedia(w, r)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	socket.SetReadLimit(1 << 20)
	c := &conn{socket: socket, origin: "http://" + r.Host}
	if r.TLS != nil {
		c.origin = "https://" + r.Host
	}
	s.mu.Lock()
	s.conns[c] = true
	s.mu.Unlock()
	defer s.close(c)

	for {
		kind, data, err := socket.Read(context.Background())
		var req request
		if err != nil || kind != websocket.MessageText || json.Unmarshal(data, &req) != nil || req.Headers.ReqID == "" {
			return
		}
		if s.Muted() {
			continue
		}
		if _, busy := c.inFlight.LoadOrStore(req.Headers.ReqID, true); busy {
			c.write(req.receipt(streamConflict))
			continue
		}
		go s.handleRequest(r.Context(), c, req)
	}
}

func (s *Server) close(c *conn) {
	s.mu.Lock()
	delete(s.conns, c)
	if s.subscriber == c {
		s.subscriber = nil
	}
	s.mu.Unlock()
	_ = c.socket.CloseNow()
}

// Drop implements channeltest.Platform.
func (s *Server) Drop() {
	s.mu.Lock()
	conns := s.conns
	s.conns, s.subscriber = map[*conn]bool{}, nil
	s.mu.Unlock()
	for c := range conns {
		_ = c.socket.CloseNow()
	}
}

// Unsubscribe drops the subscription but keeps the connection open. Later requests get 846609.
func (s *Server) Unsubscribe() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscriber = nil
}

// Inject writes a raw frame to the subscriber.
func (s *Server) Inject(frame string) {
	s.mu.Lock()
	c := s.subscriber
	s.mu.Unlock()
	if c != nil {
		_ = c.socket.Write(context.Background(), websocket.MessageText, []byte(frame))
	}
}

// Say implements channeltest.Platform.
func (s *Server) Say(user, text string) channeltest.Post {
	return s.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. In a group the text gets a leading mention of the bot.
func (s *Server) Post(p channeltest.Post) channeltest.Post {
	p = s.withDefaults(p)
	s.Repeat(p)
	return p
}

// Repeat implements channeltest.Platform.
func (s *Server) Repeat(p channeltest.Post) {
	if p.Ambient {
		return
	}
	reqID := s.newID("callback")
	s.mu.Lock()
	c := s.subscriber
	if s.Muted() {
		c = nil
	}
	s.isGroup[p.Chat] = p.Chat != p.User
	s.callbacks[reqID] = &callback{chat: p.Chat, conn: c, at: time.Now(), streams: map[string]*stream{}}
	if c == nil && s.options.QueueWhileOffline {
		s.backlog = append(s.backlog, p)
	}
	s.mu.Unlock()
	if c != nil {
		c.write(serverFrame{"aibot_msg_callback", headers{reqID}, s.callbackBody(p, c.origin, nil)})
	}
}

// subscribe makes c the bot's active connection, and evicts the previous one.
func (s *Server) subscribe(c *conn, req request) {
	c.inFlight.Delete(req.Headers.ReqID)
	if req.Body.BotID != BotID || req.Body.Secret != Secret {
		c.write(req.receipt(badCredentials))
		return
	}
	s.mu.Lock()
	evicted, backlog := s.subscriber, s.backlog
	s.subscriber, s.backlog = c, nil
	s.mu.Unlock()
	if evicted != nil && evicted != c {
		evicted.write(evictionFrame(s.newID("event")))
		s.close(evicted)
	}
	c.write(req.receipt(success))
	for _, p := range backlog {
		s.Repeat(p)
	}
	s.Connected()
}

// Keys returns inline YAML that configures a channel to use the Server at hostPort.
func Keys(hostPort string) string {
	return fmt.Sprintf("kind: wecom, bot_id: %s, secret: %s, url: %q", BotID, Secret, "ws://"+hostPort)
}
