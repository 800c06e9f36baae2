package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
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

// With trackerFlag, the test binary acts as an MCP server. The check is in init because the testing package
// would reject the flag.
func init() {
	if len(os.Args) > 1 && os.Args[1] == trackerFlag {
		_ = newTrackerServer().Run(context.Background(), &sdk.StdioTransport{})
		os.Exit(0)
	}
}

func newTrackerServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	type input struct {
		Title string `json:"title,omitempty"`
	}
	// Sandboxed processes can have the same id, so a random number stands in for it.
	pid := rand.Uint64()
	for name, do := range map[string]func(input) string{
		"create_issue": func(in input) string { return "created " + in.Title },
		"delete_all":   func(input) string { return "deleted" },
		"pid":          func(input) string { return fmt.Sprint(pid) },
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
	return fmt.Sprintf("{command: %s, env: {TRACKER_KEY: %s}}", toJSON([]string{self, trackerFlag}), trackerKey)
}

func TestGatewayRulesAndCredentials(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry(`tools: [tracker], tool_rules: {ask: ["tracker_create*"], deny: [tracker_delete_all]}`))+
		fmt.Sprintf("mcp:\n  tracker: %[1]s\n  other: %[1]s\n", trackerEntry(t)))
	srv := f.serve()
	wantEqual(t, "the tools", srv.awaitReply(srv.startTurn("", "@@tools")), "tracker_crash tracker_create_issue tracker_environment tracker_pid")
	wantContains(t, srv.awaitReply(srv.startTurn("", toolCall("tracker_delete_all", ""))), "error: ", "not allowed")
	wantContains(t, srv.awaitReply(srv.startTurn("", toolCall("other_pid", ""))), "error: ")

	for answer, want := range map[string]string{"allow": "created Leak", "deny": "not allowed"} {
		id := srv.startTurn("", toolCall("tracker_create_issue", `{"title": "Leak"}`))
		asked := srv.awaitEventType(id, trace.QuestionAsked, "")
		wantContains(t, asked.Text+asked.Input, "tracker_create_issue", "Leak")
		_, err := srv.api.Answer(t.Context(), asked.ID, answer)
		check(t, err)
		wantContains(t, srv.awaitReply(id), want)
		wantEqual(t, "the traced call", srv.traceText(id, trace.Call), "tracker_create_issue")
	}

	id := srv.startTurn("", toolCall("tracker_environment", "")+"@@env")
	wantContains(t, srv.awaitReply(id), "TRACKER_KEY=[secret]")
	wantEqual(t, "mentions of the variable", strings.Count(srv.awaitReply(id), "TRACKER_KEY"), 1)
	wantAbsent(t, srv.awaitReply(id)+toJSON(srv.events(id))+srv.stderr.String(), trackerKey, token)
	wantContains(t, toJSON(runJSON[client.Checkup](f, 0, "doctor")), "mcp tracker", "it offers 5 tools")
}

func TestGatewayRestartsADeadServer(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, botConfig(acpEntry("tools: [tracker, broken]"))+
		"mcp:\n  tracker: "+trackerEntry(t)+"\n  broken: {command: [sh, -c, 'echo no licence >&2']}\n").serve()
	id := srv.startTurn("", toolCall("tracker_pid", "")+toolCall("tracker_crash", "")+toolCall("tracker_pid", ""))
	lines := strings.Fields(srv.awaitReply(id))
	wantContains(t, srv.awaitReply(id), "error: the MCP server tracker", "out of luck")
	if first, last := lines[0], lines[len(lines)-1]; first == last || strings.Trim(first+last, "0123456789") != "" {
		t.Errorf("want two processes, got %q", lines)
	}
	wantContains(t, srv.traceText(id, trace.Note), "is started again")

	id = srv.startTurn("", "@@tools")
	wantContains(t, srv.awaitReply(id), "tracker_pid")
	wantContains(t, srv.traceText(id, trace.Note), "the MCP server broken", "no licence")
}

func TestGatewayToAServerOverHTTP(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return newTrackerServer() }, nil))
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
	srv := newFixture(t, botConfig(acpEntry("tools: [tracker, locked]"))+fmt.Sprintf(`mcp:
  tracker: {url: "%[1]s/mcp", headers: {Authorization: "Bearer %[2]s"}}
  locked: {url: "%[1]s/secret-path"}
`, remote.URL, trackerKey)).serve()
	for range 2 {
		wantEqual(t, "the result", srv.awaitReply(srv.startTurn("", toolCall("tracker_create_issue", `{"title": "one"}`))), "created one\n")
		restart()
	}
	refused := srv.awaitReply(srv.startTurn("", toolCall("locked_pid", "")))
	wantContains(t, refused, "error: the MCP server locked", "Unauthorized")
	wantAbsent(t, refused, "secret-path")
}

func TestInvalidToolAndMCPConfigIsRefused(t *testing.T) {
	t.Parallel()
	_, faults := newFixture(t, botConfig(acpEntry("tools: [shedule]"))+"mcp:\n  send: {command: x}\n  my_server: {url: 'http://a.test', command: x}\n").run(2, "status")
	wantContains(t, faults, `did you mean "schedule"?`, "tools of Errand's own", "letters, digits and hyphens", "either command or url")
}
