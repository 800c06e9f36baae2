package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"errand/internal/host/browser"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/proxy"
)

// newBrowserFixture returns a fixture that is allowed to read the pages at url. The pages refer to a second
// server, at the address other. The test fails if anything connects to the second server.
func newBrowserFixture(t *testing.T) (f *fixture, url, other string) {
	var connections atomic.Int32
	forbidden := httptest.NewUnstartedServer(http.NotFoundHandler())
	forbidden.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	forbidden.Start()
	t.Cleanup(func() {
		forbidden.Close()
		if connections.Load() > 0 {
			t.Error("the forbidden server was connected to")
		}
	})
	mux := http.NewServeMux()
	mux.Handle("/away", http.RedirectHandler(forbidden.URL, http.StatusFound))
	mux.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><title>Sums</title><h1>Total</h1><p id="sum">Pending&#27;[2J</p><img src=%q>
			<script>sum.textContent = "It is " + 6 * 7; console.log("added up")</script>`, forbidden.URL)
	})
	allowed := httptest.NewServer(mux)
	t.Cleanup(allowed.Close)
	return newFixture(t, fmt.Sprintf("browser: {allow: [%q, docs.test:443]}\n", allowed.Listener.Addr())), allowed.URL, forbidden.URL
}

func TestBrowse(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	f, url, other := newBrowserFixture(t)
	stdout, stderr := f.run(0, "browse", url)
	wantContains(t, stdout, "Title: Sums\nURL: "+url+"\n\n# Total\n\nPending␛[2J")
	wantContains(t, stderr, "200 GET "+url)

	for target, why := range map[string]string{other: "loopback", url + "/away": "loopback", "file:///none": "scheme", f.serve().url: "Errand's own port"} {
		wantContains(t, runJSON[struct{ Error string }](f, 1, "browse", target).Error, "blocked", why)
	}
	f.run(2, "browse")

	corporate := proxy.Start(t)
	corporate.Serve("docs.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "By way of the proxy") }))
	f.env = append(f.env, corporate.Env()...)
	if got := runJSON[browser.Page](f, 0, "browse", "docs.test"); got != (browser.Page{URL: "https://docs.test", Markdown: "By way of the proxy"}) {
		t.Errorf("got %+v", got)
	}
}

// awaitChromiumFolder waits until a command has started Chromium, and returns Chromium's folder.
func awaitChromiumFolder(p *process) string {
	p.awaitOutput(p.stderr, "/profile\n")
	return regexp.MustCompile(`profile (.+)/profile\n`).FindStringSubmatch(p.stderr.String())[1]
}

// findLeftovers returns the folder if it exists, and the processes whose command lines contain its path.
func findLeftovers(folder string) []string {
	leftovers, _ := filepath.Glob(folder)
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(folder)) {
			leftovers = append(leftovers, filepath.Dir(file))
		}
	}
	return leftovers
}

func TestBrowseInChromium(t *testing.T) {
	t.Parallel()
	outside.Slow(t)
	if _, err := os.Stat("/usr/bin/chromium"); err != nil {
		outside.Skip(t, "needs Chromium: %v", err)
	}
	if !outside.Isolate(t) {
		return
	}
	f, url, other := newBrowserFixture(t)
	wantGone := func(folder string) {
		t.Helper()
		if leftovers := findLeftovers(folder); len(leftovers) > 0 {
			t.Errorf("left behind: %v", leftovers)
		}
	}
	p := f.start("browse", "--browser", url)
	if code := p.wait(); code != 0 {
		t.Fatalf("exit %d", code)
	}
	wantContains(t, p.stdout.String(), "Title: Sums", "It is 42")
	wantContains(t, p.stderr.String(), "console log: added up", "blocked: "+strings.TrimPrefix(other, "http://"), "its profile is removed")
	wantGone(awaitChromiumFolder(p))

	// Chromium exits when its pipes close. A stopped Chromium cannot exit, so Errand must kill it.
	startStopped := func() (*process, string) {
		p := f.start("browse", "--browser", url+"/slow")
		folder := awaitChromiumFolder(p)
		var pid int
		_, err := fmt.Sscanf(p.stderr.String(), "started Chromium: process %d", &pid)
		check(t, err)
		f.serve().kill()
		if len(findLeftovers(folder)) < 2 {
			t.Fatal("a server that started beside the command ended its browser")
		}
		check(t, syscall.Kill(pid, syscall.SIGSTOP))
		return p, folder
	}
	p, folder := startStopped()
	p.kill()
	pollUntil(t, "the keeper has cleared up", func() bool { return len(findLeftovers(folder)) == 0 })

	// If the keeper is killed too, the next server clears up.
	p, folder = startStopped()
	f.signalKeepers(syscall.SIGSTOP)
	p.kill()
	f.signalKeepers(syscall.SIGKILL)
	if len(findLeftovers(folder)) < 2 {
		t.Fatal("the kill left nothing to clear up")
	}
	f.serve()
	wantGone(folder)
}
