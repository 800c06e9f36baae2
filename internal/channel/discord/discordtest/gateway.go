package discordtest

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
)

const (
	heartbeatInterval = 41250 * time.Millisecond
	maxClientFrame    = 4096
	framesPerMinute   = 120
)

// A connection is one connection to the gateway. Server.mu guards its fields.
type connection struct {
	origin         string
	session        *session
	frameTimes     []time.Time // in the last minute
	heartbeatTimer *time.Timer
	waiting        []output
	wake           chan struct{}
}

// An output is a frame to write. If code is set, it closes the connection instead.
type output struct {
	data   []byte
	code   websocket.StatusCode
	reason string
}

func (l *connection) queue(o output) {
	l.waiting = append(l.waiting, o)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *connection) send(op int, data any) {
	l.queue(output{data: encode(frame{Op: op, Data: encode(data)})})
}

func (l *connection) close(code websocket.StatusCode, reason string) {
	l.queue(output{code: code, reason: reason})
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	dropped := s.readRequest(r).Dropped
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l := &connection{origin: origin(r), wake: make(chan struct{}, 1)}
	l.heartbeatTimer = time.AfterFunc(heartbeatInterval*3/2, func() {
		if !s.Muted() {
			cancel()
		}
	})
	defer l.heartbeatTimer.Stop()
	if r.FormValue("v") != "10" || r.FormValue("encoding") != "json" {
		l.close(4012, "Invalid API version.")
	}
	l.send(10, map[string]int64{"heartbeat_interval": heartbeatInterval.Milliseconds()})
	go s.writeFrames(ctx, conn, l)
	go func() {
		select {
		case <-dropped:
			cancel()
		case <-ctx.Done():
		}
	}()

	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			s.detach(l, websocket.CloseStatus(err))
			return
		}
		if !s.Muted() {
			s.handleFrame(l, data)
		}
	}
}

// writeFrames writes a connection's queued frames until the connection ends.
func (s *Server) writeFrames(ctx context.Context, conn *websocket.Conn, l *connection) {
	for {
		var unmuted <-chan time.Time
		var outputs []output
		s.mu.Lock()
		if s.Muted() {
			unmuted = time.After(100 * time.Millisecond) // There is no signal for unmuting, so poll.
		} else {
			outputs, l.waiting = l.waiting, nil
		}
		s.mu.Unlock()
		for _, o := range outputs {
			if o.code != 0 {
				_ = conn.Close(o.code, o.reason)
				return
			}
			if conn.Write(ctx, websocket.MessageText, o.data) != nil {
				return
			}
		}
		select {
		case <-l.wake:
		case <-unmuted:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) handleFrame(l *connection, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.frameTimes = append(slices.DeleteFunc(l.frameTimes, func(t time.Time) bool { return time.Since(t) >= time.Minute }), time.Now())
	var f frame
	var g loginPayload
	var seq int
	switch {
	case len(l.frameTimes) > framesPerMinute:
		l.close(4008, "Rate limited.")
	case len(data) > maxClientFrame || json.Unmarshal(data, &f) != nil:
		l.close(4002, "Error while decoding payload.")
	case f.Op == 1 && json.Unmarshal(f.Data, &seq) == nil:
		l.heartbeatTimer.Reset(heartbeatInterval * 3 / 2)
		if l.session != nil {
			l.session.confirm(seq)
		}
		l.send(11, nil)
	case f.Op != 2 && f.Op != 6 || json.Unmarshal(f.Data, &g) != nil:
		l.close(4001, "Unknown opcode.")
	case l.session != nil:
		l.close(4005, "Already authenticated.")
	case g.Token != Token || s.startsLeft() < 0:
		l.close(4004, "Authentication failed.")
	case f.Op == 2:
		s.identify(l, g)
	default:
		s.resume(l, g)
	}
}

// detach detaches a connection from its session. The session can be resumed, unless the bot closed the
// connection normally.
func (s *Server) detach(l *connection, code websocket.StatusCode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.session == nil || l.session.conn != l {
		return
	}
	l.session.conn, l.session.disconnectedAt = nil, time.Now()
	if code == websocket.StatusNormalClosure || code == websocket.StatusGoingAway {
		delete(s.sessions, l.session.id)
	}
}
