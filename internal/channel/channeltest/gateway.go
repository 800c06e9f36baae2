package channeltest

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// An Outage describes how a Gateway fails requests.
type Outage struct {
	// Status is the HTTP status of the gateway's error page. With zero, the gateway never responds.
	Status int
	// Applied passes each request to the platform first, so the request takes effect although it fails.
	Applied bool
	// CallsOnly fails only the requests that reach the platform's interceptor, so polls and pings still
	// work. The interceptor decides whether such a request takes effect.
	CallsOnly bool
}

// A Gateway is a reverse proxy in front of a Platform. Tests use it to simulate outages.
type Gateway struct {
	platform Platform
	outage   atomic.Pointer[Outage]
}

// NewGateway returns a Gateway that passes all requests to the platform.
func NewGateway(platform Platform) *Gateway { return &Gateway{platform: platform} }

// Fail starts an outage. Open WebSocket connections are not affected; Platform.Drop closes them.
func (g *Gateway) Fail(outage Outage) { g.outage.Store(&outage) }

// Restore ends the outage.
func (g *Gateway) Restore() { g.outage.Store(nil) }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	outage, upgrade := g.outage.Load(), r.Header.Get("Upgrade") != ""
	switch {
	case outage == nil, outage.CallsOnly && upgrade:
		g.platform.ServeHTTP(w, r)
		return
	case outage.CallsOnly:
		response, before := httptest.NewRecorder(), g.platform.CallCount()
		g.platform.ServeHTTP(response, r)
		if g.platform.CallCount() == before {
			maps.Copy(w.Header(), response.Header())
			w.WriteHeader(response.Code)
			_, _ = response.Body.WriteTo(w)
			return
		}
	case outage.Applied && !upgrade:
		g.platform.ServeHTTP(httptest.NewRecorder(), r)
	}
	_, _ = io.Copy(io.Discard, r.Body) // The server notices a closed connection only after the body is read.
	if outage.Status == 0 {
		<-r.Context().Done()
		return
	}
	http.Error(w, "<html>"+http.StatusText(outage.Status)+"</html>", outage.Status)
}
