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
// chromedp v0.24.0 would replace only this file and protocol.go, because it does not pause a new tab until
// the tab is set up. It adds 1.8 MB and 51,000 lines to a program.
type link struct {
	outbox chan []byte
	// ctx is cancelled when the connection ends, with the reason as its cause.
	life context.Context
	cut  context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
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

func newLink() *link {
	l := &link{outbox: make(chan []byte, 256), waiting: map[int]chan message{}}
	l.life, l.cut = context.WithCancelCause(context.Background())
	return l
}

// run passes events to handle, in order, until the reader ends. The handler may use send. It must not use
// call, which would deadlock.
func (l *link) run(to io.Writer, from io.Reader, handle func(message)) {
	defer l.cut(errCrashed)
	go func() {
		for {
			select {
			case data := <-l.outbox:
				_, _ = to.Write(data) // A broken pipe also ends the read loop.
			case <-l.life.Done():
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
		l.mu.Lock()
		if answer, ok := l.waiting[m.ID]; ok {
			delete(l.waiting, m.ID)
			answer <- m
		}
		l.mu.Unlock()
	}
}

// readMessage reads one message. It returns no data for a message over maxMessage.
func readMessage(reader *bufio.Reader) (data []byte, _ error) {
	for size := 0; ; {
		part, err := reader.ReadSlice(0)
		if size += len(part); size <= maxMessage {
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
func (l *link) send(session string, c command) { l.post(l.life, session, c, nil) }

// call sends a command and waits for the response, which it decodes into result unless result is nil.
func (l *link) call(ctx context.Context, session string, c command, result any) error {
	answer := make(chan message, 1)
	id := l.post(ctx, session, c, answer)
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, id)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-l.life.Done():
		return context.Cause(l.life)
	case m := <-answer:
		switch {
		case m.Error != nil:
			return fmt.Errorf("%s: %w", c.method(), m.Error)
		case result == nil:
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}

func (l *link) post(ctx context.Context, session string, c command, answer chan message) (id int) {
	l.mu.Lock()
	l.lastID++
	if id = l.lastID; answer != nil {
		l.waiting[id] = answer
	}
	l.mu.Unlock()
	data, _ := json.Marshal(struct { // Commands always encode.
		ID      int     `json:"id"`
		Session string  `json:"sessionId,omitempty"`
		Method  string  `json:"method"`
		Params  command `json:"params"`
	}{id, session, c.method(), c})
	select {
	case l.outbox <- append(data, 0):
	case <-ctx.Done():
	case <-l.life.Done():
	}
	return id
}
