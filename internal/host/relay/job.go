package relay

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
)

// A Job is a sequence of requests whose responses a keeper keeps. Its requests must not overlap.
type Job struct {
	name  string
	relay *relay
	onEnd func()
	// earlier is the last exchange from before a restart, until a request takes it.
	earlier *exchange
	isLost  bool
}

type jobKey struct{}

// Context returns a context whose requests a Transport makes as part of the job.
func (j *Job) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, jobKey{}, j)
}

// IsLost reports whether the relay has ended before it had a whole response.
func (j *Job) IsLost() bool { return j.isLost }

// End says that the job makes no more requests.
func (j *Job) End() {
	if j.earlier != nil {
		j.relay.close(j.earlier)
	}
	j.onEnd()
}

// A Transport sends a request through its context's Job, and any other request directly.
type Transport struct{ Direct http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	j, _ := ctx.Value(jobKey{}).(*Job)
	if j == nil {
		return t.Direct.RoundTrip(r)
	}
	if r.ContentLength > maxBody && j.earlier == nil { // after a restart, this job is found to have begun, and to be lost
		if err := j.relay.process.SendJob(j.name, "direct", nil); err != nil {
			return nil, err
		}
		return t.Direct.RoundTrip(r)
	}
	e, err := j.start(r)
	if err != nil {
		return nil, j.check(err)
	}
	var received *head
	err = e.await(ctx, func() bool { received = e.head; return received != nil })
	if connected, _ := e.state(); connected || err == nil {
		if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.GotConn != nil {
			trace.GotConn(httptrace.GotConnInfo{})
		}
	}
	if err != nil {
		j.relay.close(e)
		return nil, j.check(err)
	}
	return &http.Response{StatusCode: received.Status, Header: received.Header, ContentLength: -1, Body: &body{ctx, j, e}, Request: r}, nil
}

func (j *Job) start(r *http.Request) (e *exchange, err error) {
	outgoing := request{Method: r.Method, URL: r.URL.String(), Header: r.Header}
	if r.Body != nil {
		defer r.Body.Close()
		if outgoing.body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
		outgoing.Size = len(outgoing.body)
	}
	if e, j.earlier = j.earlier, nil; e != nil {
		// A refusal may have been for another form of this request, and it costs nothing to get it again.
		var isRefusal bool
		_ = e.await(r.Context(), func() bool { // the caller sees an error
			isRefusal = e.head != nil && e.head.Status >= http.StatusBadRequest
			return e.head != nil
		})
		if !isRefusal {
			return e, nil
		}
		j.relay.close(e)
	}
	return j.relay.send(r.Context(), j.name, outgoing)
}

func (j *Job) check(err error) error {
	j.isLost = j.isLost || errors.Is(err, errEnded)
	return err
}

// A body reads the data of one exchange.
type body struct {
	ctx      context.Context
	job      *Job
	exchange *exchange
}

func (b *body) Read(p []byte) (n int, err error) {
	err = b.exchange.await(b.ctx, func() bool {
		n, _ = b.exchange.unread.Read(p) // it fails only when it is empty
		return n > 0 || len(p) == 0
	})
	return n, b.job.check(err)
}

func (b *body) Close() error {
	b.job.relay.close(b.exchange)
	return nil
}
