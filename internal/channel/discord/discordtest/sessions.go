package discordtest

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// The intents that the fake supports.
const (
	guildMessages  = 1 << 9
	directMessages = 1 << 12
	messageContent = 1 << 15
	// membersAndPresences are also privileged intents. The fake never grants them.
	membersAndPresences = 1<<1 | 1<<8
)

const (
	// ResumeWindow is how long a session without a connection can be resumed.
	ResumeWindow = 3 * time.Minute

	startsPerDay     = 1000
	minStartInterval = 5 * time.Second
)

// A session numbers its events, and keeps each event until a heartbeat confirms it.
type session struct {
	id, origin     string
	intents        int
	confirmed      int // the number of confirmed events that were removed
	events         [][]byte
	conn           *connection // nil while disconnected
	disconnectedAt time.Time
}

func (s *session) seq() int { return s.confirmed + len(s.events) }

func (s *session) expired() bool { return s.conn == nil && time.Since(s.disconnectedAt) > ResumeWindow }

func (s *session) push(event string, data any) {
	seq := s.seq() + 1
	f := encode(frame{Seq: &seq, Type: &event, Data: encode(data)})
	s.events = append(s.events, f)
	if s.conn != nil {
		s.conn.queue(output{data: f})
	}
}

func (s *session) confirm(seq int) {
	if n := min(seq, s.seq()) - s.confirmed; n > 0 {
		s.confirmed, s.events = s.confirmed+n, s.events[n:]
	}
}

// dispatch sends an event to each session that has the intent.
func (s *Server) dispatch(event string, intent int, data func(*session) any) {
	for id, to := range s.sessions {
		if to.expired() {
			delete(s.sessions, id)
		} else if to.intents&intent == intent {
			to.push(event, data(to))
		}
	}
}

func (s *Server) startsLeft() int {
	s.starts = slices.DeleteFunc(s.starts, func(t time.Time) bool { return time.Since(t) > 24*time.Hour })
	return startsPerDay - len(s.starts) - s.options.OtherStarts
}

func gatewayURL(origin string) string { return "ws" + strings.TrimPrefix(origin, "http") + "/gateway" }

func (s *Server) getGateway(e request) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	return succeed(struct {
		URL   string         `json:"url"`
		Limit map[string]int `json:"session_start_limit"`
	}{gatewayURL(origin(e.Request)), map[string]int{"total": startsPerDay, "remaining": s.startsLeft(), "reset_after": 3_600_000, "max_concurrency": 1}})
}

// A loginPayload is the payload of an identify or a resume frame.
type loginPayload struct {
	Token      string
	Intents    *int
	Properties struct{ OS, Browser, Device string }
	Session    string `json:"session_id"`
	Seq        int
}

func (s *Server) identify(l *connection, g loginPayload) {
	tooSoon := len(s.starts) > 0 && time.Since(s.starts[len(s.starts)-1]) < minStartInterval
	s.starts = append(s.starts, time.Now())
	switch {
	case g.Properties.OS == "" || g.Properties.Browser == "" || g.Properties.Device == "":
		l.close(4002, "Error while decoding payload.")
	case g.Intents == nil:
		l.close(4013, "Invalid intent(s).")
	case *g.Intents&membersAndPresences != 0, *g.Intents&messageContent != 0 && s.options.NoContentIntent:
		l.close(4014, "Disallowed intent(s).")
	case tooSoon:
		l.send(9, false)
	default:
		l.session = &session{id: "session-" + s.newID(), origin: l.origin, intents: *g.Intents, conn: l}
		s.sessions[l.session.id] = l.session
		l.session.push("READY", struct {
			User    user   `json:"user"`
			Session string `json:"session_id"`
			URL     string `json:"resume_gateway_url"`
		}{botUser, l.session.id, gatewayURL(l.origin) + "/resume"})
		l.session.push("GUILD_CREATE", map[string]string{"id": guildID})
		s.Connected()
	}
}

func (s *Server) resume(l *connection, g loginPayload) {
	switch old := s.sessions[g.Session]; {
	case old == nil || old.expired() || g.Seq < old.confirmed:
		l.send(9, false)
	case g.Seq > old.seq():
		l.close(4007, "Invalid seq.")
	default:
		if old.conn != nil {
			old.conn.close(4000, "Resumed elsewhere.")
		}
		l.session, old.conn, old.origin = old, l, l.origin
		for _, f := range old.events[g.Seq-old.confirmed:] {
			l.queue(output{data: f})
		}
		old.push("RESUMED", struct{}{})
		s.Connected()
	}
}

// SessionStarts returns how many new sessions the bot has requested in the last 24 hours.
func (s *Server) SessionStarts() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.startsLeft()
	return len(s.starts)
}

// EndSessions invalidates every session, and notifies the connected ones.
func (s *Server) EndSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forEachConnection(func(l *connection) { l.send(9, false) })
	clear(s.sessions)
}

// Disconnect closes each session's connection with a code.
func (s *Server) Disconnect(code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forEachConnection(func(l *connection) { l.close(websocket.StatusCode(code), "Closed.") })
}

// Inject writes a raw frame to each session's connection.
func (s *Server) Inject(frame string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forEachConnection(func(l *connection) { l.queue(output{data: []byte(frame)}) })
}

// Dispatch sends an event with this JSON data to each session.
func (s *Server) Dispatch(event, data string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dispatch(event, 0, func(*session) any { return json.RawMessage(data) })
}

func (s *Server) forEachConnection(do func(*connection)) {
	for _, session := range s.sessions {
		if session.conn != nil {
			do(session.conn)
		}
	}
}
