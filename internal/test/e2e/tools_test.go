package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// toolCall returns the directive that makes the scripted agent call one of Errand's tools.
func toolCall(tool, arguments string) string { return fmt.Sprintf("@@mcp %s %q\n", tool, arguments) }

// A toolFixture is a server whose agent has tools, together with a fake chat platform.
type toolFixture struct {
	*fixture
	chatPlatform
	srv *server
}

func newToolFixture(t *testing.T, agentKeys, channelKeys, more string) *toolFixture {
	p := fakeWeCom(t)
	f := newFixture(t, botConfig(acpEntry(agentKeys))+p.channelConfig(channelKeys)+more)
	return &toolFixture{f, p, f.serveHealthy()}
}

// startTurn sends a prompt from a user, and returns the id of its run.
func (c *toolFixture) startTurn(user, prompt string) (id string) {
	c.fixture.t.Helper()
	mark := fmt.Sprintf("[%s %d]", user, len(c.Calls(user)))
	c.Say(user, mark+"\n"+prompt)
	pollUntil(c.fixture.t, "the run is there", func() bool {
		page, err := c.srv.api.Runs(c.fixture.t.Context(), "", "", 100)
		check(c.fixture.t, err)
		for _, r := range page.Items {
			if strings.HasPrefix(r.Prompt, mark) {
				id = r.ID
			}
		}
		return id != ""
	})
	return id
}

// runTurn sends a prompt from a user, waits until the answer is delivered, and returns the answer.
func (c *toolFixture) runTurn(user, prompt string) string {
	c.fixture.t.Helper()
	id := c.startTurn(user, prompt)
	c.srv.awaitDelivered(id)
	return strings.TrimSpace(c.srv.awaitReply(id))
}

func TestAnAgentHasOnlyItsOwnTools(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, botConfig(acpEntry(`tools: [schedule, fetch], tool_rules: {deny: ["*_change"]}`))).serve()
	wantEqual(t, "the tools", srv.awaitReply(srv.startTurn("", "@@tools")), "fetch schedule_add schedule_list")
	wantContains(t, srv.awaitReply(srv.startTurn("", toolCall("send", `{"text": "hi"}`))), "error: ", "send")
	id := srv.startTurn("", toolCall("schedule_change", `{"name": "x", "action": "remove"}`))
	wantContains(t, srv.awaitReply(id), "error: ", "not allowed")
	wantEqual(t, "the traced call", srv.traceText(id, trace.Call), "schedule_change")
}

func TestAStepWithNarrowedEffectsHasNoTools(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("tools: [run]")))
	wantOutput(t, f.runDraft(0, `steps: [{id: a, agent: bot, prompt: "@@tools"}]`), `"run_read"`)
	wantContains(t, f.runDraft(1, `steps: [{id: a, agent: bot, prompt: "@@tools", effects: [read]}]`).Error, "the session has the MCP servers []")
}

func TestSessionTokenWorksOnlyForTools(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("tools: [run]")))
	srv := f.serve()
	wantContains(t, srv.awaitReply(srv.startTurn("one", "@@token one")), "Bearer [secret]")
	srv.awaitReply(srv.startTurn("two", "@@token two"))
	own, other := f.read("agent/one"), f.read("agent/two")
	// Sandboxed processes can have the same id, but each process has its own TMPDIR.
	if own == other || srv.awaitReply(srv.startTurn("one", "@@env")) == srv.awaitReply(srv.startTurn("two", "@@env")) {
		t.Error("two conversations share a token or a process")
	}
	tools := &server{process: srv.process, url: strings.TrimSuffix(f.read("agent/one.url"), "/mcp")}
	for _, route := range []string{"GET /api/runs", "POST /api/questions/x", "POST /v1/responses", "GET /mcp/../api/runs"} {
		method, path, _ := strings.Cut(route, " ")
		wantProblem(t, srv.request(method, path, "", "Authorization", own), http.StatusUnauthorized)
		wantProblem(t, tools.request(method, path, "", "Authorization", own), http.StatusUnauthorized)
	}
	wantProblem(t, tools.request("GET", "/", "", "Authorization", own), http.StatusUnauthorized)
	wantProblem(t, srv.request("POST", "/mcp", "{}", "Authorization", own), http.StatusUnauthorized)

	call := func(token string) apiResponse {
		return tools.request("POST", "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_read", "arguments": {"run": "x"}}}`,
			"Authorization", token, "Accept", "application/json, text/event-stream")
	}
	refusal, err := io.ReadAll(call(own).Body)
	check(t, err)
	wantContains(t, string(refusal), "only during a turn")
	wantProblem(t, call(own+"x"), http.StatusUnauthorized)
	wantProblem(t, call(""), http.StatusUnauthorized)
	wantProblem(t, call("Bearer "+token), http.StatusUnauthorized)
}

func TestSendAndAskTools(t *testing.T) {
	t.Parallel()
	c := newToolFixture(t, "tools: [send, ask]", "", "")
	c.write("agent/report.txt", "figures")
	c.write("agent/.env", "KEY=1")
	id := c.startTurn(userAlice, toolCall("send", `{"text": "Here it is.", "files": ["report.txt"]}`)+
		toolCall("send", `{"files": [".env"]}`)+toolCall("ask", `{"question": "Which colour?"}`))
	c.awaitText(userAlice, "Which colour?")
	c.Say(userBob, "/answer "+id+"-1 red")
	c.awaitText(userBob, english.NotYours)
	c.Say(userAlice, "blue")
	wantContains(t, c.srv.awaitReply(id), "on its way", "error: nothing was sent, because of .env", "\nblue")
	c.srv.awaitDelivered(id)

	bubbles := c.Bubbles(userAlice)
	if len(bubbles) < 3 || bubbles[0].Text != "Here it is." || bubbles[1].File == nil || string(bubbles[1].File.Data) != "figures" {
		t.Errorf("the chat shows %s", bubbles)
	}
	c.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool {
		return !slices.ContainsFunc(bubbles, func(b channeltest.Bubble) bool { return b.Open })
	})
}

func TestCancelEndsAToolsQuestion(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, botConfig(acpEntry("tools: [ask]"))).serve()
	id := srv.startTurn("", toolCall("ask", `{"question": "Well?"}`))
	srv.awaitEventType(id, trace.QuestionAsked, "")
	r, err := srv.api.Cancel(t.Context(), id, client.CancelRequest{})
	check(t, err)
	wantEqual(t, "the run", srv.awaitSettled(r.ID).Status, "cancelled")
	wantEqual(t, "the question", srv.awaitEventType(id, trace.QuestionClosed, "").Status, "expired")
}

func TestScheduleToolsSeeOnlyTheirConversation(t *testing.T) {
	t.Parallel()
	c := newToolFixture(t, "tools: [schedule]", "", "")
	added := c.runTurn(userAlice, toolCall("schedule_add", `{"prompt": "stand up", "cron": "0 9 * * *", "zone": "asia/shanghai"}`))
	wantContains(t, added, "09:00:00 +08:00")
	remove := toolCall("schedule_change", fmt.Sprintf(`{"name": %q, "action": "remove"}`, strings.Fields(added)[1]))

	theirs := c.runTurn(userBob, toolCall("schedule_list", "")+remove)
	wantContains(t, theirs, "There are 0 schedules", "error: this conversation has no schedule")
	wantContains(t, c.runTurn(userAlice, toolCall("schedule_add", `{"prompt": "spin", "every": "1s"}`)), "at most once a minute")
	wantContains(t, c.runTurn(userAlice, toolCall("schedule_add", `{"prompt": "late", "at": "2020-01-01 09:00"}`)), "in the past", "It is now")
	wantContains(t, c.runTurn(userAlice, toolCall("schedule_list", "")+remove+toolCall("schedule_list", "")), "There are 1 ", "removed", "There are 0 ")
}

func TestAScheduledRunAddsNoSchedulesByDefault(t *testing.T) {
	t.Parallel()
	prompt := toJSON(toolCall("schedule_add", `{"prompt": "more", "in": "1h"}`))
	c := newToolFixture(t, "tools: [schedule]", "", fmt.Sprintf(`schedules:
  plain: {cron: "@yearly", to: chat/%[1]s, prompt: %[2]s}
  trusted: {cron: "@yearly", to: chat/%[1]s, prompt: %[2]s, may_schedule: true}
`, userAlice, prompt))
	for name, want := range map[string]string{"plain": "cannot add schedules", "trusted": "runs next on"} {
		r, err := c.srv.api.RunSchedule(t.Context(), name)
		check(t, err)
		wantContains(t, c.srv.awaitReply(r.ID), want)
	}
}

func TestFlowToolsStartOnlyOfferedFlows(t *testing.T) {
	t.Parallel()
	c := newToolFixture(t, "tools: [flow]", "offers: [double, again]", "")
	for name, steps := range map[string]string{
		"double": `[{id: twice, set: "{{ input.n * 2 }}"}]`,
		"hidden": `[{id: it, set: 1}]`,
		"again":  fmt.Sprintf(`[{id: more, agent: bot, prompt: %s}]`, toJSON(toolCall("flow_run", `{"flow": "again"}`))),
	} {
		c.write("flows/"+name+".yaml", "steps: "+steps)
		c.run(0, "flow", "publish", name)
	}
	listed := c.runTurn(userAlice, toolCall("flow_list", ""))
	wantContains(t, listed, "There are 2 flows", "double")
	wantAbsent(t, listed, "hidden")
	wantContains(t, c.runTurn(userAlice, toolCall("flow_run", `{"flow": "hidden"}`)), `error: no flow "hidden" is on offer`)

	doubled := c.runTurn(userAlice, toolCall("flow_run", `{"flow": "double", "input": "{\"n\": 21}"}`))
	wantContains(t, doubled, `"status":"succeeded"`, `"output":42`)
	read := toolCall("run_read", fmt.Sprintf(`{"run": %q}`, regexp.MustCompile(`[0-9a-z]{16}`).FindString(doubled)))
	wantContains(t, c.runTurn(userAlice, read), `"output":42`)
	wantContains(t, c.runTurn(userBob, read), "error: this conversation has no run")

	wantContains(t, c.runTurn(userAlice, toolCall("flow_run", `{"flow": "again"}`)), "a chain of 2 runs, which is the limit")
	many := c.runTurn(userBob, strings.Repeat(toolCall("flow_run", `{"flow": "double", "input": "{\"n\": 1}"}`), 11))
	wantEqual(t, "runs started", strings.Count(many, "succeeded"), 10)
	wantContains(t, many, "its limit of 10 new runs")
}
