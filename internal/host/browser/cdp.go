package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxMessage is the size limit of a message from Chromium. Larger messages are skipped.
const maxMessage = 4 * maxPage

// A cdpConn is a connection that uses the Chrome DevTools protocol: JSON messages that each end with a zero
// byte.
//
// It is written by hand, because chromedp v0.24.0 adds 1.8 MB and 51,000 lines to a program. That library also
// attaches to a new tab without pausing it, so the tab could run before its file chooser is blocked.
type cdpConn struct {
	writeQueue chan []byte
	// ctx is cancelled when the connection ends, with the reason as its cause.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int
	pending map[int]pendingCall
}

// A pendingCall is a command that waits for its response.
type pendingCall struct {
	session string
	reply   chan message
}

// A message is a response if it has an ID, and otherwise an event.
type message struct {
	ID      int             `json:"id"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *protocolError  `json:"error"`
}

// A protocolError is Chromium's error response to a command.
type protocolError struct {
	Message string `json:"message"`
}

func (e *protocolError) Error() string { return e.Message }

var errCrashed = errors.New("the browser crashed; it starts afresh at the next call")

func newCDPConn() *cdpConn {
	conn := &cdpConn{writeQueue: make(chan []byte, 256), pending: map[int]pendingCall{}}
	conn.ctx, conn.cancel = context.WithCancelCause(context.Background())
	return conn
}

// run passes events to handle, in order, until the reader ends. The handler may use send. It must not use
// call, which would deadlock.
func (conn *cdpConn) run(to io.Writer, from io.Reader, handle func(message)) {
	defer conn.cancel(errCrashed)
	go func() {
		for {
			select {
			case data := <-conn.writeQueue:
				_, _ = to.Write(data) // A broken pipe also ends the read loop.
			case <-conn.ctx.Done():
				return
			}
		}
	}()
	for reader := bufio.NewReaderSize(from, 64<<10); ; {
		data, err := readMessage(reader)
		if err != nil {
			return
		}
		var m message
		if json.Unmarshal(data, &m) != nil {
			continue
		}
		if m.ID == 0 {
			handle(m)
			continue
		}
		conn.mu.Lock()
		if call, ok := conn.pending[m.ID]; ok {
			delete(conn.pending, m.ID)
			call.reply <- m
		}
		conn.mu.Unlock()
	}
}

// failCalls gives an error to each pending call of a session. Chromium may never respond after a tab has closed.
func (conn *cdpConn) failCalls(session string) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	for id, call := range conn.pending {
		if call.session == session {
			delete(conn.pending, id)
			call.reply <- message{Error: &protocolError{"the tab has closed"}}
		}
	}
}

// readMessage reads one message. It returns no data for a message over maxMessage.
func readMessage(reader *bufio.Reader) (data []byte, _ error) {
	for size := 0; ; {
		part, err := reader.ReadSlice(0)
		size += len(part)
		if size <= maxMessage {
			data = append(data, part...)
		} else {
			data = []byte{0}
		}
		switch {
		case err == nil:
			return data[:len(data)-1], nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

// send sends a command to a session, or to the browser if session is "". It ignores the response.
func (conn *cdpConn) send(session string, c command) { conn.enqueue(conn.ctx, session, c, nil) }

// call sends a command and waits for the response, which it decodes into result unless result is nil.
func (conn *cdpConn) call(ctx context.Context, session string, c command, result any) error {
	reply := make(chan message, 1)
	id := conn.enqueue(ctx, session, c, reply)
	defer func() {
		conn.mu.Lock()
		defer conn.mu.Unlock()
		delete(conn.pending, id)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-conn.ctx.Done():
		return context.Cause(conn.ctx)
	case m := <-reply:
		switch {
		case m.Error != nil:
			return fmt.Errorf("%s: %w", c.method(), m.Error)
		case result == nil:
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}

func (conn *cdpConn) enqueue(ctx context.Context, session string, c command, reply chan message) (id int) {
	conn.mu.Lock()
	conn.lastID++
	id = conn.lastID
	if reply != nil {
		conn.pending[id] = pendingCall{session, reply}
	}
	conn.mu.Unlock()
	data, _ := json.Marshal(struct { // Commands always encode.
		ID      int     `json:"id"`
		Session string  `json:"sessionId,omitempty"`
		Method  string  `json:"method"`
		Params  command `json:"params"`
	}{id, session, c.method(), c})
	select {
	case conn.writeQueue <- append(data, 0):
	case <-ctx.Done():
	case <-conn.ctx.Done():
	}
	return id
}
