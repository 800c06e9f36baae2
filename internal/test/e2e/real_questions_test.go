//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

const (
	planText      = "# Plan\n\n1. Count the words"
	commitCommand = "git commit -am \"$(cat <<'EOF'\nfix(cart): don't round\n\nCo-Authored-By: Ann <ann@example.com>\nEOF\n)\""
	whichDatabase = `{"questions": [{%s"question": "Which database?", "header": "Database", "multiSelect": false, "options": [
		{"label": "Postgres", "description": "A server"}, {"label": "SQLite", "description": "A file"}]}]}`
)

// git runs git in the folder work, and returns its output.
func (f *fixture) git(args ...string) string {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "git", args...)
	cmd.Dir, cmd.Env = filepath.Join(f.dir, "work"), []string{"HOME=" + f.dir}
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// newRepository makes the folder work a repository with one file, and returns that file's path.
func (f *fixture) newRepository(name, content string) string {
	f.write("work/"+name, content)
	for _, line := range []string{"init -q", "config user.name Ann", "config user.email ann@example.com", "add .", "commit -qm First"} {
		f.git(strings.Fields(line)...)
	}
	return filepath.Join(f.dir, "work", name)
}

func TestRealAgentsAskSoThatAPersonCanAnswer(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	for name, test := range map[string]struct {
		setup agentSetup
		// asks means that the agent has a tool for questions.
		asks bool
	}{
		"claude": {realagent.Claude, true}, "qwen": {realagent.Qwen, true}, "codex": {codexWithQuestions, true},
		"gemini": {setup: realagent.Gemini}, "opencode": {setup: realagent.OpenCode},
	} {
		t.Run(name, func(t *testing.T) {
			if outside.Isolate(t) {
				answerRealAgent(t, name, test.setup, test.asks)
			}
		})
	}
}

// codexWithQuestions lets Codex ask outside its mode for planning.
func codexWithQuestions(t testing.TB, modelURL string) (command []string, env map[string]string) {
	command, env = realagent.Codex(t, modelURL)
	env["CODEX_CONFIG"] = `{"features": {"default_mode_request_user_input": true}}`
	return command, env
}

func answerRealAgent(t *testing.T, name string, setup agentSetup, asks bool) {
	f := newFixture(t, "")
	path := f.newRepository("a.txt", "one\ntwo\n")
	patch := "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.txt\n@@\n-two\n+2\n*** End Patch\nEOF"
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "keep the word", Answer: "I kept it."},
		realagent.Fixture{Prompt: "@@read", ReadPath: path, Calls: map[string]string{"read_file": toJSON(map[string]string{"file_path": path})}, Answer: "Read."},
		realagent.Fixture{
			Prompt: "@@write", Preamble: "This drops a word.", WritePath: path, WriteText: "one\n2\n", Answer: "Done, see above.",
			Calls: map[string]string{"exec_command": toJSON(map[string]string{"cmd": patch})},
		},
		realagent.Fixture{Prompt: "@@commit", Preamble: "Let me commit it.", Command: commitCommand, Answer: "Committed."},
		realagent.Fixture{Prompt: "@@touch", Command: "touch followed", Answer: "Touched."},
		realagent.Fixture{Prompt: "@@ask", Answer: "Noted.", Tool: "ask", Arguments: `{"question": "Which database?", "choices": ["Postgres", "SQLite"]}`, Calls: map[string]string{
			"AskUserQuestion": fmt.Sprintf(whichDatabase, ""), "ask_user_question": fmt.Sprintf(whichDatabase, ""),
			"request_user_input": fmt.Sprintf(whichDatabase, `"id": "db", `),
		}},
		realagent.Fixture{Prompt: "@@draft", WritePath: "plan.md", WriteText: planText, Answer: "Drafted."},
		realagent.Fixture{Prompt: "Implement the approved plan", Answer: "Started."},
		planFixture(name),
		realagent.Fixture{Answer: "A title"},
	)
	modelURL, lastRequest := model.Tap()
	command, env := setup(t, modelURL)
	chat := fakeTelegram(t)
	keys := `dir: work, effects: [read, command], commands: {allow: ["git *"]}`
	if !asks {
		keys += ", tools: [ask]"
	}
	f.writeConfig(botConfig(fmt.Sprintf("{preset: %s, command: %s, env: %s, handshake_timeout: %s, %s}",
		name, toJSON(command), toJSON(env), waitTimeout, keys)) + chat.channelConfig("admins: ["+userAlice+"]"))
	srv := f.serveHealthy()
	say := func(text string) client.Outcome {
		return decodeBody[client.Outcome](t, srv.request("POST", "/api/conversations/a/messages", toJSON(client.Message{Text: text})), 200)
	}
	ask := func(prompt string) (id string, asked trace.Event) {
		id = say(prompt).Run.ID
		return id, srv.awaitQuestion(id, 1)
	}
	srv.awaitReply(say("@@read").Run.ID)

	id, asked := ask("@@write")
	wantEqual(t, "the edit", fmt.Sprint(asked.Format, ": ", asked.Text), "diff: a.txt +1 −1")
	wantContains(t, asked.Input, " one\n-two\n+2\n")
	say("/deny keep the word")
	wantEqual(t, "the answer to a reason", srv.awaitReply(id), "This drops a word.\n\nI kept it.")
	wantEqual(t, "the file", f.read("work/a.txt"), "one\ntwo\n")

	id, asked = ask("@@write")
	srv.answer(asked, "allow")
	wantEqual(t, "the answer", srv.awaitReply(id), "This drops a word.\n\nDone, see above.")
	wantEqual(t, "the answer to a commit", srv.awaitReply(say("@@commit").Run.ID), "Committed.")
	wantContains(t, f.git("log", "-1", "--stat"), "fix(cart): don't round", "Co-Authored-By", "a.txt")

	choices := "1. Postgres: A server|2. SQLite: A file"
	if !asks {
		choices = "1. Postgres|2. SQLite"
	}
	for typed, want := range map[string]string{"2": "SQLite", "Whatever is cheap": "Whatever is cheap"} {
		if !asks && typed != "2" {
			continue
		}
		id, asked = ask("@@ask")
		wantContains(t, asked.Text, "Which database?")
		wantEqual(t, "the choices", strings.Join(asked.Choices.Lines(), "|"), choices)
		say(typed)
		wantEqual(t, "the answer to a choice", srv.awaitReply(id), "Noted.")
		wantContains(t, lastToolResult(model), want)
		wantAbsent(t, lastToolResult(model), "Postgres")
	}
	if !asks { // It has no tool of its own for that, so it has used Errand's.
		wantAbsent(t, strings.ToLower(fmt.Sprint(offeredTools(model))), "question", "ask_user")
	}
	followFlowToChat(t, f, srv, chat)

	if name == "opencode" {
		wantContains(t, say("/mode plan").Reply, english.NoPlanApproval)
		srv.awaitReply(say("@@plan").Run.ID)
		wantAbsent(t, fmt.Sprint(offeredTools(model)), "plan")
		return
	}
	chat.Say(userAlice, "/mode plan")
	turn := func(prompt string) (id string) {
		count := len(runJSON[client.Page[client.Run]](f, 0, "runs", "--limit", "100").Items) + 1
		chat.Say(userAlice, prompt)
		return srv.awaitRuns(count)[count-1]
	}
	switch name {
	case "claude":
		srv.awaitReply(turn("@@read"))
		writeClaudesPlan(t, lastRequest("@@read"))
	case "gemini":
		wantEqual(t, "the answer to a draft", srv.awaitReply(turn("@@draft")), "Drafted.")
	}
	for _, answer := range []string{"deny", "allow"} { // After a denial, the agent is still planning.
		id = turn("@@plan")
		asked = srv.awaitQuestion(id, 1)
		wantEqual(t, "the plan", strings.TrimSpace(fmt.Sprint(asked.Format, ": ", asked.Text, asked.Input)), "markdown: "+planText)
		srv.answer(asked, answer)
		reply := srv.awaitReply(id)
		srv.awaitDelivered(id)
		if name == "claude" && answer == "deny" {
			wantEqual(t, "the answer to a denial", reply, english.PlanDenied)
			srv.awaitReply(turn("Think again.")) // The scripted model calls no tool in a request that has a tool's result.
		}
	}
	wantContains(t, srv.awaitReply(id), "Started.")
	wantEqual(t, "how often the chat shows the plans", len(bubblesWith(chat.Bubbles(userAlice), "Count the words")), 2)
	chat.Say(userAlice, "/status")
	wantAbsent(t, bubblesWith(chat.awaitText(userAlice, "Session 1"), "Session 1")[0].Text, "Mode: plan")
	id = turn("@@commit")
	srv.awaitReply(id)
	wantContains(t, srv.traceText(id, trace.Permission), "git commit")
}

// planFixture makes the model put up the plan in the way that an agent expects.
func planFixture(name string) realagent.Fixture {
	if name == "codex" {
		return realagent.Fixture{Prompt: "@@plan", Answer: "Here it is.\n\n<proposed_plan>\n" + planText + "\n</proposed_plan>"}
	}
	arguments := map[string]string{"plan": planText}
	if name == "gemini" {
		arguments = map[string]string{"plan_filename": "plan.md"}
	}
	return realagent.Fixture{Prompt: "@@plan", Answer: "Started.", Calls: map[string]string{"ExitPlanMode": `{}`, "exit_plan_mode": toJSON(arguments)}}
}

// followFlowToChat starts a flow that has no chat. Its agent's request must go to the chat that the flow has asked.
func followFlowToChat(t *testing.T, f *fixture, srv *server, chat chatPlatform) {
	chat.Say(userAlice, "/whoami") // A bot cannot write first.
	id := srv.startDraft(`steps: [{id: q, ask: Where, schema: {enum: [here, there]}, to: chat/` + userAlice + `}, {id: a, agent: bot, prompt: "@@touch"}]`)
	chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, hasButtons), "here")
	request := chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return hasButtons(b) && strings.Contains(b.Text, "touch followed") })
	wantEqual(t, "how often "+request.Text+" has the command", strings.Count(request.Text, "touch followed"), 1)
	wantEqual(t, "questions in the inbox", len(runJSON[client.Page[client.Question]](f, 0, "questions").Items), 1)
	chat.Click(userAlice, userAlice, request, english.Allow)
	wantEqual(t, "the flow's output", srv.awaitReply(id), "Touched.")
	wantEqual(t, "the file", f.exists("work/followed"), true)
	chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.ID == request.ID && !hasButtons(b) })
}

// offeredTools lists the tools of all requests so far.
func offeredTools(model *realagent.Model) (tools []string) {
	for _, request := range model.Requests() {
		tools = append(tools, request.Tools...)
	}
	return tools
}

// writeClaudesPlan writes the file from which Claude Code takes a plan. It names that file to the model, at random.
func writeClaudesPlan(t *testing.T, request string) {
	path := regexp.MustCompile(`/[\w./-]+/plans/[\w-]+\.md`).FindString(request)
	if path == "" {
		t.Fatal("the request does not name the plan's file")
	}
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(planText), 0o600))
}

func lastToolResult(model *realagent.Model) (text string) {
	for _, request := range model.Requests() {
		for _, message := range request.Messages {
			if message.Role == "tool" {
				text = message.Text
			}
		}
	}
	return text
}

func TestOneChangeWithRealClaudeFromTelegram(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	f, p := newFixture(t, ""), fakeTelegram(t)
	path := f.newRepository("cart.py", "def total(items):\n    return round(sum(i.price for i in items))\n")
	edit := func(replacement string) map[string]string {
		return map[string]string{"Edit": toJSON(map[string]string{
			"file_path": path, "old_string": "    return round(sum(i.price for i in items))", "new_string": replacement,
		})}
	}
	var tests strings.Builder
	for i := range 20 {
		fmt.Fprintf(&tests, "def test_total_%d():\n    assert total([Item(%[1]d.25)]) == %[1]d.25\n", i)
	}
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "keep two decimals", Answer: "Shall I round to cents, then?"},
		realagent.Fixture{Prompt: "Yes, cents", Preamble: "I'll round to cents.", Calls: edit("    return round(sum(i.price for i in items), 2)"), Answer: "It now rounds to cents."},
		realagent.Fixture{Prompt: "Why", Preamble: "Let me read the cart.", ReadPath: path, Answer: "`total` rounds to whole dollars."},
		realagent.Fixture{Prompt: "Fix it", Preamble: "This changes the total of every open order.", Calls: edit("    return sum(i.price for i in items)"), Answer: "Fixed."},
		realagent.Fixture{Prompt: "Add tests", WritePath: filepath.Join(f.dir, "work", "test_cart.py"), WriteText: tests.String(), Answer: "There are 20 tests."},
		realagent.Fixture{Prompt: "Store", Calls: map[string]string{"AskUserQuestion": fmt.Sprintf(whichDatabase, "")}, Answer: "SQLite it is."},
		realagent.Fixture{Prompt: "Commit", Command: commitCommand, Answer: "Committed."},
		realagent.Fixture{Answer: "A title"},
	)
	f.writeConfig(botConfig(claudePreset(t, model.URL, "dir: work, effects: [read]")) + p.channelConfig("admins: ["+userAlice+"]"))
	srv := f.serveHealthy()
	question := func(text string) channeltest.Bubble {
		return p.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return len(b.Buttons) > 0 && strings.Contains(b.Text, text) })
	}
	p.Say(userAlice, "Why is the total wrong?")
	p.awaitText(userAlice, "whole dollars")
	p.Say(userAlice, "Fix it.")
	question("+    return sum(")
	p.Say(userAlice, "/deny keep two decimals")
	p.awaitText(userAlice, "Shall I")
	p.Say(userAlice, "Yes, cents.")
	p.Click(userAlice, userAlice, question(", 2)"), english.Allow)
	p.awaitText(userAlice, "rounds to cents")
	p.Say(userAlice, "Add tests.")
	long := question("test_cart.py +40")
	p.Say(userAlice, "Store the carts too.")
	p.awaitText(userAlice, english.WaitsForAnswer)
	p.Click(userAlice, userAlice, long, english.Allow)
	p.Click(userAlice, userAlice, question("Which database?"), "SQLite")
	p.awaitText(userAlice, "SQLite it is.")
	p.Say(userAlice, "Commit.")
	p.Click(userAlice, userAlice, question("git commit"), english.Allow)
	p.awaitText(userAlice, "Committed.")
	pollUntil(t, "all edits", srv.noDeliveryDue)

	wantContains(t, f.git("show"), "fix(cart): don't round", "+    return round(sum(i.price for i in items), 2)")
	var chat strings.Builder
	for _, b := range p.Bubbles(userAlice) {
		fmt.Fprintf(&chat, "%s\n---\n", b.Text)
		if len(b.Buttons) > 0 {
			t.Errorf("%s still has buttons", b)
		}
		if b.File != nil {
			wantContains(t, string(b.File.Data), "+def test_total_19")
		}
	}
	t.Log(chat.String())
	wantAbsent(t, chat.String(), "Let me read", "I'll round", `\n`, "/allow "+srv.awaitRuns(6)[1], english.Allowed, english.Denied)
	for _, once := range []string{"def total(items):\n-    return round(sum(i.price for i in items))\n+    return sum", "every open order", "git commit", "denied it: keep two decimals", "picked SQLite"} {
		wantEqual(t, "the count of "+once, strings.Count(chat.String(), once), 1)
	}
	wantEqual(t, "the files", slices.ContainsFunc(p.Bubbles(userAlice), func(b channeltest.Bubble) bool { return b.File != nil }), true)
}
