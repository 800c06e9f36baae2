package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"errand/internal/client"
)

// columns runs a command, and returns its output with single spaces.
func (f *fixture) columns(args ...string) string {
	f.t.Helper()
	stdout, _ := f.run(0, args...)
	return strings.Join(strings.Fields(stdout), " ")
}

func TestPeopleBudgetsAndAudit(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	config := botConfig(acpEntry("price: {input: 1, output: 2}")) + chat.channelConfig("agent: bot") +
		"people:\n  olga: {role: owner, ids: [chat/" + userAlice + "]}\n"
	f := newFixture(t, config)
	srv := f.serveHealthy()

	f.run(0, "people", "add", "ann", "--full-name", "Ann Lee", "--daily-usd", "$2")
	f.run(1, "people", "add", "ann")
	f.run(1, "people", "set", "anne", "--role", "viewer")
	f.run(1, "people", "set", "olga", "--role", "viewer")
	f.run(2, "people", "set", "ann", "--role", "boss")
	f.run(2, "people", "set", "ann", "--daily-usd", "NaN")
	f.run(2, "people", "set", "ann", "--id", "1002")
	f.run(1, "people", "set", "ann", "--id", "chat/"+userAlice)
	chat.Say(userOutsider, "hello")
	code := regexp.MustCompile(`[A-Z2-7]{8}`).FindString(chat.awaitText(userOutsider, "not on this bot's list")[0].Text)
	wantContains(t, f.columns("pair", "approve", code, "--as", "ann"), "as ann")
	f.run(0, "people", "set", "ann", "--email", "ann@example.com")
	wantContains(t, f.columns("people"), "ann member stored Ann Lee ann@example.com chat/6666 daily_usd: 2", "olga owner errand.yaml")

	chat.Say(userOutsider, "@@usage 1000000 500000 @@say a private answer")
	chat.awaitText(userOutsider, "has used $2.00 of a daily budget of $2.00")
	chat.Say(userOutsider, "@@say more")
	chat.awaitText(userOutsider, "could not be done")
	annToken := decodeBody[struct{ Token string }](t, srv.request("POST", "/api/tokens", `{"person": "ann"}`), http.StatusCreated).Token
	asAnn := func(method, path, body string) apiResponse {
		return srv.request(method, path, body, "Authorization", "Bearer "+annToken)
	}
	const turn = `{"agent": "bot", "prompt": "@@usage 1000000 0 @@cost 25 USD @@say again"}`
	wantProblem(t, asAnn("POST", "/api/runs", turn), http.StatusTooManyRequests, "$2.00", "resets at")
	wantProblem(t, asAnn("GET", "/api/audit", ""), http.StatusForbidden)
	wantProblem(t, asAnn("PUT", "/api/people/ann", `{"role": "owner"}`), http.StatusForbidden)
	chat.Say(userAlice, "/budget ann +5")
	chat.awaitText(userAlice, "raised by $5.00")
	again := decodeBody[client.Run](t, asAnn("POST", "/api/runs?wait=true", turn), http.StatusCreated)
	limits := decodeBody[client.Page[client.BudgetLimit]](t, asAnn("GET", "/api/budgets", ""), http.StatusOK).Items
	if len(limits) != 1 || limits[0].Account != "ann" || limits[0].Used != 2.25 || limits[0].Limit != 7 {
		t.Errorf("her limits are %+v", limits)
	}
	f.run(0, "ask", "--agent", "echo", "hello")
	wantContains(t, f.columns("usage"), "ann bot - 2 2000000 500000 $2.25", "owner echo - 1 0 0 unknown")
	wantContains(t, f.columns("usage", "--by-day"), "DAY PERSON")
	wantContains(t, f.columns("runs"), " ann api bot")
	wantContains(t, f.columns("show", again.ID), ", for ann")

	f.write("gate.yaml", `steps: [{id: gate, approve: "A private question?"}]`)
	f.run(0, "flow", "publish", "gate.yaml")
	waiting := decodeBody[client.Run](t, asAnn("POST", "/api/runs", `{"flow": "gate"}`), http.StatusCreated)
	wantContains(t, f.columns("questions"), "For Ann Lee, who asked: gate")
	f.run(0, "answer", waiting.ID+"-1", "allow")
	f.run(0, "flow", "remove", "gate")
	f.run(1, "flow", "remove", "missing")
	draft := decodeBody[client.DraftFile](t, srv.request("PUT", "/api/drafts/plan", `{"source": "private", "revision": ""}`), http.StatusOK)
	srv.request("DELETE", "/api/drafts/plan?revision="+draft.Revision, "")
	f.run(0, "bind", "chat", "--sender", userBob, "--agent", "echo")
	f.run(0, "bind", "chat", "--sender", userBob, "--remove")
	f.run(0, "schedule", "add", "daily", "--every", "24h", "a private prompt")
	f.run(0, "backup", "../backup.zip")
	f.run(0, "people", "remove", "ann")
	f.writeConfig(config + "  vera: {role: viewer}\n")
	srv.awaitOutput(srv.stderr, "config reloaded")
	f.run(0, "stop")

	log := f.columns("audit")
	wantContains(t, log, "owner person.save ann member, daily_usd: 2", "owner pairing.approve chat/6666 ann", "olga budget.raise ann +$5.00",
		"owner flow.publish gate version 1", "owner question.answer "+waiting.ID+"-1 approve: allowed, in a run of ann", "owner flow.remove gate",
		"owner draft.save plan", "owner draft.remove plan", "owner binding.save chat/sender/1002 answered by echo", "owner binding.remove chat/sender/1002",
		"owner schedule.add daily", "owner backup.download", "owner person.remove ann", "errand.yaml config.reload", "people.vera", "owner server.stop")
	wantAbsent(t, log, "private", "missing", annToken, "agents.bot", "channels.chat")
	newest := runJSON[client.Page[client.AuditEntry]](f, 0, "audit", "--limit", "1")
	older := runJSON[client.Page[client.AuditEntry]](f, 0, "audit", "--limit", "1", "--before", newest.Next)
	wantEqual(t, "the last actions", older.Items[0].Action+" "+newest.Items[0].Action, "config.reload server.stop")
}

func TestWarningsAboutPeopleAndBudgets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `offers: [priced, nothing]
people: {ann: {ids: [gone/1]}}
agents:
  priced: {kind: command, command: [cat], dir: agent, price: {input: 1, output: 1}, budget: {daily_usd: 1}}
  unpriced: {kind: command, command: [cat], dir: agent, budget: {daily_usd: 1}}
  counted: {kind: command, command: [cat], dir: agent, budget: {daily_tokens: 1}}
`)
	srv := f.serve()
	srv.awaitOutput(srv.stderr, "person ann has the id gone/1")
	wantContains(t, srv.stderr.String(), `offers \"nothing\"`, "agent unpriced has no price")
	wantAbsent(t, srv.stderr.String(), "agent priced", "agent counted", `offers \"priced`)
}
