package realagent

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Hold returns a second URL for the model. There, each answer pauses before the chunk that contains mark,
// until release is called.
func (m *Model) Hold(mark string) (heldURL string, release func()) {
	m.t.Helper()
	target, err := url.Parse(m.URL)
	if err != nil {
		m.t.Fatal(err)
	}
	held, release := context.WithCancel(m.t.Context())
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(r *http.Response) error {
			r.Body = &heldBody{Closer: r.Body, lines: bufio.NewReader(r.Body), mark: []byte(mark), released: held.Done()}
			return nil
		},
	})
	m.t.Cleanup(server.Close)
	return server.URL, release
}

type heldBody struct {
	io.Closer
	lines    *bufio.Reader
	mark     []byte
	released <-chan struct{}

	unread []byte // the rest of the current line
	err    error
}

func (b *heldBody) Read(p []byte) (int, error) {
	if len(b.unread) == 0 && b.err == nil {
		b.unread, b.err = b.lines.ReadBytes('\n')
		if bytes.Contains(b.unread, b.mark) {
			<-b.released
		}
	}
	if len(b.unread) == 0 {
		return 0, b.err
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}
