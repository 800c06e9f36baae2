package browser

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/test/testkit/outside"
)

// testTimeout limits every wait. Only a failing test reaches it.
const testTimeout = 2 * time.Minute

// A fixture has a Browser, a loopback server that the Browser may reach, and a fake resolver.
type fixture struct {
	*Browser
	t    *testing.T
	mux  *http.ServeMux
	host string // HOST:PORT

	mu    sync.Mutex
	dns   map[string][]string // the resolver's next answers; the last answer repeats
	notes []string
	noted chan struct{}
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	procs, err := proc.Open(t.TempDir(), 0)
	check(t, err)
	t.Cleanup(procs.Close)
	w := &fixture{Browser: New(procs, slog.New(slog.DiscardHandler)), t: t, mux: http.NewServeMux(), dns: map[string][]string{}, noted: make(chan struct{})}
	server := httptest.NewServer(w.mux)
	t.Cleanup(server.Close)
	t.Cleanup(func() {
		if w.Close(); t.Failed() {
			t.Log(w.allNotes())
		}
	})
	w.host = server.Listener.Addr().String()
	w.callTimeout, w.loadTimeout = testTimeout, testTimeout
	w.guard.lookup = w.lookup
	w.guard.upstream = func(*http.Request) (*url.URL, error) { return nil, nil }
	w.allow()
	w.mux.HandleFunc("/redirect", func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Location", r.FormValue("to"))
		rw.WriteHeader(http.StatusFound)
	})
	return w
}

// newIsolatedFixture runs the test again in a network namespace. It returns nil in the outer process.
func newIsolatedFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	if !outside.Isolate(t) {
		return nil
	}
	return newFixture(t)
}

func newChromiumFixture(t *testing.T) *fixture {
	t.Helper()
	if _, err := findChromium(); err != nil {
		outside.Skip(t, "needs Chromium: %v", err)
	}
	w := newIsolatedFixture(t)
	if w != nil {
		check(t, os.Setenv("HOME", t.TempDir())) // This test has its own process.
	}
	return w
}

// allow sets browser.allow to the fixture's server and the given entries.
func (w *fixture) allow(more ...string) { w.Configure(config.Browser{Allow: append(more, w.host)}, 0) }

func (w *fixture) url(path string) string { return "http://" + w.host + path }

func (w *fixture) redirect(to string) string { return w.url("/redirect?to=" + url.QueryEscape(to)) }

// serve returns the URL of a new page.
func (w *fixture) serve(path, contentType, body string) string {
	w.mux.HandleFunc(path, func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(rw, body)
	})
	return w.url(path)
}

func (w *fixture) page(path, body string) string {
	return w.serve(path, "text/html; charset=utf-8", body)
}

// setDNS sets the answers to successive lookups of a host. Each answer is a space-separated list of
// addresses.
func (w *fixture) setDNS(host string, answers ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dns[host] = answers
}

func (w *fixture) lookup(_ context.Context, _, host string) (found []netip.Addr, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	answers := w.dns[host]
	if len(answers) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host}
	}
	if len(answers) > 1 {
		w.dns[host] = answers[1:]
	}
	for address := range strings.FieldsSeq(answers[0]) {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func (w *fixture) note(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notes = append(w.notes, line)
	close(w.noted)
	w.noted = make(chan struct{})
}

func (w *fixture) allNotes() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.notes, "\n")
}

// waitForNote waits until a logged line contains text.
func (w *fixture) waitForNote(text string) {
	w.t.Helper()
	for deadline := time.After(testTimeout); ; {
		w.mu.Lock()
		noted, found := w.noted, slices.ContainsFunc(w.notes, func(line string) bool { return strings.Contains(line, text) })
		w.mu.Unlock()
		if found {
			return
		}
		select {
		case <-noted:
		case <-deadline:
			w.t.Fatalf("%q was never noted", text)
		}
	}
}

func (w *fixture) get(url string) (Page, error) { return w.Fetch(w.t.Context(), url, w.note) }

// must fails the test on an error, and otherwise returns the page.
func (w *fixture) must(page Page, err error) Page {
	w.t.Helper()
	check(w.t, err)
	return page
}

// listenForbidden starts a server and returns its address. The test fails if anything connects to it.
func (w *fixture) listenForbidden(address string) string {
	w.t.Helper()
	listener, err := net.Listen("tcp", address)
	check(w.t, err)
	first := make(chan string, 1)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			select {
			case first <- conn.RemoteAddr().String():
			default:
			}
			conn.Close()
		}
	}()
	w.t.Cleanup(func() {
		defer listener.Close()
		// Connections are accepted in order, so this connection is the first only if there was no other.
		own, err := net.Dial("tcp", listener.Addr().String())
		check(w.t, err)
		defer own.Close()
		if <-first != own.LocalAddr().String() {
			w.t.Errorf("%s was connected to", listener.Addr())
		}
	})
	return listener.Addr().String()
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':'):] }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contains fails the test unless value, as text, has each of the parts.
func contains(t *testing.T, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(value); !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func wantAbsent(t *testing.T, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(value); strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}

func errorOf(_ Page, err error) error { return err }
