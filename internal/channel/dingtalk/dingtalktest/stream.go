package dingtalktest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/channel/channeltest"

	"github.com/coder/websocket"
)

const (
	topicMessage = "/v1.0/im/bot/messages/get"
	topicClick   = "/v1.0/card/instances/callback"

	ticketLifetime = 90 * time.Second
	// closeDelay is the time between a request to reconnect and the end of the connection.
	closeDelay = 10 * time.Second
	// maxUnsent is how many pushes may wait for one connection.
	maxUnsent = 1 << 14
)

type subscription struct{ Type, Topic string }

type ticket struct {
	expires       time.Time
	subscriptions []subscription
}

type conn struct {
	socket        *websocket.Conn
	subscriptions []subscription
	unsent        chan string
}

func (s *Server) issueTicket(r *request) response {
	var params struct {
		ClientID, ClientSecret, UA, LocalIP string
		Subscriptions                       []subscription
	}
	switch {
	case !r.decode(&params) || len(params.Subscriptions) == 0:
		return badParameter
	case params.ClientID != ClientID || params.ClientSecret != ClientSecret:
		return failure(http.StatusUnauthorized, "authFailed", "Authentication failed.")
	}
	id := s.newID("ticket-")
	s.tickets[id] = ticket{time.Now().Add(ticketLifetime), params.Subscriptions}
	return success(object{"endpoint": strings.Replace(s.origin, "http", "ws", 1) + "/connect", "ticket": id})
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if s.Muted() {
		s.connOf(r).Block(nil)
	}
	id, c := r.URL.Query().Get("ticket"), &conn{unsent: make(chan string, maxUnsent)}
	s.mu.Lock()
	t := s.tickets[id]
	delete(s.tickets, id)
	if !time.Now().Before(t.expires) {
		s.mu.Unlock()
		http.Error(w, "the ticket is invalid", http.StatusUnauthorized)
		return
	}
	// The connection is listed before the bot learns of it, so that no push falls between.
	dropped := s.dropped
	c.subscriptions, s.conns = t.subscriptions, append(s.conns, c)
	s.mu.Unlock()
	defer s.locked(func() { s.conns = slices.DeleteFunc(s.conns, func(other *conn) bool { return other == c }) })

	var err error
	answersPings := func(context.Context, []byte) bool { return !s.Muted() }
	if c.socket, err = websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: answersPings}); err != nil {
		return
	}
	defer func() { _ = c.socket.CloseNow() }()
	s.Connected()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		s.readAcknowledgements(c)
	}()
	for {
		select {
		case frame := <-c.unsent:
			if frame == "" || c.socket.Write(r.Context(), websocket.MessageText, []byte(frame)) != nil {
				return
			}
		case <-closed:
			return
		case <-dropped:
			return
		}
	}
}

// readAcknowledgements reads until the connection ends, or until the bot sends anything else.
func (s *Server) readAcknowledgements(c *conn) {
	for {
		kind, data, err := c.socket.Read(context.Background())
		var ack struct {
			Code          int
			Message, Data string
			Headers       map[string]string
		}
		var result struct {
			Response object
			Opaque   string
		}
		if err != nil || kind != websocket.MessageText || !channeltest.DecodeStrict(string(data), &ack) || ack.Code != http.StatusOK ||
			ack.Headers["contentType"] != "application/json" || !channeltest.DecodeStrict(ack.Data, &result) {
			return
		}
		if id := ack.Headers["messageId"]; !strings.HasPrefix(id, "SYSTEM") || result.Opaque == opaque {
			s.locked(func() { delete(s.unacknowledged, id) })
		}
	}
}

// push sends a frame over the newest connection. Without one the frame is lost. The caller holds the lock.
func (s *Server) push(kind, topic, data string) {
	if len(s.conns) == 0 {
		return
	}
	c, id := s.conns[len(s.conns)-1], s.newID(kind)
	if kind == "SYSTEM" || slices.Contains(c.subscriptions, subscription{kind, topic}) {
		headers := object{"topic": topic, "messageId": id, "contentType": "application/json", "time": "1700000000000"}
		c.unsent <- encode(object{"specVersion": "1.0", "type": kind, "headers": headers, "data": data})
		if topic != "disconnect" {
			s.unacknowledged[id] = true
		}
	}
}

const opaque = "123-dsfs"

// Ping sends the ping that a client must echo.
func (s *Server) Ping() {
	s.locked(func() { s.push("SYSTEM", "ping", encode(object{"opaque": opaque})) })
}

// Renew asks the bot for a new connection. The old one gets no more pushes, and is closed later.
func (s *Server) Renew() {
	s.locked(func() {
		s.push("SYSTEM", "disconnect", encode(object{"reason": "connection is expired"}))
		for _, c := range s.conns {
			time.AfterFunc(closeDelay, func() { c.unsent <- "" })
		}
		s.conns = nil
	})
}

// Inject sends the robot a message whose data is this JSON.
func (s *Server) Inject(data string) { s.locked(func() { s.push("CALLBACK", topicMessage, data) }) }

// Unacknowledged returns how many pushes the bot has not answered correctly.
func (s *Server) Unacknowledged() (n int) {
	s.locked(func() { n = len(s.unacknowledged) })
	return n
}

// Drop implements channeltest.Platform.
func (s *Server) Drop() {
	s.locked(func() {
		close(s.dropped)
		s.conns, s.dropped = nil, make(chan struct{})
	})
}
