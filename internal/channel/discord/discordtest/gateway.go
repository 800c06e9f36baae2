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

// A link is one connection to the gateway. Server.mu guards its fields.
type link struct {
	origin  string
	session *session
	heard   []time.Time // in the last minute
	silence *time.Timer
	waiting []output
	wake    chan struct{}
}

// An output is a frame to write. If code is set, it closes the connection instead.
type output struct {
	data   []byte
	code   websocket.StatusCode
	reason string
}

func (l *link) queue(o output) {
	l.waiting = append(l.waiting, o)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) say(op int, data any) {
	l.queue(output{data: encode(frame{Op: op, Data: encode(data)})})
}

func (l *link) close(code websocket.StatusCode, reason string) {
	l.queue(output{code: code, reason: reason})
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	dropped := s.begin(r).Dropped
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l := &link{origin: origin(r), wake: make(chan struct{}, 1)}
	l.silence = time.AfterFunc(heartbeatInterval*3/2, func() {
		if !s.Muted() {
			cancel()
		}
	})
	defer l.silence.Stop()
	if r.FormValue("v") != "10" || r.FormValue("encoding") != "json" {
		l.close(4012, "Invalid API version.")
	}
	l.say(10, map[string]int64{"heartbeat_interval": heartbeatInterval.Milliseconds()})
	go s.speak(ctx, conn, l)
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
			s.leave(l, websocket.CloseStatus(err))
			return
		}
		if !s.Muted() {
			s.hear(l, data)
		}
	}
}

// speak writes a connection's queued frames until the connection ends.
func (s *Server) speak(ctx context.Context, conn *websocket.Conn, l *link) {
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

func (s *Server) hear(l *link, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.heard = append(slices.DeleteFunc(l.heard, func(t time.Time) bool { return time.Since(t) >= time.Minute }), time.Now())
	var f frame
	var g greeting
	var seq int
	switch {
	case len(l.heard) > framesPerMinute:
		l.close(4008, "Rate limited.")
	case len(data) > maxClientFrame || json.Unmarshal(data, &f) != nil:
		l.close(4002, "Error while decoding payload.")
	case f.Op == 1 && json.Unmarshal(f.Data, &seq) == nil:
		l.silence.Reset(heartbeatInterval * 3 / 2)
		if l.session != nil {
			l.session.forget(seq)
		}
		l.say(11, nil)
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

// leave detaches a connection from its session. The session can be resumed, unless the bot closed the
// connection normally.
func (s *Server) leave(l *link, code websocket.StatusCode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.session == nil || l.session.link != l {
		return
	}
	l.session.link, l.session.left = nil, time.Now()
	if code == websocket.StatusNormalClosure || code == websocket.StatusGoingAway {
		delete(s.sessions, l.session.id)
	}
}
