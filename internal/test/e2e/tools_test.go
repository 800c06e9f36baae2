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

// toolCall is the directive that has the scripted agent call one of Errand's tools.
func toolCall(tool, arguments string) string { return fmt.Sprintf("@@mcp %s %q\n", tool, arguments) }

// A toolChat is a server whose agent has tools, and a chat with it.
type toolChat struct {
	*site
	chatPlatform
	srv *server
}

func newToolChat(t *testing.T, agentKeys, channelKeys, more string) *toolChat {
	p := fakeWeCom(t)
	s := newSite(t, oneAgent(acpEntry(agentKeys))+p.channel(channelKeys)+more)
	return &toolChat{s, p, s.online()}
}

// begin has a user write a prompt, and returns its run.
func (c *toolChat) begin(user, prompt string) (id string) {
	c.site.t.Helper()
	mark := fmt.Sprintf("[%s %d]", user, len(c.Calls(user)))
	c.Say(user, mark+"\n"+prompt)
	pollUntil(c.site.t, "the run is there", func() bool {
		page, err := c.srv.api.Runs(c.site.t.Context(), "", "", 100)
		check(c.site.t, err)
		for _, r := range page.Items {
			if strings.HasPrefix(r.Prompt, mark) {
				id = r.ID
			}
		}
		return id != ""
	})
	return id
}

// turn returns the answer to a user's prompt, once the chat has it.
func (c *toolChat) turn(user, prompt string) string {
	c.site.t.Helper()
	id := c.begin(user, prompt)
	c.srv.delivered(id)
	return strings.TrimSpace(c.srv.reply(id))
}

func TestAnAgentHasOnlyItsOwnTools(t *testing.T) {
	t.Parallel()
	srv := newSite(t, oneAgent(acpEntry(`tools: [schedule, fetch], tool_rules: {deny: ["*_change"]}`))).serve()
	wantEqual(t, "the tools", srv.reply(srv.prompt("", "@@tools")), "fetch schedule_add schedule_list")
	contains(t, srv.reply(srv.prompt("", toolCall("send", `{"text": "hi"}`))), "error: ", "send")
	id := srv.prompt("", toolCall("schedule_change", `{"name": "x", "action": "remove"}`))
	contains(t, srv.reply(id), "error: ", "not allowed")
	wantEqual(t, "the traced call", srv.traced(id, trace.Call), "schedule_change")
}

func TestAStepWithNarrowedEffectsHasNoTools(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneAgent(acpEntry("tools: [run]")))
	wantOutput(t, s.runDraft(0, `steps: [{id: a, agent: bot, prompt: "@@tools"}]`), `"run_read"`)
	contains(t, s.runDraft(1, `steps: [{id: a, agent: bot, prompt: "@@tools", effects: [read]}]`).Error, "the session has the MCP servers []")
}

func TestASessionsTokenOpensNothingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneAgent(acpEntry("tools: [run]")))
	srv := s.serve()
	contains(t, srv.reply(srv.prompt("one", "@@token one")), "Bearer [secret]")
	srv.reply(srv.prompt("two", "@@token two"))
	own, other := s.read("one"), s.read("two")
	if own == other || srv.reply(srv.prompt("one", "@@pid")) == srv.reply(srv.prompt("two", "@@pid")) {
		t.Error("two conversations share a token or a process")
	}
	for _, route := range []string{"GET /api/runs", "POST /api/questions/x", "POST /v1/responses", "GET /", "GET /mcp/../api/runs"} {
		method, path, _ := strings.Cut(route, " ")
		wantProblem(t, srv.request(method, path, "", "Authorization", own), http.StatusUnauthorized)
	}

	call := func(token string) apiResponse {
		return srv.request("POST", "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_read", "arguments": {"run": "x"}}}`,
			"Authorization", token, "Accept", "application/json, text/event-stream")
	}
	refusal, err := io.ReadAll(call(own).Body)
	check(t, err)
	contains(t, string(refusal), "only during a turn")
	wantProblem(t, call(own+"x"), http.StatusUnauthorized)
	wantProblem(t, call(""), http.StatusUnauthorized)
}

func TestSendAndAskTools(t *testing.T) {
	t.Parallel()
	c := newToolChat(t, "tools: [send, ask]", "", "")
	c.write("report.txt", "figures")
	c.write(".env", "KEY=1")
	id := c.begin(userAlice, toolCall("send", `{"text": "Here it is.", "files": ["report.txt"]}`)+
		toolCall("send", `{"files": [".env"]}`)+toolCall("ask", `{"question": "Which colour?"}`))
	c.shows(userAlice, "Which colour?")
	c.Say(userBob, "/answer "+id+"-1 red")
	c.shows(userBob, english.NotYours)
	c.Say(userAlice, "blue")
	contains(t, c.srv.reply(id), "on its way", "error: nothing was sent, because of .env", "\nblue")
	c.srv.delivered(id)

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
	srv := newSite(t, oneAgent(acpEntry("tools: [ask]"))).serve()
	id := srv.prompt("", toolCall("ask", `{"question": "Well?"}`))
	srv.event(id, trace.QuestionAsked, "")
	r, err := srv.api.Cancel(t.Context(), id, client.CancelRequest{})
	check(t, err)
	wantEqual(t, "the run", srv.settled(r.ID).Status, "cancelled")
	wantEqual(t, "the question", srv.event(id, trace.QuestionClosed, "").Status, "expired")
}

func TestScheduleToolsKeepToTheirConversation(t *testing.T) {
	t.Parallel()
	c := newToolChat(t, "tools: [schedule]", "", "")
	added := c.turn(userAlice, toolCall("schedule_add", `{"prompt": "stand up", "cron": "0 9 * * *", "zone": "asia/shanghai"}`))
	contains(t, added, "09:00:00 +08:00")
	remove := toolCall("schedule_change", fmt.Sprintf(`{"name": %q, "action": "remove"}`, strings.Fields(added)[1]))

	theirs := c.turn(userBob, toolCall("schedule_list", "")+remove)
	contains(t, theirs, "There are 0 schedules", "error: this conversation has no schedule")
	contains(t, c.turn(userAlice, toolCall("schedule_add", `{"prompt": "spin", "every": "1s"}`)), "at most once a minute")
	contains(t, c.turn(userAlice, toolCall("schedule_add", `{"prompt": "late", "at": "2020-01-01 09:00"}`)), "in the past", "It is now")
	contains(t, c.turn(userAlice, toolCall("schedule_list", "")+remove+toolCall("schedule_list", "")), "There are 1 ", "removed", "There are 0 ")
}

func TestAScheduledRunAddsNoSchedulesByDefault(t *testing.T) {
	t.Parallel()
	prompt := inline(toolCall("schedule_add", `{"prompt": "more", "in": "1h"}`))
	c := newToolChat(t, "tools: [schedule]", "", fmt.Sprintf(`schedules:
  plain: {cron: "@yearly", to: chat/%[1]s, prompt: %[2]s}
  trusted: {cron: "@yearly", to: chat/%[1]s, prompt: %[2]s, may_schedule: true}
`, userAlice, prompt))
	for name, want := range map[string]string{"plain": "cannot add schedules", "trusted": "runs next on"} {
		r, err := c.srv.api.RunSchedule(t.Context(), name)
		check(t, err)
		contains(t, c.srv.reply(r.ID), want)
	}
}

func TestFlowToolsStartOnlyWhatIsOnOffer(t *testing.T) {
	t.Parallel()
	c := newToolChat(t, "tools: [flow]", "offers: [double, again]", "")
	for name, steps := range map[string]string{
		"double": `[{id: twice, set: "{{ input.n * 2 }}"}]`,
		"hidden": `[{id: it, set: 1}]`,
		"again":  fmt.Sprintf(`[{id: more, agent: bot, prompt: %s}]`, inline(toolCall("flow_run", `{"flow": "again"}`))),
	} {
		c.write("flows/"+name+".yaml", "steps: "+steps)
		c.errand(0, "flow", "publish", name)
	}
	listed := c.turn(userAlice, toolCall("flow_list", ""))
	contains(t, listed, "There are 2 flows", "double")
	wantNone(t, listed, "hidden")
	contains(t, c.turn(userAlice, toolCall("flow_run", `{"flow": "hidden"}`)), `error: no flow "hidden" is on offer`)

	doubled := c.turn(userAlice, toolCall("flow_run", `{"flow": "double", "input": "{\"n\": 21}"}`))
	contains(t, doubled, `"status":"succeeded"`, `"output":42`)
	read := toolCall("run_read", fmt.Sprintf(`{"run": %q}`, regexp.MustCompile(`[0-9a-z]{16}`).FindString(doubled)))
	contains(t, c.turn(userAlice, read), `"output":42`)
	contains(t, c.turn(userBob, read), "error: this conversation has no run")

	contains(t, c.turn(userAlice, toolCall("flow_run", `{"flow": "again"}`)), "a chain of 2 runs, which is the limit")
	many := c.turn(userBob, strings.Repeat(toolCall("flow_run", `{"flow": "double", "input": "{\"n\": 1}"}`), 11))
	wantEqual(t, "runs started", strings.Count(many, "succeeded"), 10)
	contains(t, many, "its limit of 10 new runs")
}
