package acptest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// An object is a JSON object. The fake shares no types with the adapter, so a misspelt field name in one of
// them fails a test.
type object = map[string]any

type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  struct {
		ProtocolVersion int    `json:"protocolVersion"`
		SessionID       string `json:"sessionId"`
		ModeID          string `json:"modeId"`
		ConfigID, Value string
		Cwd             string      `json:"cwd"`
		MCPServers      []mcpServer `json:"mcpServers"`
		Prompt          []block
		Meta            struct{ TraceParent string } `json:"_meta"`
	}
	Result *struct {
		Outcome struct{ Outcome, OptionID string }
		Action  string
		Content json.RawMessage
	}
	Error *struct{ Code int }
}

// A block is a part of a prompt.
type block struct {
	Type, Text          string
	URI, Name, MimeType string
	Data                []byte
}

// text returns a text form of the block, so that a test can see what arrived.
func (b block) text() string {
	switch b.Type {
	case "image", "audio":
		require(hasOption(Images) && strings.HasPrefix(b.MimeType, b.Type+"/"), "%s that was not offered, or has the wrong type", b.Type)
		return fmt.Sprintf("[%s of %d bytes]", b.MimeType, len(b.Data))
	case "resource_link":
		require(b.URI != "" && b.Name != "", "a link with no uri or no name")
		return "[" + b.URI + "]"
	}
	require(b.Type == "text", "content of type %q was not offered", b.Type)
	return b.Text
}

type server struct {
	initialized bool
	lastMethod  string
	stalled     atomic.Bool
	broken      atomic.Bool
	writing     sync.Mutex

	mu       sync.Mutex
	sessions map[string]*session
	nextID   int // from zero, so that ids overlap the client's
	pending  map[string]chan message
}

func newServer() *server {
	return &server{sessions: map[string]*session{}, pending: map[string]chan message{}}
}

func (s *server) serve() {
	if hasOption(Banner) {
		fmt.Println(BannerText)
	}
	if hasOption(Mute) {
		fmt.Fprintln(os.Stderr, "pid", os.Getpid())
		_, _ = io.Copy(io.Discard, os.Stdin)
		time.Sleep(leftoverLifetime)
		return
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var m message
		err := json.Unmarshal(lines.Bytes(), &m)
		require(err == nil && m.Version == "2.0", "not JSON-RPC 2.0: %.200s", lines.Bytes())
		last := s.stalled.Load() // Read this before handle, whose turn may set it immediately.
		s.handle(m)
		if last {
			time.Sleep(leftoverLifetime)
			return
		}
	}
}

func (s *server) handle(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	require(s.initialized != (m.Method == "initialize"), "initialize must come first, and once")
	require((m.ID == nil) == (m.Method == "session/cancel"), "%q must have an id, unless it is a notification", m.Method)
	expired := hasOption(ExpiredConnection) && s.lastMethod != "session/list"
	s.lastMethod = m.Method
	if expired && m.Method == "" {
		return
	}
	if expired && (m.Method == "session/new" || m.Method == "session/prompt") {
		s.send(errorResponse(m, -32603, "Internal error: OpenCode service failure"))
		return
	}
	switch m.Method {
	case "":
		waiting := s.pending[string(m.ID)]
		require(waiting != nil && (m.Result == nil) != (m.Error == nil), "a bad answer with id %s", m.ID)
		delete(s.pending, string(m.ID))
		waiting <- m
	case "initialize":
		s.initialize(m)
	case "session/new", "session/resume", "session/load":
		s.open(m)
	case "session/list":
		require(hasOption(ExpiredConnection), "session/list was not offered")
		s.send(resultResponse(m, object{"sessions": []object{}}))
	case "session/close":
		require(s.session(m).cancel == nil, "close of a busy session")
		delete(s.sessions, m.Params.SessionID)
		s.send(resultResponse(m, object{}))
	case "session/set_mode":
		if hasOption(NoModes) {
			s.send(errorResponse(m, -32601, "Method not found"))
			return
		}
		s.session(m).mode = m.Params.ModeID
		s.send(resultResponse(m, object{}))
	case "session/set_config_option":
		s.setOption(m)
	case "session/prompt":
		if s.broken.Load() {
			s.send(errorResponse(m, -32603, "Internal error"))
			return
		}
		s.prompt(m)
	case "session/cancel":
		if cancel := s.session(m).cancel; cancel != nil {
			cancel()
		}
	default:
		s.send(errorResponse(m, -32601, "Method not found"))
	}
}

func (s *server) initialize(m message) {
	require(m.Params.ProtocolVersion == 1, "protocol version %d", m.Params.ProtocolVersion)
	s.initialized = true
	capabilities := object{"close": object{}}
	if !hasOption(NoResume) {
		capabilities["resume"] = object{}
	}
	info := object{}
	if hasOption(ExpiredConnection) {
		info["name"], capabilities["list"] = "OpenCode", object{}
	}
	s.send(resultResponse(m, object{
		"protocolVersion":   1,
		"agentInfo":         info,
		"agentCapabilities": object{"loadSession": !hasOption(NoLoad), "sessionCapabilities": capabilities, "promptCapabilities": object{"image": hasOption(Images), "audio": hasOption(Images)}, "mcpCapabilities": object{"http": true}},
		"authMethods":       []object{{"id": "login", "name": "Log in", "description": "Run `acptest login`"}},
	}))
}

// call sends a request to the client, and waits for the response.
func (s *server) call(method string, params object) message {
	answered := make(chan message, 1)
	s.mu.Lock()
	id := s.nextID
	s.nextID++
	s.pending[fmt.Sprint(id)] = answered
	s.mu.Unlock()
	s.send(object{"id": id, "method": method, "params": params})
	return <-answered
}

// send writes all the messages with a single write.
func (s *server) send(messages ...object) {
	var lines []byte
	for _, m := range messages {
		m["jsonrpc"] = "2.0"
		line, err := json.Marshal(m)
		check(err)
		lines = append(append(lines, line...), '\n')
	}
	s.write(lines)
}

func (s *server) write(lines []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := os.Stdout.Write(lines)
	check(err)
}

func resultResponse(request message, value object) object {
	return object{"id": request.ID, "result": value}
}

func errorResponse(request message, code int, text string) object {
	return object{"id": request.ID, "error": object{"code": code, "message": text}}
}

func update(sessionID, kind string, fields object) object {
	fields["sessionUpdate"] = kind
	return object{"method": "session/update", "params": object{"sessionId": sessionID, "update": fields}}
}

func textContent(text string) object {
	return object{"content": object{"type": "text", "text": text}}
}

func require(ok bool, format string, args ...any) {
	if !ok {
		fmt.Fprintf(os.Stderr, "acptest: "+format+"\n", args...)
		os.Exit(70)
	}
}

func check(err error) { require(err == nil, "%v", err) }
