package browser

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"errand/internal/config"
)

// processesOf lists the running processes whose command line has both the Chromium's folder and word.
func processesOf(c *chromium, word string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(filepath.Dir(c.profile))) && bytes.Contains(line, []byte(word)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func wantGone(t *testing.T, c *chromium) {
	t.Helper()
	if _, err := os.Stat(filepath.Dir(c.profile)); err == nil || len(processesOf(c, "")) > 0 {
		t.Errorf("left behind: the processes %v, or the folder (%v)", processesOf(c, ""), err)
	}
}

func TestCrashes(t *testing.T) {
	f := newChromiumFixture(t)
	if f == nil {
		return
	}
	s, ctx := f.Session(f.note), t.Context()
	f.must(s.Open(ctx, f.page("/page", "<button>hello</button>")))
	first := s.chromium
	if _, err := os.Stat(first.profile); err != nil || len(processesOf(first, "")) < 2 {
		t.Fatalf("there is no profile or no process to look for: %v", err)
	}
	check(t, syscall.Kill(first.process.Pid(), syscall.SIGKILL))
	f.waitForNote("the browser crashed")
	contains(t, f.must(s.Read(ctx)), "was restarted", "hello")
	contains(t, f.allNotes(), "signal: killed", "restarting Chromium")
	wantGone(t, first)

	// This time only the renderer process dies, during a call.
	second := s.chromium
	f.mux.HandleFunc("/crash", func(_ http.ResponseWriter, r *http.Request) {
		for _, pid := range processesOf(second, "--type=renderer") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		<-r.Context().Done()
	})
	contains(t, errorOf(s.Open(ctx, f.page("/doomed", `<script>fetch("/crash")</script>`))), "crashed")
	contains(t, errorOf(s.Click(ctx, "button")), "nothing was done")
	wantGone(t, second)

	spin := f.page("/spin", `<script>console.log("spinning"); for (;;);</script>`)
	opening, cancel := context.WithCancelCause(ctx)
	go func() {
		f.waitForNote("spinning")
		cancel(timeoutError(time.Second))
	}()
	contains(t, errorOf(s.Open(opening, spin)), "the page hangs")
	wantGone(t, s.chromium)
}

func TestBrowserLimitAndClose(t *testing.T) {
	f := newChromiumFixture(t)
	if f == nil {
		return
	}
	f.Configure(config.Browser{Allow: []string{f.host}, Max: new(1)}, 0)
	url := f.page("/page", `<body><script>document.write("[" + document.cookie + "]"); document.cookie = "seen=1; max-age=999"</script>`)
	asked := make(chan struct{})
	f.mux.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	})
	first, second, ctx := f.Session(f.note), f.Session(nil), t.Context()
	f.must(first.Open(ctx, url))

	cancelled, cancel := context.WithCancel(ctx)
	go func() {
		<-asked
		cancel()
	}()
	contains(t, errorOf(first.Open(cancelled, f.url("/slow"))), "canceled")
	contains(t, f.must(first.Open(ctx, url)), "seen=1")

	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	contains(t, errorOf(second.Open(brief, url)), "1 busy browsers (browser.max)")
	opened := make(chan string)
	go func() { opened <- fmt.Sprint(second.Open(ctx, url)) }()
	first.Close()
	wantGone(t, first.chromium)
	if !strings.HasSuffix(f.allNotes(), "its profile is removed") {
		t.Error("the clean-up is not the last thing noted")
	}
	contains(t, errorOf(first.Read(ctx)), "closed")
	fresh := <-opened
	contains(t, fresh, "]} <nil>")
	wantAbsent(t, fresh, "seen=1")

	go func() { opened <- fmt.Sprint(second.Open(ctx, f.url("/slow"))) }()
	<-asked
	f.Close()
	wantGone(t, second.chromium)
	contains(t, <-opened, "closed")
	contains(t, errorOf(f.Session(nil).Open(ctx, url)), "closed")
}

func TestChromiumThatDoesNotStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := f.Session(f.note)
	for want, command := range map[string]config.Command{
		"install the program":                                {filepath.Join(t.TempDir(), "none")},
		"(exit status 3); check browser.command: no display": {"sh", "-c", "echo no display; exit 3"},
	} {
		f.Configure(config.Browser{Command: command, Max: new(1)}, 0)
		for range 2 { // The second attempt shows that the slot was freed.
			contains(t, errorOf(s.Open(t.Context(), f.url("/"))), want)
		}
	}
}
