package httpproxy

import (
	"net/http"
	"time"
)

// NewTransport returns the transport for Errand's own requests. It keeps an idle connection for each concurrent
// turn, and notices a dead HTTP/2 connection.
func NewTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = FromEnvironment
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 512
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return transport
}
