package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
)

// maxUnread is how much of one response may wait for its reader, in bytes.
const maxUnread = 64 << 20

// An exchange collects one response as it arrives. It never makes the relay wait, since that serves others too.
type exchange struct {
	id      int64
	changed chan struct{}

	mu sync.Mutex
	// isTaken means that the relay has read the request.
	isTaken bool
	head    *head
	unread  bytes.Buffer
	// err is set at the end. It is io.EOF if the response is complete.
	err       error
	connected bool
}

func newExchange(id int64) *exchange {
	return &exchange{id: id, changed: make(chan struct{}, 1), connected: true}
}

func (e *exchange) add(kind byte, payload []byte) {
	e.update(func() {
		switch {
		case kind == partTaken:
			e.isTaken = true
		case kind == partHead:
			e.err = json.Unmarshal(payload, &e.head)
		case kind == partData && e.unread.Len() > maxUnread:
			e.err = fmt.Errorf("over %d MiB of it is unread", maxUnread>>20)
		case kind == partData:
			e.unread.Write(payload)
		case kind == partEnd:
			var last end
			if e.err = json.Unmarshal(payload, &last); e.err == nil {
				e.err, e.connected = last.err(), last.Connected
			}
		}
	})
}

func (e *exchange) fail(err error) { e.update(func() { e.err = err }) }

// update changes an exchange that has not ended, and wakes its reader.
func (e *exchange) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err == nil {
		change()
	}
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

// await calls take, with the lock held, until it succeeds or the exchange has ended.
func (e *exchange) await(ctx context.Context, take func() bool) error {
	for ctx.Err() == nil {
		e.mu.Lock()
		taken, err := take(), e.err
		e.mu.Unlock()
		if taken {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case <-e.changed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// state reports whether the request may have reached its server, and whether the exchange has ended.
func (e *exchange) state() (connected, ended bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.connected, e.err != nil
}
