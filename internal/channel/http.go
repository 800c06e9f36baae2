package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

// maxResponseSize is the limit on the body of an API response, in bytes.
const maxResponseSize = 32 << 20

// An HTTPClient sends requests to a platform's HTTP API, without retries. It distinguishes a request that was
// never sent from a request whose outcome is unknown. Its errors omit the URL, which may contain a
// credential.
type HTTPClient struct {
	platform string
	client   *http.Client
}

// NewHTTPClient returns an HTTPClient that names the platform in its errors.
func NewHTTPClient(platform string, client *http.Client) HTTPClient {
	configured := *client
	configured.Timeout = 0 // Each request has its own timeout.
	// Following a redirect would be a second attempt, and would leak the URL in the Referer header.
	configured.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return HTTPClient{platform, &configured}
}

// A Response is an HTTP response with any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// RetryAfter returns the duration in the Retry-After header, up to a day. It reads only the form in seconds.
func (r Response) RetryAfter() time.Duration {
	seconds, err := strconv.ParseFloat(r.Header.Get("Retry-After"), 64)
	if err != nil || !(seconds > 0) {
		return 0
	}
	return time.Duration(math.Min(seconds, 86400) * float64(time.Second))
}

// UnexpectedResponse returns the error for a response that does not come from the API, such as a gateway's
// error page.
func (c HTTPClient) UnexpectedResponse(r Response) error {
	err := fmt.Errorf("HTTP %d came back with no answer from %s; check url and any proxy", r.Status, c.platform)
	switch {
	case r.Status >= http.StatusInternalServerError:
		return &ServerError{err}
	case r.Status >= http.StatusMultipleChoices:
		return &Refusal{Reason: Unavailable, RetryAfter: r.RetryAfter(), Err: err}
	}
	return err
}

// Do sends a request and reads the response. Its error is a Refusal if the request certainly had no effect.
func (c HTTPClient) Do(request *http.Request, timeout time.Duration) (result Response, err error) {
	err = c.roundTrip(request, timeout, func(response *http.Response) (err error) {
		result.Status, result.Header = response.StatusCode, response.Header
		result.Body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
		if len(result.Body) > maxResponseSize {
			err = fmt.Errorf("it is larger than %d MiB", maxResponseSize>>20)
		}
		return err
	})
	return result, err
}

// Download sends a request, and copies the body to w if the status is 200. For any other status it returns an
// error, and a Response with the start of the body.
func (c HTTPClient) Download(request *http.Request, timeout time.Duration, w io.Writer) (result Response, err error) {
	err = c.roundTrip(request, timeout, func(response *http.Response) (err error) {
		result.Status, result.Header = response.StatusCode, response.Header
		if result.Status != http.StatusOK {
			result.Body, err = io.ReadAll(io.LimitReader(response.Body, 4<<10))
		} else {
			_, err = io.Copy(w, response.Body)
		}
		return err
	})
	if err == nil && result.Status != http.StatusOK {
		err = fmt.Errorf("%s answered HTTP %d", c.platform, result.Status)
	}
	return result, err
}

var errTimeout = errors.New("no answer in time")

func (c HTTPClient) roundTrip(request *http.Request, timeout time.Duration, read func(*http.Response) error) error {
	if err := request.Context().Err(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return Refuse(Unavailable, err)
	}
	// Dialling, proxy tunnelling and the TLS handshake all happen between these two hooks. The transport asks
	// for a second connection only if the request cannot have been sent on the first.
	var connecting atomic.Bool
	ctx, cancel := context.WithTimeoutCause(request.Context(), timeout, errTimeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Store(false) },
	})
	response, err := c.client.Do(request.WithContext(ctx))
	if err == nil {
		err = read(response)
		_ = response.Body.Close()
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	switch {
	case err == nil:
		return nil
	case connecting.Load():
		return Refuse(Unavailable, fmt.Errorf("connect to %s: %w", c.platform, err))
	case errors.Is(context.Cause(ctx), errTimeout):
		c.client.CloseIdleConnections() // The idle connections are probably dead too.
		return fmt.Errorf("no answer from %s in time", c.platform)
	}
	return fmt.Errorf("read the response from %s: %w", c.platform, err)
}
