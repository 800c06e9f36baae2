package feishutest

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"errand/internal/channel/channeltest"

	"github.com/coder/websocket"
)

const (
	serviceID   = 33554678
	maxConns    = 50
	ackDeadline = 3 * time.Second
	// fragmentSize is much smaller than Feishu's, so that tests often need reassembly.
	fragmentSize = 1024
)

// retryDelays are the delays before each redelivery of an unacknowledged event.
var retryDelays = []time.Duration{15 * time.Second, 5 * time.Minute, time.Hour, 6 * time.Hour}

var clientConfig = object{"PingInterval": 120, "ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}

type conn struct {
	socket *websocket.Conn
	unsent chan []byte
	// unacked holds the unacknowledged delivery attempts, by message_id.
	unacked map[string]attempt
}

// An event is pending until it is acknowledged in time, or has no retries left.
type event struct {
	payload []byte
	retries []time.Duration
	due     time.Time
	timer   *time.Timer
}

type attempt struct {
	*event
	last frame
	at   time.Time
}

// send queues a frame, and drops it if the bot reads too slowly.
func (c *conn) send(data []byte) {
	select {
	case c.unsent <- data:
	default:
	}
}

func (s *Server) issueEndpoint(r *request) response {
	var credentials struct{ AppID, AppSecret string }
	switch {
	case !r.decode(&credentials) || credentials.AppID != AppID || credentials.AppSecret != AppSecret:
		return response{status: http.StatusOK, code: 514, msg: "auth failed"}
	case len(s.conns) >= maxConns:
		return response{status: http.StatusOK, code: 1000040350, msg: "the number of connections exceeded the limit"}
	}
	scheme, ticket := "ws://", s.newID("ticket-")
	if r.TLS != nil {
		scheme = "wss://"
	}
	s.tickets[ticket] = true
	url := scheme + r.Host + "/ws/v2?device_id=7&service_id=" + strconv.Itoa(serviceID) + "&ticket=" + ticket
	return response{data: object{"URL": url, "ClientConfig": clientConfig}}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	ticket := r.URL.Query().Get("ticket")
	valid := s.tickets[ticket]
	delete(s.tickets, ticket)
	s.mu.Unlock()
	if !valid {
		w.Header().Set("Handshake-Status", "514")
		w.Header().Set("Handshake-Msg", "auth failed")
		w.WriteHeader(http.StatusForbidden)
		return
	}
	// Register the connection under the lock, so that it gets events as soon as the bot can know that it is
	// open.
	c := &conn{unsent: make(chan []byte, 1<<13), unacked: map[string]attempt{}}
	var err error
	s.mu.Lock()
	if c.socket, err = websocket.Accept(w, r, nil); err == nil {
		s.conns = append(s.conns, c)
		s.retry(s.options.RetryOnConnect)
	}
	s.mu.Unlock()
	if err == nil {
		s.Connected()
		s.serveConn(c)
	}
}

func (s *Server) serveConn(c *conn) {
	go func() {
		for data := range c.unsent {
			_ = c.socket.Write(context.Background(), websocket.MessageBinary, data)
		}
	}()
	for {
		kind, data, err := c.socket.Read(context.Background())
		f, wellFormed := unmarshal(data)
		if err != nil || kind != websocket.MessageBinary || !wellFormed || !s.Muted() && !s.handleFrame(c, f) {
			break
		}
	}
	s.mu.Lock()
	s.conns = slices.DeleteFunc(s.conns, func(other *conn) bool { return other == c })
	close(c.unsent)
	s.mu.Unlock()
	_ = c.socket.CloseNow()
}

// handleFrame handles a frame from the bot, and reports whether it is a valid ping or acknowledgement.
func (s *Server) handleFrame(c *conn, f frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.service != serviceID {
		return false
	}
	if f.method == 0 {
		c.send(frame{service: serviceID, headers: map[string]string{"type": "pong"}, payload: []byte(encode(clientConfig))}.marshal())
		return f.headers["type"] == "ping"
	}
	var ack struct {
		Code int
		Data []byte
	}
	a, awaited := c.unacked[f.headers["message_id"]]
	delete(c.unacked, f.headers["message_id"])
	if !awaited || f.seqID != a.last.seqID || f.logID != a.last.logID || f.headers["biz_rt"] == "" || !channeltest.DecodeStrict(string(f.payload), &ack) {
		return false
	}
	if ack.Code == http.StatusOK && time.Since(a.at) <= ackDeadline {
		s.removePending(a.event)
	}
	return true
}

func (s *Server) publish(payload string, retries []time.Duration) {
	e := &event{payload: []byte(payload), retries: retries}
	s.pending = append(s.pending, e)
	s.deliver(e)
}

// deliver sends an event to one of the connections. It sends the fragments in reverse order.
func (s *Server) deliver(e *event) {
	id := s.newID("push-")
	if len(s.conns) > 0 && !s.Muted() {
		c := s.conns[s.serial%len(s.conns)]
		pieces := slices.Collect(slices.Chunk(e.payload, fragmentSize))
		for seq, piece := range slices.Backward(pieces) {
			s.serial++
			f := frame{uint64(s.serial), 1<<63 | uint64(s.serial), serviceID, 1, map[string]string{
				"type": "event", "message_id": id, "trace_id": id, "sum": strconv.Itoa(len(pieces)), "seq": strconv.Itoa(seq),
			}, piece}
			c.unacked[id] = attempt{e, f, time.Now()}
			c.send(f.marshal())
		}
	}
	if e.timer != nil {
		e.timer.Stop()
	}
	if len(e.retries) == 0 {
		s.removePending(e)
		return
	}
	e.due = time.Now().Add(e.retries[0])
	e.timer = time.AfterFunc(e.retries[0], func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.retry(false)
	})
	e.retries = e.retries[1:]
}

// retry redelivers the events that are due, or all events, oldest first.
func (s *Server) retry(all bool) {
	for _, e := range slices.Clone(s.pending) {
		if all {
			e.retries = retryDelays
		}
		if all || !time.Now().Before(e.due) {
			s.deliver(e)
		}
	}
}

func (s *Server) removePending(e *event) {
	if e.timer != nil {
		e.timer.Stop()
	}
	s.pending = slices.DeleteFunc(s.pending, func(other *event) bool { return other == e })
}

// Unacknowledged returns how many events will be redelivered.
func (s *Server) Unacknowledged() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending)
}

// Publish delivers any payload as an event.
func (s *Server) Publish(payload string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publish(payload, retryDelays)
}

// Inject writes raw bytes to each connection.
func (s *Server) Inject(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		c.send(data)
	}
}
