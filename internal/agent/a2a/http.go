package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

const (
	// maxContent limits the files of a prompt, and the artifacts of a task. maxResponse leaves room for their encoding.
	maxContent  = 64 << 20
	maxResponse = 4 * maxContent
	// requestTimeout limits a request that should be answered at once.
	requestTimeout = 30 * time.Second
	// outageTimeout is how long the agent of a running task may be out of reach.
	outageTimeout = time.Minute
	// The pause between two requests about a task grows from the first value to the second.
	minPause, maxPause = 50 * time.Millisecond, 2 * time.Second
)

func (a *Agent) newHTTPClient() *http.Client {
	header := http.Header{"User-Agent": {"errand"}, "Accept-Encoding": {"identity"}} // A proxy that compresses would buffer the stream.
	if a.settings.Key != "" {
		header.Set("Authorization", "Bearer "+string(a.settings.Key))
	}
	for name, value := range a.settings.Headers {
		header.Set(name, string(value))
	}
	return &http.Client{Transport: transport{cmp.Or(a.httpClient.Transport, http.DefaultTransport), header}}
}

// A transport adds headers, and limits a response's size. It fails a redirect, which could leak the key, and any
// other response whose cause the library would not report.
type transport struct {
	next   http.RoundTripper
	header http.Header
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, t.header)
	if parent := trace.ParentIn(request.Context()); parent != "" {
		request.Header.Set("Traceparent", parent)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// Over HTTP+JSON, these two statuses carry the protocol's own errors.
	status := response.StatusCode
	isProtocolError := (status == http.StatusBadRequest || status == http.StatusNotFound) && isHTTPJSON(request.URL.Path)
	if status != http.StatusOK && !isProtocolError {
		defer response.Body.Close()
		return nil, newStatusError(response)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	return response, nil
}

func isHTTPJSON(path string) bool {
	return strings.Contains(path, "/message:") || strings.Contains(path, "/tasks/")
}

// A statusError is an HTTP response other than 200.
type statusError struct {
	status int
	body   string
}

func newStatusError(response *http.Response) *statusError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 2*agent.MaxQuote)) // The status alone will do.
	if strings.Contains(response.Header.Get("Content-Type"), "html") {
		body = nil
	}
	return &statusError{response.StatusCode, strings.TrimSpace(cmp.Or(response.Header.Get("Location"), string(body)))}
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, agent.Truncate(e.body)))
	switch {
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return text + "; check this agent's key"
	case e.status == http.StatusNotFound, e.status < http.StatusBadRequest:
		return text + "; check this agent's url"
	}
	return text
}

// describe returns the cause of a failed request, without the library's prefixes and the URL.
func describe(err error) string {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.Error()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error() + "; check that the agent is running at its url"
	}
	return agent.Truncate(err.Error())
}

func wrap(action string, err error) error {
	return agent.Mark(errors.New(action+": "+describe(err)), err)
}

// wasNotTaken reports whether a request has failed without any effect.
func wasNotTaken(err error) bool {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.status < http.StatusInternalServerError
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op == "dial"
	}
	_, isReply := errors.AsType[*sdk.Error](err)
	return isReply && !errors.Is(err, sdk.ErrInternalError) && !errors.Is(err, sdk.ErrServerError)
}

// isTemporary reports whether a request that only reads may succeed later.
func isTemporary(err error) bool {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.status >= http.StatusInternalServerError || refused.status == http.StatusTooManyRequests
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, sdk.ErrInternalError) || errors.Is(err, sdk.ErrServerError)
}

// retry repeats a request that only reads, for up to outageTimeout.
func retry(ctx context.Context, request func() error) error {
	for start, pause := time.Now(), minPause; ; pause = min(2*pause, maxPause) {
		if err := request(); err == nil || !isTemporary(err) || time.Since(start) > outageTimeout || agent.Sleep(ctx, pause) != nil {
			return err
		}
	}
}
