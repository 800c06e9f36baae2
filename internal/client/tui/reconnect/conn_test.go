package reconnect

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newProxiedConn starts a real server. It returns a connection whose responses pass through modify, and a
// client that talks to the server directly.
func newProxiedConn(t *testing.T, modify func(*http.Response) error) (*Conn, *client.Client) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "errand.yaml")
	check(t, os.WriteFile(file, []byte("data: data\nagents: {bot: {kind: echo}}\n"), 0o600))
	config, err := app.LoadConfig(file)
	check(t, err)
	server, err := app.Start(app.Options{Config: config, Log: slog.DiscardHandler})
	check(t, err)
	target, _ := url.Parse(server.Address.URL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: modify,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	dial := func(context.Context) (*client.Client, error) { return client.New(proxy.URL, server.Address.Token), nil }
	first, _ := dial(t.Context())
	c, direct := New(first, dial), client.New(server.Address.URL, server.Address.Token)
	t.Cleanup(func() {
		c.Close()
		direct.Close()
		proxy.Close()
		check(t, server.Close())
	})
	return c, direct
}

func TestRetryAfterLostResponseStartsOneRun(t *testing.T) {
	var posts atomic.Int32
	c, direct := newProxiedConn(t, func(r *http.Response) error {
		if r.Request.Method == http.MethodPost && posts.Add(1) == 1 {
			return io.ErrUnexpectedEOF
		}
		return nil
	})
	outcome, err := c.PostMessage(t.Context(), "talk", client.Message{Text: "hello"}, nil)
	check(t, err)
	runs, err := direct.Runs(t.Context(), "", "", 10)
	check(t, err)
	if posts.Load() != 2 || len(runs.Items) != 1 || outcome.Run == nil || outcome.Run.ID != runs.Items[0].ID {
		t.Errorf("%d tries gave %+v, and the runs are %+v", posts.Load(), outcome, runs.Items)
	}
}

// A brokenReader returns an error instead of EOF.
type brokenReader struct{ io.Reader }

func (c brokenReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil {
		err = context.Canceled
	}
	return n, err
}

func TestFollowResumesWithoutGapsOrDuplicates(t *testing.T) {
	var cuts atomic.Int32
	c, direct := newProxiedConn(t, func(r *http.Response) error {
		if !strings.HasSuffix(r.Request.URL.Path, "/events") {
			return nil
		}
		defer r.Body.Close()
		stream, err := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(stream)))
		if first, rest, _ := strings.Cut(string(stream), "\n\n"); rest != "" { // Pass one event and the start of the next.
			cuts.Add(1)
			r.Body = io.NopCloser(brokenReader{strings.NewReader(first + "\n\n" + rest[:strings.Index(rest, "data: ")+10])})
		}
		return err
	})
	outcome, err := c.PostMessage(t.Context(), "talk", client.Message{Text: "hello"}, nil)
	check(t, err)
	var got, want []int64
	run, err := c.Follow(t.Context(), outcome.Run.ID, 0, func(e trace.Event) { got = append(got, e.Seq) })
	check(t, err)
	for event, err := range direct.Trace(t.Context(), run.ID) {
		check(t, err)
		want = append(want, event.Seq)
	}
	if !slices.Equal(got, want) || run.Status != "succeeded" || cuts.Load() < maxAttempts {
		t.Errorf("after %d cuts the run is %s, with the events %v, want %v", cuts.Load(), run.Status, got, want)
	}
}
