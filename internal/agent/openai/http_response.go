package openai

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
	"unicode"

	"errand/internal/text/decode"
)

// The limits on reading the rest of a body after the last useful event. A connection can be reused only if
// its body was read to the end.
const (
	drainTime = 100 * time.Millisecond
	drainSize = 64 << 10
)

var errIdle = errors.New("the server sent nothing")

// A response is an HTTP response whose reads fail with errIdle after an idle timeout.
type response struct {
	status int
	header http.Header
	body   io.ReadCloser

	idleTimeout time.Duration // may be changed between reads
	watchdog    *time.Timer   // runs only while waiting for the server
	ctx         context.Context
	cancel      context.CancelCauseFunc
}

// roundTrip sends a request and waits for the response's header.
func roundTrip(client *http.Client, request *http.Request, idle time.Duration) (*response, error) {
	r := &response{idleTimeout: idle}
	r.ctx, r.cancel = context.WithCancelCause(request.Context())
	r.watchdog = time.AfterFunc(idle, func() { r.cancel(errIdle) })
	defer r.watchdog.Stop()
	answer, err := client.Do(request.WithContext(r.ctx)) //nolint:bodyclose // close does
	if err != nil {
		defer r.cancel(nil)
		return nil, r.explain(err)
	}
	r.status, r.header, r.body = answer.StatusCode, answer.Header, answer.Body
	return r, nil
}

func (r *response) Read(p []byte) (int, error) {
	r.watchdog.Reset(r.idleTimeout)
	n, err := r.body.Read(p)
	r.watchdog.Stop()
	if err != nil {
		err = r.explain(err)
	}
	return n, err
}

func (r *response) explain(err error) error {
	if errors.Is(context.Cause(r.ctx), errIdle) {
		return fmt.Errorf("%w for %v", errIdle, r.idleTimeout)
	}
	return err
}

// drain reads the rest of the body, if it is short, so that the connection can be reused.
func (r *response) drain() {
	r.watchdog.Reset(drainTime)
	defer r.watchdog.Stop()
	_, _ = io.CopyN(io.Discard, r.body, drainSize) // On an error, the connection is just not reused.
}

func (r *response) close() {
	r.body.Close()
	r.cancel(nil)
}

// readAnswer calls onDocument if the body is one JSON document, and otherwise onStream.
func (c *Client) readAnswer(r *response, onDocument func([]byte) error, onStream func(*response, *eventReader) error) error {
	source := bufio.NewReader(decode.Stream(r))
	switch first, err := peekCharacter(source); {
	case err != nil:
		return c.cutOffError(err)
	case first == '<':
		return errors.New("read the model's answer: the server sent a web page; check this agent's url, which usually ends in /v1")
	case first != '{':
		return onStream(r, &eventReader{source: source})
	}
	document, err := readDocument(source)
	if err != nil {
		return c.cutOffError(err)
	}
	return onDocument(document)
}

// peekCharacter skips white space, and returns the next character without consuming it. That character
// distinguishes a stream from a document more reliably than Content-Type does.
func peekCharacter(source *bufio.Reader) (rune, error) {
	for {
		c, _, err := source.ReadRune()
		if err != nil {
			return 0, err
		}
		if !unicode.IsSpace(c) {
			return c, source.UnreadRune()
		}
	}
}

// readDocument reads an answer that is not a stream.
func readDocument(source io.Reader) ([]byte, error) {
	document, err := io.ReadAll(io.LimitReader(source, maxEventSize+1))
	if len(document) > maxEventSize {
		return nil, errTooLarge
	}
	return document, err
}
