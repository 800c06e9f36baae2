package slacktest

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// pingInterval is how often the server pings.
const pingInterval = 10 * time.Second

// warningPeriod is the time from the warning of a disconnect to the disconnect.
const warningPeriod = 10 * time.Second

// retryDelays are the delays before each redelivery of an unacknowledged event.
var retryDelays = []time.Duration{3 * time.Second, time.Minute, 5 * time.Minute}

// A delivery is a payload that is being sent to the bot.
type delivery struct {
	kind    string
	payload any
	attempt int
	acked   bool
}

// A socket holds the frames that wait to be written to one connection. Server.mu guards it.
type socket struct {
	unsent [][]byte
	wake   chan struct{}
}

func (sock *socket) send(frame []byte) {
	sock.unsent = append(sock.unsent, frame)
	select {
	case sock.wake <- struct{}{}:
	default:
	}
}

func encode(value object) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// deliver makes one delivery attempt on the newest connection. If there is no connection, the attempt is lost.
func (s *Server) deliver(d *delivery) {
	if n := len(s.sockets); n > 0 && !s.Muted() {
		id := s.newID("envelope-")
		s.unacked[id] = d
		s.sockets[n-1].send(encode(object{"type": d.kind, "envelope_id": id, "retry_attempt": d.attempt, "payload": d.payload}))
	}
	if d.kind != "events_api" || d.attempt == len(retryDelays) {
		return
	}
	time.AfterFunc(retryDelays[d.attempt], func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		d.attempt++
		if !d.acked {
			s.deliver(d)
		}
	})
}

// Unacknowledged counts the envelopes that were sent and have not been acknowledged.
func (s *Server) Unacknowledged() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.unacked)
}

// Inject writes a raw frame to every connection.
func (s *Server) Inject(frame string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sock := range s.sockets {
		sock.send([]byte(frame))
	}
}

// Disconnect asks the bot to close its connections, with a reason such as refresh_requested. Nothing more is
// sent on them. After the reason warning, they carry events for warningPeriod more.
func (s *Server) Disconnect(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect(slices.Clone(s.sockets), reason)
}

func (s *Server) disconnect(sockets []*socket, reason string) {
	for _, sock := range sockets {
		sock.send(encode(object{"type": "disconnect", "reason": reason}))
	}
	if reason != "warning" {
		s.sockets = slices.DeleteFunc(s.sockets, func(sock *socket) bool { return slices.Contains(sockets, sock) })
		return
	}
	time.AfterFunc(warningPeriod, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.disconnect(sockets, "refresh_requested")
	})
}

func (s *Server) openConnection(e request) response {
	ticket := s.newID("ticket-")
	s.tickets[ticket] = true
	return success(object{"url": "ws" + strings.TrimPrefix(e.origin, "http") + "/link/?ticket=" + ticket})
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request, e request) {
	ticket := r.URL.Query().Get("ticket")
	s.mu.Lock()
	valid := s.tickets[ticket]
	delete(s.tickets, ticket)
	s.mu.Unlock()
	if !valid {
		http.Error(w, "the ticket is not valid", http.StatusUnauthorized)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return !s.Muted() }})
	if err != nil {
		return
	}

	sock := &socket{wake: make(chan struct{}, 1)}
	s.mu.Lock()
	s.sockets = append(s.sockets, sock)
	sock.send(encode(object{"type": "hello", "num_connections": len(s.sockets)}))
	s.mu.Unlock()
	s.Connected()

	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	for _, task := range []func(){
		func() { s.readAcks(ctx, conn) },
		func() { s.writeFrames(ctx, conn, sock) },
	} {
		tasks.Go(func() { defer cancel(); task() })
	}
	select {
	case <-ctx.Done():
	case <-e.Dropped:
	}
	s.mu.Lock()
	s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == sock })
	s.mu.Unlock()
	cancel()
	_ = conn.CloseNow()
	tasks.Wait()
}

func (s *Server) readAcks(ctx context.Context, conn *websocket.Conn) {
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		_, data, err := conn.Read(ctx)
		if err != nil || json.Unmarshal(data, &ack) != nil {
			return
		}
		s.mu.Lock()
		if d := s.unacked[ack.ID]; d != nil && !s.Muted() {
			d.acked = true
			delete(s.unacked, ack.ID)
		}
		s.mu.Unlock()
	}
}

func (s *Server) writeFrames(ctx context.Context, conn *websocket.Conn, sock *socket) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-sock.wake:
		case <-time.After(pingInterval):
			if !s.Muted() && conn.Ping(ctx) != nil {
				return
			}
		}
		s.mu.Lock()
		frames := sock.unsent
		sock.unsent = nil
		s.mu.Unlock()
		for _, frame := range frames {
			if conn.Write(ctx, websocket.MessageText, frame) != nil {
				return
			}
		}
	}
}
