package acp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	fastjson "github.com/segmentio/encoding/json"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

const (
	// maxLine is the size limit of one incoming message.
	maxLine = 32 << 20
	// readBufferSize is the usual capacity of a pipe. Only longer lines are copied.
	readBufferSize = 64 << 10
)

var errOutputClosed = errors.New("it closed its output")

// A conn is a JSON-RPC 2.0 connection to a process, with one message on each line. It has no read queue: the
// process waits while the peer handles a message. coder/acp-go-sdk v0.20.0 is not used because it disconnects
// when 1,024 updates are queued.
type conn struct {
	process     *proc.Process
	peer        *peer
	otherOutput string // the first lines that were not JSON-RPC; written only by the read loop

	mu      sync.Mutex
	lastID  int64
	pending map[int64]func(response)
}

func newConn(process *proc.Process, p *peer) *conn {
	return &conn{process: process, peer: p, pending: map[int64]func(response){}}
}

// request sends a request without blocking. The read loop calls onResponse at most once.
func (c *conn) request(method string, params any, onResponse func(response)) error {
	return c.send(newRequest(c.nextID(onResponse), method, params))
}

func newRequest(id int64, method string, params any) outgoingMessage {
	return outgoingMessage{ID: strconv.AppendInt(nil, id, 10), Method: method, Params: params}
}

// nextID returns the id for a new request, whose response goes to onResponse.
func (c *conn) nextID(onResponse func(response)) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.pending[c.lastID] = onResponse
	return c.lastID
}

// expect passes the response to a request of an earlier Errand to onResponse.
func (c *conn) expect(id int64, onResponse func(response)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending[id] = onResponse
}

// respond and respondError ignore write errors. A process that does not read its input will exit or
// time out, and that fails the turn.
func (c *conn) respond(id json.RawMessage, result any) {
	_ = c.send(outgoingMessage{ID: id, Result: result})
}

func (c *conn) respondError(id json.RawMessage, code int, message string) {
	_ = c.send(outgoingMessage{ID: id, Error: &rpcError{Code: code, Message: message}})
}

func (c *conn) send(m outgoingMessage) error { return c.sendForJob(m, "", nil) }

// sendForJob sends a message and, unless job is empty, stores a note about it with the keeper. It returns an
// error only if the message will not reach the process.
func (c *conn) sendForJob(m outgoingMessage, job string, note *jobNote) error {
	m.Version = "2.0"
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	var text []byte
	if job != "" {
		text, _ = json.Marshal(note) // a jobNote always encodes
	}
	if err := c.process.SendJob(job, string(text), append(line, '\n')); err != nil {
		return fmt.Errorf("it has closed its input: %w", err)
	}
	return nil
}

// readLines calls handle for each line until the connection ends, and returns the reason.
func readLines(from io.Reader, handle func(line []byte)) error {
	lines := bufio.NewReaderSize(from, readBufferSize)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line = bytes.Clone(line)
		}
		for errors.Is(err, bufio.ErrBufferFull) && len(line) <= maxLine {
			var more []byte
			more, err = lines.ReadSlice('\n')
			line = append(line, more...)
		}
		if len(line) > maxLine {
			return fmt.Errorf("it sent a line longer than the limit of %d MiB", maxLine>>20)
		}
		handle(line)
		if err != nil {
			return errOutputClosed
		}
	}
}

func (c *conn) handle(line []byte) {
	m := decodeMessage(line)
	if s := c.peer.findSession(m.Params.SessionID); s != nil {
		s.receive(m, line)
	} else {
		c.dispatch(m, line)
	}
	if kind := m.Params.Update.Type; kind == updateMessage || kind == updateThought { // Nothing keeps a pointer into these.
		*m = incomingMessage{}
		unusedMessages.Put(m)
	}
}

// unusedMessages saves a large allocation for each word of an answer.
var unusedMessages = sync.Pool{New: func() any { return new(incomingMessage) }}

// decodeMessage returns an empty message for invalid JSON. A field of an unexpected type stays empty.
func decodeMessage(line []byte) *incomingMessage {
	m := unusedMessages.Get().(*incomingMessage)
	unmarshalUpdate(line, m)
	return m
}

func (c *conn) dispatch(m *incomingMessage, line []byte) {
	switch {
	case m.Method != "" && m.ID != nil:
		c.peer.handleRequest(m.ID, m.Method, line)
	case m.Method != "":
		c.peer.handleNotification(m.Method, &m.Params)
	case m.Result != nil || m.Error != nil:
		if onResponse := c.takePending(m.ID); onResponse != nil {
			onResponse(m.response)
		}
	case len(c.otherOutput) < agent.MaxQuote:
		c.otherOutput = agent.Truncate(c.otherOutput + string(line))
	}
}

// unmarshalUpdate decodes what arrives for each word of an answer. In BenchmarkChunks, a word takes 2 µs this way,
// and 8 µs with encoding/json alone. encoding/json still decodes a line that the faster decoder refuses, and long
// lines, because it limits the depth.
func unmarshalUpdate[T any](data []byte, target *T) {
	if len(data) > readBufferSize || fastjson.Unmarshal(data, target) != nil {
		*target = *new(T)
		_ = json.Unmarshal(data, target)
	}
}

// parseID returns the id of a response to one of Errand's requests, or 0.
func parseID(raw json.RawMessage) int64 {
	id, _ := strconv.ParseInt(string(bytes.Trim(raw, `"`)), 10, 64)
	return id
}

func (c *conn) takePending(rawID json.RawMessage) func(response) {
	id := parseID(rawID)
	c.mu.Lock()
	defer c.mu.Unlock()
	onResponse := c.pending[id]
	delete(c.pending, id)
	return onResponse
}
