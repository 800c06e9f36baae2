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
	f := &fixture{Browser: New(procs, slog.New(slog.DiscardHandler)), t: t, mux: http.NewServeMux(), dns: map[string][]string{}, noted: make(chan struct{})}
	server := httptest.NewServer(f.mux)
	t.Cleanup(server.Close)
	t.Cleanup(func() {
		f.Close()
		if t.Failed() {
			t.Log(f.allNotes())
		}
	})
	f.host = server.Listener.Addr().String()
	f.callTimeout, f.loadTimeout = testTimeout, testTimeout
	f.guard.lookup = f.lookup
	f.guard.upstream = func(*http.Request) (*url.URL, error) { return nil, nil }
	f.allow()
	f.mux.HandleFunc("/redirect", func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Location", r.FormValue("to"))
		rw.WriteHeader(http.StatusFound)
	})
	return f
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
	outside.Slow(t)
	if _, err := findChromium(); err != nil {
		outside.Skip(t, "needs Chromium: %v", err)
	}
	f := newIsolatedFixture(t)
	if f != nil {
		check(t, os.Setenv("HOME", t.TempDir())) // This test has its own process.
	}
	return f
}

// allow sets browser.allow to the fixture's server and the given entries.
func (f *fixture) allow(more ...string) { f.Configure(config.Browser{Allow: append(more, f.host)}, 0) }

func (f *fixture) url(path string) string { return "http://" + f.host + path }

func (f *fixture) redirect(to string) string { return f.url("/redirect?to=" + url.QueryEscape(to)) }

// serve returns the URL of a new page.
func (f *fixture) serve(path, contentType, body string) string {
	f.mux.HandleFunc(path, func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(rw, body)
	})
	return f.url(path)
}

func (f *fixture) page(path, body string) string {
	return f.serve(path, "text/html; charset=utf-8", body)
}

// setDNS sets the answers to successive lookups of a host. Each answer is a space-separated list of
// addresses.
func (f *fixture) setDNS(host string, answers ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dns[host] = answers
}

func (f *fixture) lookup(_ context.Context, _, host string) (found []netip.Addr, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	answers := f.dns[host]
	if len(answers) == 0 {
		return nil, &net.DNSError{Err: "no such host", Name: host}
	}
	if len(answers) > 1 {
		f.dns[host] = answers[1:]
	}
	for address := range strings.FieldsSeq(answers[0]) {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func (f *fixture) note(line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.notes = append(f.notes, line)
	close(f.noted)
	f.noted = make(chan struct{})
}

func (f *fixture) allNotes() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.notes, "\n")
}

// waitForNote waits until a logged line contains text.
func (f *fixture) waitForNote(text string) {
	f.t.Helper()
	for deadline := time.After(testTimeout); ; {
		f.mu.Lock()
		noted, found := f.noted, slices.ContainsFunc(f.notes, func(line string) bool { return strings.Contains(line, text) })
		f.mu.Unlock()
		if found {
			return
		}
		select {
		case <-noted:
		case <-deadline:
			f.t.Fatalf("%q was never noted", text)
		}
	}
}

func (f *fixture) get(url string) (Page, error) { return f.Fetch(f.t.Context(), url, f.note) }

// must fails the test on an error, and otherwise returns the page.
func (f *fixture) must(page Page, err error) Page {
	f.t.Helper()
	check(f.t, err)
	return page
}

// listenForbidden starts a server and returns its address. The test fails if anything connects to it.
func (f *fixture) listenForbidden(address string) string {
	f.t.Helper()
	listener, err := net.Listen("tcp", address)
	check(f.t, err)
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
	f.t.Cleanup(func() {
		defer listener.Close()
		// Connections are accepted in order, so this connection is the first only if there was no other.
		own, err := net.Dial("tcp", listener.Addr().String())
		check(f.t, err)
		defer own.Close()
		if <-first != own.LocalAddr().String() {
			f.t.Errorf("%s was connected to", listener.Addr())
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
