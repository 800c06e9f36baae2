package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// shellAgent runs the last line of each prompt as a script. It first prints any other lines.
const shellAgent = `agents:
  bot: {kind: command, command: [sh, -c, 'p=$(cat); printf "%s\n" "$p" | sed \$d; eval "$(printf "%s\n" "$p" | tail -1)"'], dir: agent, effects: [read, write, command]}
`

const annConfig = "people: {ann: {name: Ann Lee, email: ann@example.com, ids: [chat/" + userAlice + "]}}\n"

var branchPattern = regexp.MustCompile(`errand/[a-z0-9-]+`)

// reply sends a message, and returns the finished bubble after it that contains text.
func (p chatPlatform) reply(chat, message, text string) string {
	p.t.Helper()
	before := len(p.Bubbles(chat))
	p.Say(chat, message)
	var found string
	p.Wait(p.t, chat, func(bubbles []channeltest.Bubble) bool {
		for _, b := range bubbles[before:] {
			if isFinished(b) && strings.Contains(b.Text, text) {
				found = b.Text
			}
		}
		return found != ""
	})
	return found
}

func TestAProjectFromChat(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newRepository(t, shellAgent+annConfig+"projects: {shop: {repo: .}, docs: {repo: .}, payroll: {repo: .}}\n"+chat.channelConfig("project: shop, offers: [docs]"))
	srv := f.serveHealthy()

	chat.reply(userAlice, "/diff", "Nothing has changed yet.")
	chat.reply(userAlice, "/undo", "nothing to take back")
	wantEqual(t, "the answer", chat.reply(userAlice, "seq 3 >a.txt; echo Made.", "file"), "Made.\n\n1 file, +3 −0")
	first := srv.awaitRuns(3)[2]
	wantEqual(t, "Bob's files", chat.reply(userBob, "echo has $(ls) nothing", "nothing"), "has nothing")
	wantContains(t, chat.reply(userAlice, "echo "+token+" >b.txt; git add b.txt; git commit -qm b; exit 3", "file"), "did not finish", "1 file, +1 −0")

	diff := chat.reply(userAlice, "/diff", "2 files, +4 −0 on errand/ann-")
	wantContains(t, diff, "=== a.txt\nnew file mode 100644\n@@ -0,0 +1,3 @@\n+1\n", "+[secret]")
	chat.reply(userAlice, "/undo", "Taken back, with its commits: 1 file, +1 −0. Send /undo again")
	wantContains(t, chat.reply(userAlice, "ls; seq 2000 >long.txt", "1 file,"), "taken back", "[b.txt]", "a.txt")
	wantContains(t, chat.reply(userAlice, "/diff", "2 files"), "long.txt +2000 −0")
	file := chat.awaitBubble(userAlice, func(b channeltest.Bubble) bool { return b.File != nil }).File
	wantContains(t, file.Name+string(file.Data), "shop.diff", "+++ b/long.txt", "+2000\n")

	branch := branchPattern.FindString(chat.reply(userAlice, "/push Add the numbers", "Pushed"))
	wantEqual(t, "the commit", f.shell("git log --format='%an <%ae>: %s' main.."+branch), "Ann Lee <ann@example.com>: Add the numbers\n")
	wantEqual(t, "the user's files", f.shell("git status --short"), "")
	audit, _ := f.run(0, "audit")
	wantContains(t, audit, "checkout.push", branch)

	t.Log("at the desk")
	patch := srv.request(http.MethodGet, "/api/runs/"+first+"/diff", "")
	body, _ := io.ReadAll(patch.Body)
	wantContains(t, patch.Header.Get("Content-Type")+string(body), "text/x-diff", "+++ b/a.txt")
	stdout, _ := f.run(0, "open", first)
	wantContains(t, stdout, "Branch: "+branch, "errand chat --conversation chat/"+userAlice)
	stdout, _ = f.run(0, "checkouts", "--prune")
	wantContains(t, stdout, "removed: 2")
	stdout, stderr := f.run(0, "ask", "--conversation", "chat/"+userAlice, "cat a.txt; touch desk.txt")
	wantContains(t, stdout+stderr, "1\n2\n3\n", "1 file, +0 −0 (errand diff ")
	_, stderr = f.run(1, "ask", "--conversation", "chat/404", "ls")
	wantContains(t, stderr, "no conversation in chat/404")
	annsToken, _ := f.run(0, "token", "create", "ann")
	asAnn := func(name string) int {
		return srv.request(http.MethodGet, "/api/conversations/chat%2F"+name+"/runs", "", "Authorization", "Bearer "+strings.TrimSpace(annsToken)).StatusCode
	}
	wantEqual(t, "Ann's access to her chat and to Bob's", fmt.Sprint(asAnn(userAlice), asAnn(userBob)), "200 404")

	t.Log("other sessions and projects")
	chat.reply(userAlice, "/diff", "3 files")
	wantContains(t, chat.reply(userAlice, "/project", "works on shop"), branch, "choose one: docs")
	chat.reply(userAlice, "/project payroll", "payroll")
	chat.reply(userAlice, "/project none", "none")
	chat.reply(userAlice, "/new", "")
	wantContains(t, chat.reply(userAlice, "echo in $PWD: $(ls).", "in /"), "/shop: .")
	chat.reply(userAlice, "/project Docs", "new session, on docs")
	wantContains(t, chat.reply(userAlice, "echo in $PWD.", "in /"), "/docs.")
	wantContains(t, chat.reply(userAlice, "/usage projects", "docs"), "shop")
}

func TestOpenAIClientsWorkOnTheDefaultProject(t *testing.T) {
	t.Parallel()
	srv := newRepository(t, shellAgent+"project: shop\nprojects: {shop: {repo: .}}\n").serve()
	for _, conversation := range []string{"", "", `, "conversation": "a"`} {
		response := srv.request("POST", "/v1/responses", `{"model": "bot", "input": "echo 1 >>a.txt"`+conversation+"}")
		decodeBody[struct{}](t, response, http.StatusOK)
		wantEqual(t, "the change", srv.awaitSettled(response.Header.Get("X-Request-Id")).Changes, "1 file, +1 −0")
	}
	wantEqual(t, "checkouts", len(decodeBody[client.Page[client.Checkout]](t, srv.request("GET", "/api/checkouts", ""), http.StatusOK).Items), 3)
}

func TestWorkThatNamedNoProjectGetsTheDefaultOne(t *testing.T) {
	t.Parallel()
	const people = "people: {bob: {}}\noffers: [bot]\n"
	f := newRepository(t, shellAgent+people)
	srv := f.serve()
	again := func(id string) client.Run {
		return srv.awaitSettled(decodeBody[client.Run](t, srv.request("POST", "/api/runs/"+id+"/again", ""), http.StatusCreated).ID)
	}
	old := srv.startTurn("", "pwd")
	wantEqual(t, "the folder with no project", filepath.Base(srv.awaitReply(old)), "agent")
	bobs, _ := f.run(0, "token", "create", "bob")
	add := `{"name": "bobs", "cron": "@yearly", "prompt": "pwd"}`
	decodeBody[client.Schedule](t, srv.request("POST", "/api/schedules", add, "Authorization", "Bearer "+strings.TrimSpace(bobs)), http.StatusCreated)

	srv.terminate()
	f.writeConfig(shellAgent + people + "project: shop\nprojects: {shop: {repo: .}}\n" +
		"schedules: {default: {cron: '@yearly', prompt: pwd}, outside: {cron: '@yearly', prompt: pwd, project: none}}\n")
	srv = f.serve()
	wantEqual(t, "the project of an old run's repeat", again(old).Project, "shop")
	chosen := srv.startRun(client.RunRequest{Agent: "bot", Prompt: "pwd", Project: "none"})
	wantEqual(t, "the project after none was chosen", again(again(chosen).ID).Project, "")
	for name, project := range map[string]string{"added": "", "added-outside": "none"} {
		_, err := srv.api.AddSchedule(t.Context(), client.ScheduleRequest{Name: name, Cron: "@yearly", Prompt: "pwd", Project: project})
		check(t, err)
	}
	for name, project := range map[string]string{"bobs": "shop", "default": "shop", "outside": "", "added": "shop", "added-outside": ""} {
		r, err := srv.api.RunSchedule(t.Context(), name)
		check(t, err)
		wantEqual(t, "the project of schedule "+name, srv.awaitSettled(r.ID).Project, project)
	}
}

func TestAScheduleKeepsItsProjectUnlessAnEditNamesOne(t *testing.T) {
	t.Parallel()
	ann := newRepository(t, shellAgent+"people: {ann: {}}\nproject: shop\nprojects: {shop: {repo: .}}\n").serve().actAs("ann")
	const nightly = `"every": "9h", "agent": "bot", "prompt": "ls"`
	ann.create("POST /api/schedules", `{"name": "nightly", `+nightly+`}`)
	for _, edit := range [][2]string{{"", "shop"}, {"none", ""}, {"", ""}, {"shop", "shop"}} {
		var edited client.Schedule
		check(t, json.Unmarshal([]byte(ann.want(http.StatusOK, "PUT /api/schedules/nightly", fmt.Sprintf(`{"project": %q, %s}`, edit[0], nightly))), &edited))
		wantEqual(t, "the project after an edit with "+edit[0], edited.Project, edit[1])
	}
}

func TestAKillLeavesNoHalfMadeCheckout(t *testing.T) {
	t.Parallel()
	f := newRepository(t, "")
	gates := t.TempDir()
	f.writeConfig(shellAgent + fmt.Sprintf("sandbox: {write: [%s]}\nproject: shop\nprojects: {shop: {repo: ., setup: 'echo half >>made; read _ <%[1]s/setup || :'}}\n", gates))
	inGates := &fixture{t: t, dir: gates}
	inSetup, inTurn := inGates.newPipeGate("setup"), inGates.newPipeGate("turn")
	srv := f.serve()

	id := srv.startTurn("a", "echo before >a.txt; read _ <"+gates+"/turn; echo after >>a.txt; cat made")
	inSetup()
	srv.kill()
	check(t, os.Remove(filepath.Join(gates, "setup"))) // so the second setup does not wait
	srv = f.serve()
	pass := inTurn()
	srv = f.killAndRestart(srv)
	srv.awaitEventType(id, trace.StepAttached, "")
	pass()
	wantEqual(t, "the setup's file", srv.awaitReply(id), "half")
	wantEqual(t, "the turn's change", srv.awaitSettled(id).Changes, "1 file, +2 −0")
}

func TestInitInARepository(t *testing.T) {
	t.Parallel()
	f := newRepository(t, "")
	check(t, os.Remove(filepath.Join(f.dir, "errand.yaml")))
	_, stderr := f.run(0, "init")
	wantContains(t, stderr, "the project work")
	f.write("errand.yaml", strings.Replace(f.read("errand.yaml"), "agents:\n", shellAgent, 1)+`
schedules: {nightly: {every: 9h, prompt: "echo 1 >tick; git log --format=%s"}}`)

	r := runJSON[client.Run](f, 0, "ask", "echo new >new.txt; git log --format=%s")
	wantEqual(t, "the run", client.OutputText(r.Output)+" "+r.Project+": "+r.Changes, "Begin work: 1 file, +1 −0")
	patch, _ := f.run(0, "diff", r.ID)
	f.write("../patch", patch)
	wantEqual(t, "the applied patch", f.shell("git apply ../patch; cat new.txt"), "new\n")
	stdout, _ := f.run(0, "doctor")
	wantContains(t, stdout, "project work", "checkouts start from main")
	stdout, _ = f.run(0, "ask", "--project", "none", "basename $PWD")
	wantEqual(t, "the folder with no project", stdout, "agent\n")
	f.run(0, "schedule", "run", "nightly")
	wantEqual(t, "checkouts", len(runJSON[client.Page[client.Checkout]](f, 0, "checkouts").Items), 2)
}

func TestRealAgentsGoFromAMessageToAPushedBranch(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "opencode"} {
		t.Run(name, func(t *testing.T) {
			outside.NodeModules(t)
			if outside.Isolate(t) {
				pushWithRealAgent(t, realPresetNamed(name))
			}
		})
	}
}

func TestAPushThatIsTooLargeToShowIsLeftToAPerson(t *testing.T) {
	t.Parallel()
	srv := newRepository(t, shellAgent+"  coder: "+acpEntry("")+"\nprojects: {shop: {repo: .}}\n").serve()
	srv.say("a", "/project shop")
	srv.say("a", "/agent bot")
	srv.awaitReply(srv.say("a", "seq 200000 >long.txt").Run.ID)
	srv.say("a", "/agent coder")
	wantContains(t, srv.awaitReply(srv.say("a", "@@mcp checkout_push").Run.ID), "over 1 MiB", "send /push")
	wantContains(t, srv.awaitReply(srv.say("a", "/push").Run.ID), "Pushed")
}

func pushWithRealAgent(t *testing.T, preset realPreset) {
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Greet", Command: "sh greet.sh", Answer: "Greeted."},
		realagent.Fixture{Prompt: "Ship it", Tool: "checkout_push", Arguments: `{"message": "Add a note"}`, Answer: "Shipped."},
		realagent.Fixture{Prompt: "Which word", Earlier: "PINEAPPLE", Answer: "It was PINEAPPLE."},
		realagent.Fixture{Answer: "A title"},
	)
	chat, f := fakeTelegram(t), newRepository(t, "")
	f.write("greet.sh", "echo hello >hello.txt; git add hello.txt; git commit -qm Greet; echo note >note.txt")
	f.shell("git add .; git commit -qm Script")
	preset.installWith(t, f, model.URL, "dir: agent, effects: [read, write, command]")
	f.write("errand.yaml", f.read("errand.yaml")+annConfig+"projects: {shop: {repo: .}}\n"+chat.channelConfig("project: shop, approvers: asker"))
	srv := f.serveHealthy()

	wantContains(t, chat.reply(userAlice, "Greet PINEAPPLE.", "files"), "Greeted.\n\n2 files, +2 −0")
	question := chat.reply(userAlice, "Ship it.", "git push shop errand/ann-")
	wantContains(t, question, "+hello", "+note")
	listed, _ := f.run(0, "questions")
	wantContains(t, listed, "For Ann Lee on shop")
	wantEqual(t, "pushed before the answer", f.shell("git branch --list 'errand/*'"), "")
	chat.reply(userAlice, "/allow", "Shipped.")
	wantEqual(t, "the commits", f.shell("git log --format='%an: %s' main.."+branchPattern.FindString(question)), "Ann Lee: Add a note\nAnn Lee: Greet\n")

	first := srv.awaitRuns(2)[0]
	wantContains(t, strings.Join(runJSON[client.OpenedCheckout](f, 0, "open", first).Resume, " "), "sandbox bot --checkout ", " -- "+preset.name+" ")
	f.run(0, "checkouts", "--prune")
	chat.reply(userAlice, "Which word was it?", "It was PINEAPPLE.")
}
