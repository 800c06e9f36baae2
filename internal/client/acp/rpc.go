package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
)

// maxLine is the size limit of one incoming message.
const maxLine = 96 << 20

// Error codes of JSON-RPC and of the protocol.
const (
	codeParse         = -32700
	codeNoMethod      = -32601
	codeInvalidParams = -32602
	codeInternal      = -32603
	codeNotFound      = -32002
)

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

// A message is a request, a notification or a response. Body is its params' and its result's type.
type message[Body any] struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  Body            `json:"params,omitempty"`
	Result  Body            `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type incoming = message[json.RawMessage]

// An editor is the other end of a JSON-RPC connection with one message on each line. It is safe for concurrent use.
type editor struct {
	writeMu sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	lastID  int
	pending map[string]chan incoming
}

// send ignores write errors. An editor that has gone also closes the input, which ends everything.
func (e *editor) send(m message[any]) {
	m.Version = "2.0"
	e.writeMu.Lock()
	defer e.writeMu.Unlock()
	_ = json.NewEncoder(e.out).Encode(m)
}

func (e *editor) notify(method string, params any) {
	e.send(message[any]{Method: method, Params: params})
}

func (e *editor) respond(id json.RawMessage, result any, err error) {
	if err == nil {
		e.send(message[any]{ID: id, Result: result})
	} else if failure, ok := errors.AsType[*rpcError](err); ok {
		e.send(message[any]{ID: id, Error: failure})
	} else {
		e.send(message[any]{ID: id, Error: &rpcError{codeInternal, err.Error()}})
	}
}

// call makes a request of the editor. If ctx ends first, it withdraws the request.
func (e *editor) call(ctx context.Context, method string, params, result any) error {
	e.mu.Lock()
	e.lastID++
	id, responded := strconv.Itoa(e.lastID), make(chan incoming, 1)
	e.pending[id] = responded
	e.mu.Unlock()
	defer e.takePending(id)

	e.send(message[any]{ID: json.RawMessage(id), Method: method, Params: params})
	select {
	case response := <-responded:
		if response.Error != nil {
			return response.Error
		}
		return json.Unmarshal(response.Result, result)
	case <-ctx.Done():
		e.notify("$/cancel_request", struct {
			ID json.RawMessage `json:"requestId"`
		}{json.RawMessage(id)})
		return ctx.Err()
	}
}

func (e *editor) takePending(id string) chan incoming {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer delete(e.pending, id)
	return e.pending[id]
}

// read passes each request and notification to handle, in order, until the input ends.
func (e *editor) read(in io.Reader, handle func(incoming)) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		var m incoming
		switch err := json.Unmarshal(lines.Bytes(), &m); {
		case len(bytes.TrimSpace(lines.Bytes())) == 0:
		case err != nil:
			e.respond(json.RawMessage("null"), nil, &rpcError{codeParse, "errand acp is for an editor, and reads one JSON-RPC message on each line"})
		case m.Method != "":
			handle(m)
		default:
			if responded := e.takePending(string(m.ID)); responded != nil {
				responded <- m
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the editor sent a message over the limit of %d MiB", maxLine>>20)
	}
	return lines.Err()
}
