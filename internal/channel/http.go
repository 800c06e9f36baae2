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

// maxAnswer is the largest answer to a call that is read, in bytes.
const maxAnswer = 32 << 20

// A HTTPClient makes single attempts at a platform's HTTP API, and tells an attempt that was never
// written from one whose outcome is unknown. Its errors leave out the URL, which may hold a credential.
type HTTPClient struct {
	platform string
	client   *http.Client
}

// NewHTTPClient returns a Caller that names the platform in its errors.
func NewHTTPClient(platform string, client *http.Client) HTTPClient {
	own := *client
	own.Timeout = 0 // each call has its own
	// Following a redirect would be a second attempt, and would pass the URL on as the referrer.
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return HTTPClient{platform, &own}
}

// An Response is a response of any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// RetryAfter is the wait in seconds that the answer's header asks for, up to a day.
func (a Response) RetryAfter() time.Duration {
	seconds, err := strconv.ParseFloat(a.Header.Get("Retry-After"), 64)
	if err != nil || !(seconds > 0) {
		return 0
	}
	return time.Duration(math.Min(seconds, 86400) * float64(time.Second))
}

// UnexpectedResponse explains an answer that is not the API's own, such as a gateway's error page.
func (c HTTPClient) UnexpectedResponse(a Response) error {
	err := fmt.Errorf("HTTP %d came back with no answer from %s; check url and any proxy", a.Status, c.platform)
	switch {
	case a.Status >= http.StatusInternalServerError:
		return &ServerError{err}
	case a.Status >= http.StatusMultipleChoices:
		return &Refusal{Reason: Unavailable, RetryAfter: a.RetryAfter(), Err: err}
	}
	return err
}

// Do makes a request. Its error is a Refusal if the request certainly had no effect.
func (c HTTPClient) Do(request *http.Request, timeout time.Duration) (answer Response, err error) {
	err = c.exchange(request, timeout, func(response *http.Response) (err error) {
		answer.Status, answer.Header = response.StatusCode, response.Header
		if answer.Body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer+1)); len(answer.Body) > maxAnswer {
			err = fmt.Errorf("it is larger than %d MiB", maxAnswer>>20)
		}
		return err
	})
	return answer, err
}

// Download makes a request, and copies the body to w if the status is 200. For any other, the Answer
// has the start of the body, and there is an error too.
func (c HTTPClient) Download(request *http.Request, timeout time.Duration, w io.Writer) (answer Response, err error) {
	err = c.exchange(request, timeout, func(response *http.Response) (err error) {
		if answer.Status, answer.Header = response.StatusCode, response.Header; answer.Status != http.StatusOK {
			answer.Body, err = io.ReadAll(io.LimitReader(response.Body, 4<<10))
		} else {
			_, err = io.Copy(w, response.Body)
		}
		return err
	})
	if err == nil && answer.Status != http.StatusOK {
		err = fmt.Errorf("%s answered HTTP %d", c.platform, answer.Status)
	}
	return answer, err
}

var errSilent = errors.New("no answer in time")

func (c HTTPClient) exchange(request *http.Request, timeout time.Duration, read func(*http.Response) error) error {
	if err := request.Context().Err(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return Refuse(Unavailable, err)
	}
	// Dialling, the proxy's tunnel and TLS all lie between these two hooks. The transport asks for
	// a second connection only when the first one cannot have carried the request.
	var connecting atomic.Bool
	ctx, cancel := context.WithTimeoutCause(request.Context(), timeout, errSilent)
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
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch {
	case err == nil:
		return nil
	case connecting.Load():
		return Refuse(Unavailable, fmt.Errorf("connect to %s: %w", c.platform, err))
	case errors.Is(context.Cause(ctx), errSilent):
		c.client.CloseIdleConnections() // they are likely as dead as this one
		return fmt.Errorf("no answer from %s in time", c.platform)
	}
	return fmt.Errorf("take in %s's answer: %w", c.platform, err)
}
