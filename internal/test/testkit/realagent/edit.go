package realagent

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// A lineEditor changes one line of an answer.
type lineEditor func(line []byte) []byte

// editAnswers returns a second URL for the model. There, each answer passes through the editor for its request.
func (m *Model) editAnswers(editorFor func(path string, request []byte) lineEditor) string {
	m.t.Helper()
	target, err := url.Parse(m.URL)
	if err != nil {
		m.t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // The model refuses a request that is cut short.
		r.Body = io.NopCloser(bytes.NewReader(request))
		proxy := httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
			ModifyResponse: func(answer *http.Response) error {
				answer.Header.Del("Content-Length")
				answer.Body = &editedBody{Closer: answer.Body, lines: bufio.NewReader(answer.Body), edit: editorFor(r.URL.Path, request)}
				return nil
			},
		}
		proxy.ServeHTTP(w, r)
	}))
	m.t.Cleanup(server.Close)
	return server.URL
}

type editedBody struct {
	io.Closer
	lines *bufio.Reader
	edit  lineEditor

	unread []byte // the rest of the current line
	err    error
}

func (b *editedBody) Read(p []byte) (int, error) {
	if len(b.unread) == 0 && b.err == nil {
		b.unread, b.err = b.lines.ReadBytes('\n')
		b.unread = b.edit(b.unread)
	}
	if len(b.unread) == 0 {
		return 0, b.err
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}
