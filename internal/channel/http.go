package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

// maxResponseSize is the limit on the body of an API response, in bytes.
const maxResponseSize = 32 << 20

// ErrResponseTooLarge means that the body of an API response is over the limit.
var ErrResponseTooLarge = fmt.Errorf("it is larger than %d MiB", maxResponseSize>>20)

// ClockTolerance is the smallest clock difference that the Date header can show reliably.
const ClockTolerance = 2 * time.Second

// An HTTPClient sends requests to a platform's HTTP API, without retries. It distinguishes a request that was
// never sent from a request whose outcome is unknown. Its errors omit the URL, which may contain a
// credential.
type HTTPClient struct {
	platform string
	client   *http.Client
	// skew is how far the platform's clock is ahead of this machine's clock.
	skew *atomic.Int64
}

// NewHTTPClient returns an HTTPClient that names the platform in its errors.
func NewHTTPClient(platform string, client *http.Client) HTTPClient {
	configured := *client
	configured.Timeout = 0 // Each request has its own timeout.
	// Following a redirect would be a second attempt, and would leak the URL in the Referer header.
	configured.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return HTTPClient{platform, &configured, new(atomic.Int64)}
}

// Now returns the time on the platform's clock, which sets the timestamps of messages. It may be wrong by
// ClockTolerance.
func (c HTTPClient) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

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

// FileName returns the file name in the Content-Disposition header, or "".
func (r Response) FileName() string {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Disposition"))
	return parameters["filename"]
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
func (c HTTPClient) Do(ctx context.Context, request Request) (Response, error) {
	if request.File != nil {
		request.Timeout = TransferTimeout
	}
	response, err := c.roundTrip(ctx, request, func(response *http.Response) ([]byte, error) {
		body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
		if len(body) > maxResponseSize {
			err = ErrResponseTooLarge
		}
		return body, err
	})
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && response.Status == http.StatusOK {
		c.skew.Store(int64(time.Until(date).Truncate(ClockTolerance)))
	}
	return response, err
}

// Download sends a GET request, and copies the body to w if the status is 200. For any other status it returns an
// error, and a Response with the start of the body.
func (c HTTPClient) Download(ctx context.Context, request Request, w io.Writer) (Response, error) {
	request.Method, request.Timeout = http.MethodGet, TransferTimeout
	response, err := c.roundTrip(ctx, request, func(response *http.Response) ([]byte, error) {
		if response.StatusCode != http.StatusOK {
			return io.ReadAll(io.LimitReader(response.Body, 4<<10))
		}
		_, err := io.Copy(w, response.Body)
		return nil, err
	})
	if err == nil && response.Status != http.StatusOK {
		err = fmt.Errorf("%s answered HTTP %d", c.platform, response.Status)
	}
	return response, err
}

var errTimeout = errors.New("no answer in time")

func (c HTTPClient) roundTrip(ctx context.Context, r Request, readBody func(*http.Response) ([]byte, error)) (result Response, err error) {
	if err := ctx.Err(); err != nil {
		return result, Refuse(Unavailable, err)
	}
	// Dialling, proxy tunnelling and the TLS handshake all happen between these two hooks. The transport asks
	// for a second connection only if the request cannot have been sent on the first.
	var connecting atomic.Bool
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(r.Timeout, defaultTimeout), errTimeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Store(false) },
	})
	request, err := r.build(ctx)
	if err != nil {
		return result, err
	}
	response, err := c.client.Do(request)
	if err == nil {
		result.Status, result.Header = response.StatusCode, response.Header
		result.Body, err = readBody(response)
		_ = response.Body.Close()
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	switch {
	case err == nil:
		return result, nil
	case connecting.Load():
		return result, Refuse(Unavailable, fmt.Errorf("connect to %s: %w", c.platform, err))
	case errors.Is(context.Cause(ctx), errTimeout):
		c.client.CloseIdleConnections() // The idle connections are probably dead too.
		return result, fmt.Errorf("no answer from %s in time", c.platform)
	}
	return result, fmt.Errorf("read the response from %s: %w", c.platform, err)
}
