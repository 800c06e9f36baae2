package client

import (
	"net/http"
	"strings"
	"testing"
)

// A redirectTransport redirects every request to one URL, and records the requests. It opens no connection.
type redirectTransport struct {
	to       string
	requests int
}

func (r *redirectTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	r.requests++
	if request.URL.String() == r.to && request.URL.Path != "/loop" {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusTemporaryRedirect, Header: http.Header{"Location": {r.to}}, Body: http.NoBody}, nil
}

func TestRedirectsNeverExposeTheToken(t *testing.T) {
	for _, test := range []struct {
		to, wantErr  string
		wantRequests int
	}{
		{"https://errand.example.com/moved", "", 2},
		{"http://errand.example.com/moved", "unencrypted", 1},
		{"https://errand.example.com/loop", "10 redirects", 10},
	} {
		c, transport := New("https://errand.example.com", "token"), &redirectTransport{to: test.to}
		c.http.Transport = transport
		_, err := c.Status(t.Context())
		if (err == nil) != (test.wantErr == "") || err != nil && !strings.Contains(err.Error(), test.wantErr) || transport.requests != test.wantRequests {
			t.Errorf("%s: got %v after %d requests, want %q after %d", test.to, err, transport.requests, test.wantErr, test.wantRequests)
		}
	}
}
