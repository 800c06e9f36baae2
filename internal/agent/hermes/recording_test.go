package hermes_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
	"errand/internal/agent/hermes"
	"errand/internal/test/testkit/outside"
)

// A replay maps the last element of a route to a status and a recording.
type replay map[string]string

// outline summarises a turn in one line.
func outline(host *agenttest.Host, err error) string {
	var line strings.Builder
	for _, event := range host.Events() {
		switch e := event.(type) {
		case agent.Text:
			fmt.Fprintf(&line, "%s", strings.TrimLeft(string(e), "\n"))
		case agent.ToolStarted:
			fmt.Fprintf(&line, "<%s %s>", e.Title, e.Input)
		case agent.ToolEnded:
			fmt.Fprintf(&line, "<failed=%v %s>", e.Failed, e.Result)
		default:
			fmt.Fprintf(&line, "[%v]", e)
		}
	}
	return fmt.Sprintf("%s asked=%d %v", &line, len(host.Permissions()), err)
}

func TestRecordings(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(outside.Shared(t), "data", "hermes")
	const fine, refused = `All done\.\[{20 10 0 0 0 0}\] asked=`, ` asked=0 .*reports: HTTP 400: mock refuses.*`
	base := replay{"health": "200 health.json", "models": "200 models.json", "capabilities": "200 capabilities.json"}
	used := []replay{base}
	for name, test := range map[string]struct {
		api    string
		replay replay
		want   string
	}{
		"chat":                 {hermes.Chat, replay{"completions": "200 chat-tool.sse"}, `Let me check\.<terminal echo hi><failed=false >` + fine + `0 <nil>`},
		"chat error":           {hermes.Chat, replay{"completions": "200 chat-provider-error.sse"}, refused},
		"whole chat error":     {hermes.Chat, replay{"completions": "200 chat-provider-error.json"}, refused},
		"exit code":            {hermes.Responses, replay{"responses": "200 responses-tool-exit3.sse"}, `Let me check\.<terminal [^<]*exit 3"}><failed=true [^<]*oops[^<]*>` + fine + `0 <nil>`},
		"whole response":       {hermes.Responses, replay{"responses": "200 responses-tool.json"}, `<terminal [^<]*><failed=false [^<]*"hi"[^<]*>` + fine + `0 <nil>`},
		"skipped command":      {hermes.Responses, replay{"responses": "200 responses-needs-approval.sse"}, `Let me check\.<terminal [^<]*>\[.*needs approval.*\]<failed=true [^<]*>` + fine + `0 <nil>`},
		"response error":       {hermes.Responses, replay{"responses": "200 responses-provider-error.sse"}, `HTTP 400: mock refuses` + refused},
		"whole response error": {hermes.Responses, replay{"responses": "200 responses-provider-error.json"}, `HTTP 400: mock refuses` + refused},
		"refused file":         {hermes.Responses, replay{"responses": "400 file400.json"}, ` asked=0 .*HTTP 400: Inline image.*`},
		"wrong key":            {hermes.Auto, replay{"models": "401 401.json"}, ` asked=0 .*the key is refused.*`},
		"allowed":              {hermes.Auto, replay{"events": "200 runs-approval-once.sse", "approval": "200 approval.json"}, `Let me check\.<terminal rm -rf [^<]*><failed=false >` + fine + `1 <nil>`},
		"denied":               {hermes.Auto, replay{"events": "200 runs-approval-deny.sse", "approval": "200 approval.json"}, `Let me check\.<terminal rm -rf [^<]*><failed=true >` + fine + `1 <nil>`},
		"late answer":          {hermes.Auto, replay{"events": "200 runs-approval-deny.sse", "approval": "409 approval-late.json"}, `.*\[the answer came after.*` + fine + `1 <nil>`},
		"bad answer":           {hermes.Auto, replay{"events": "200 runs-approval-deny.sse", "approval": "400 approval-bad.json"}, `.*\[Hermes was not given.*Invalid approval.*` + fine + `1 <nil>`},
		"run error":            {hermes.Auto, replay{"events": "200 runs-provider-error.sse"}, refused},
		"stopped there":        {hermes.Auto, replay{"events": "200 runs-stop.sse"}, ` asked=0 .*the run was stopped there.*`},
		"found stopped":        {hermes.Auto, replay{"run_1": "200 run-cancelled.json"}, `\[.*broke off.*\] asked=0 .*the run was stopped there.*`},
		"found gone":           {hermes.Auto, replay{"stop": "404 stop-late.json"}, `\[[^[]*broke off[^[]*\] asked=0 .*lost it.*`},
		"found waiting":        {hermes.Auto, replay{"run_1": "200 run-waiting.json", "stop": "200 stop.json"}, `\[.*broke off.*\]\[denied a command[^[]*\] asked=0 seen enough`},
	} {
		used = append(used, test.replay)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			routes, answered := maps.Clone(base), make(chan struct{})
			maps.Copy(routes, test.replay)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				route := path.Base(r.URL.Path)
				if route == "runs" {
					fmt.Fprint(w, `{"run_id": "run_1"}`)
					return
				}
				var status int
				var file string
				_, _ = fmt.Sscan(routes[route], &status, &file)
				recording, _ := os.ReadFile(filepath.Join(dir, file))
				w.WriteHeader(cmp.Or(status, http.StatusNotFound))
				// A run that requests approval continues only after the answer.
				before, after, asks := strings.Cut(string(recording), `data: {"event": "approval.responded"`)
				fmt.Fprint(w, before)
				if asks {
					w.(http.Flusher).Flush()
					select {
					case <-answered:
					case <-time.After(time.Minute):
					}
					fmt.Fprint(w, `data: {"event": "approval.responded"`+after)
				} else if route == "approval" && status == http.StatusOK {
					close(answered)
				}
			}))
			defer server.Close()
			host := &agenttest.Host{OnEvent: func(event agent.Event) {
				if note, _ := event.(agent.Note); strings.Contains(string(note), "the answer") {
					close(answered)
				} else if strings.HasPrefix(string(note), "denied") {
					cancel(errors.New("seen enough"))
				}
			}}
			err := host.RunTurn(ctx, t, newAgent(t, remote(server.URL, test.api)), agent.Turn{Prompt: "hi"})
			if got := outline(host, err); !regexp.MustCompile("^" + test.want + "$").MatchString(got) {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if !strings.Contains(fmt.Sprint(used), " "+file.Name()) && file.Name() != "README.md" {
			t.Errorf("%s is not replayed", file.Name())
		}
	}
}
