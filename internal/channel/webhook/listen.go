package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	maxBody     = 1 << 20
	bodyTimeout = 30 * time.Second
)

var (
	errNotListening = errors.New("the channel is not listening; send the message again later")
	errNotStored    = errors.New("the message could not be stored; send it again later")
	errTooLarge     = fmt.Errorf("the body may have at most %d bytes; send a file as an attachment's url", maxBody)
)

// Listen opens no connection, and returns only when ctx is done. While it runs, ServeHTTP accepts messages.
func (a *adapter) Listen(ctx context.Context, inbox channel.Inbox) error {
	s := &session{receive: func(m channel.Message) error { return inbox.Receive(ctx, []channel.Message{m}) }, last: map[string]chan struct{}{}}
	a.session.Store(s)
	inbox.Connected()
	<-ctx.Done()
	a.session.CompareAndSwap(s, nil)
	s.close()
	return ctx.Err()
}

// A problem is an error body to or from the bridge. It follows RFC 9457 and adds a code.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Code   string `json:"code,omitempty"`
}

func (a *adapter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, err := a.handleMessage(w, r)
	switch status {
	case http.StatusNoContent:
		w.WriteHeader(status)
		return
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(problem{Title: http.StatusText(status), Status: status, Detail: err.Error()})
}

// handleMessage verifies and stores a message. It does not log unsigned requests, because anyone can send
// them.
func (a *adapter) handleMessage(w http.ResponseWriter, r *http.Request) (status int, err error) {
	if r.Method != http.MethodPost {
		return http.StatusMethodNotAllowed, errors.New("send a signed POST")
	}
	signer, err := a.key.signerForRequest(r.Header, time.Now())
	if err != nil {
		return http.StatusUnauthorized, err
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxBody), signer))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, errTooLarge
	} else if err != nil {
		return http.StatusRequestTimeout, errors.New("the body did not arrive whole; send it again")
	}
	if err := signer.verify(r.Header); err != nil {
		return http.StatusUnauthorized, err
	}

	m, err := parseMessage(body, a.url)
	if err != nil {
		a.log.Warn("refused a malformed message from the bridge", "error", err)
		return http.StatusUnprocessableEntity, err
	}
	switch err := a.session.Load().store(m); {
	case errors.Is(err, errNotListening):
		return http.StatusServiceUnavailable, err
	case err != nil:
		a.log.Warn("a message from the bridge could not be stored", "error", err)
		return http.StatusServiceUnavailable, errNotStored
	}
	return http.StatusNoContent, nil
}

// A session lasts for one call of Listen. It stores each chat's messages one at a time, in order of arrival.
type session struct {
	receive func(channel.Message) error
	storing sync.WaitGroup

	mu     sync.Mutex
	closed bool
	last   map[string]chan struct{} // Each chat's channel is closed when its latest message has been handled.
}

// store stores a message after the chat's earlier messages. It may be called on a nil session.
func (s *session) store(m channel.Message) error {
	if s == nil {
		return errNotListening
	}
	chat, done := m.ReplyTo.Chat, make(chan struct{})
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return errNotListening
	}
	earlier := s.last[chat]
	s.last[chat] = done
	s.storing.Add(1)
	s.mu.Unlock()

	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.last[chat] == done {
			delete(s.last, chat)
		}
		close(done)
		s.storing.Done()
	}()
	if earlier != nil {
		<-earlier
	}
	return s.receive(m)
}

// close rejects new messages, and waits for the messages that are being stored.
func (s *session) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.storing.Wait()
}
