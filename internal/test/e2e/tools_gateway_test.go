package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/client"
	"errand/internal/core/trace"
)

const (
	trackerFlag = "-e2e.tracker"
	trackerKey  = "tracker-key-0123456789"
)

// With trackerFlag the test binary is an MCP server. This cannot wait for the flags to be parsed.
func init() {
	if len(os.Args) > 1 && os.Args[1] == trackerFlag {
		_ = tracker().Run(context.Background(), &sdk.StdioTransport{})
		os.Exit(0)
	}
}

func tracker() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	type input struct {
		Title string `json:"title,omitempty"`
	}
	for name, do := range map[string]func(input) string{
		"create_issue": func(in input) string { return "created " + in.Title },
		"delete_all":   func(input) string { return "deleted" },
		"pid":          func(input) string { return fmt.Sprint(os.Getpid()) },
		"environment":  func(input) string { return strings.Join(os.Environ(), " ") },
		"crash":        func(input) string { fmt.Fprintln(os.Stderr, "out of luck"); os.Exit(3); return "" },
	} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(_ context.Context, _ *sdk.CallToolRequest, in input) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: do(in)}}}, nil, nil
		})
	}
	return server
}

func trackerEntry(t *testing.T) string {
	self, err := os.Executable()
	check(t, err)
	return fmt.Sprintf("{command: %s, env: {TRACKER_KEY: %s}}", inline([]string{self, trackerFlag}), trackerKey)
}

func TestGatewayRulesAndCredentials(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneAgent(acpEntry(`tools: [tracker], tool_rules: {ask: ["tracker_create*"], deny: [tracker_delete_all]}`))+
		fmt.Sprintf("mcp:\n  tracker: %[1]s\n  other: %[1]s\n", trackerEntry(t)))
	srv := s.serve()
	wantEqual(t, "the tools", srv.reply(srv.prompt("", "@@tools")), "tracker_crash tracker_create_issue tracker_environment tracker_pid")
	contains(t, srv.reply(srv.prompt("", toolCall("tracker_delete_all", ""))), "error: ", "not allowed")
	contains(t, srv.reply(srv.prompt("", toolCall("other_pid", ""))), "error: ")

	for answer, want := range map[string]string{"allow": "created Leak", "deny": "not allowed"} {
		id := srv.prompt("", toolCall("tracker_create_issue", `{"title": "Leak"}`))
		asked := srv.event(id, trace.QuestionAsked, "")
		contains(t, asked.Text+asked.Input, "tracker_create_issue", "Leak")
		_, err := srv.api.Answer(t.Context(), asked.ID, answer)
		check(t, err)
		contains(t, srv.reply(id), want)
		wantEqual(t, "the traced call", srv.traced(id, trace.Call), "tracker_create_issue")
	}

	id := srv.prompt("", toolCall("tracker_environment", "")+"@@env")
	contains(t, srv.reply(id), "TRACKER_KEY=[secret]")
	wantEqual(t, "mentions of the variable", strings.Count(srv.reply(id), "TRACKER_KEY"), 1)
	wantNone(t, srv.reply(id)+inline(srv.timeline(id))+srv.stderr.String(), trackerKey, token)
	contains(t, inline(jsonOf[client.Checkup](s, 0, "doctor")), "mcp tracker", "it offers 5 tools")
}

func TestGatewayRestartsADeadServer(t *testing.T) {
	t.Parallel()
	srv := newSite(t, oneAgent(acpEntry("tools: [tracker, broken]"))+
		"mcp:\n  tracker: "+trackerEntry(t)+"\n  broken: {command: [sh, -c, 'echo no licence >&2']}\n").serve()
	id := srv.prompt("", toolCall("tracker_pid", "")+toolCall("tracker_crash", "")+toolCall("tracker_pid", ""))
	lines := strings.Fields(srv.reply(id))
	contains(t, srv.reply(id), "error: the MCP server tracker", "out of luck")
	if first, last := lines[0], lines[len(lines)-1]; first == last || strings.Trim(first+last, "0123456789") != "" {
		t.Errorf("want two processes, got %q", lines)
	}
	contains(t, srv.traced(id, trace.Note), "is started again")

	id = srv.prompt("", "@@tools")
	contains(t, srv.reply(id), "tracker_pid")
	contains(t, srv.traced(id, trace.Note), "the MCP server broken", "no licence")
}

func TestGatewayToAServerOverHTTP(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tracker() }, nil))
	}
	restart()
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+trackerKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	srv := newSite(t, oneAgent(acpEntry("tools: [tracker, locked]"))+fmt.Sprintf(`mcp:
  tracker: {url: "%[1]s/mcp", headers: {Authorization: "Bearer %[2]s"}}
  locked: {url: "%[1]s/secret-path"}
`, remote.URL, trackerKey)).serve()
	for range 2 {
		wantEqual(t, "the result", srv.reply(srv.prompt("", toolCall("tracker_create_issue", `{"title": "one"}`))), "created one\n")
		restart()
	}
	refused := srv.reply(srv.prompt("", toolCall("locked_pid", "")))
	contains(t, refused, "error: the MCP server locked", "Unauthorized")
	wantNone(t, refused, "secret-path")
}

func TestFaultsInToolsAndServers(t *testing.T) {
	t.Parallel()
	_, faults := newSite(t, oneAgent(acpEntry("tools: [shedule]"))+"mcp:\n  send: {command: x}\n  my_server: {url: 'http://a.test', command: x}\n").errand(2, "status")
	contains(t, faults, `did you mean "schedule"?`, "tools of Errand's own", "letters, digits and hyphens", "either command or url")
}
