package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"errand/internal/client"
)

const a2aCardRoute = "GET /a2a/{id}/.well-known/agent-card.json"

func a2aCall(method, params string) string {
	return `{"jsonrpc": "2.0", "id": 1, "method": "` + method + `", "params": ` + params + `}`
}

// a2aMessage returns a call that sends text. fields are further fields of the message, each with its comma.
func a2aMessage(fields, text string) string {
	return a2aCall("SendMessage", `{"message": {`+fields+` "messageId": "m", "role": "ROLE_USER", "parts": [{"text": `+toJSON(text)+`}]}}`)
}

type a2aTask struct {
	ID     string
	Status struct{ State string }
}

// callA2A sends a message that must succeed, and returns its task.
func (a actor) callA2A(name, call string) a2aTask {
	a.srv.t.Helper()
	var response struct{ Result struct{ Task a2aTask } }
	text := a.want(http.StatusOK, "POST /a2a/"+name, call)
	if json.Unmarshal([]byte(text), &response) != nil || response.Result.Task.ID == "" {
		a.srv.t.Fatalf("%s: got %.500s", call, text)
	}
	return response.Result.Task
}

func TestMembersUseA2A(t *testing.T) {
	t.Parallel()
	f := newRolesFixture(t)
	const model, bot, inMain = "POST /a2a/model", "POST /a2a/bot", `"contextId": "main",`
	first := f.ann.callA2A("model", a2aMessage(inMain, "apples"))
	wantEqual(t, "the task of a repeated message", f.ann.callA2A("model", a2aMessage(inMain, "apples")).ID, first.ID)
	wantContains(t, f.ann.want(200, model, a2aMessage(inMain, "pears")), `apples\npears`)
	wantAbsent(t, f.bob.want(200, model, a2aMessage(inMain, "figs")), "apples")
	f.ann.callA2A("model", a2aMessage(`"contextId": "main-2",`, "plums"))
	wantContains(t, f.ann.want(200, model, a2aCall("ListTasks", `{"contextId": "main", "pageSize": 1}`)), `"totalSize":2`, `"nextPageToken":"`+f.ann.runIDs("")[1])
	wantContains(t, f.ann.want(200, model, a2aCall("ListTasks", `{}`)), `"totalSize":3`)

	// A member cannot allow their own agent's request.
	waiting := f.ann.callA2A("bot", strings.Replace(a2aMessage("", "@@ask execute command=ls"), `{"message"`, `{"configuration": {"returnImmediately": true}, "message"`, 1))
	question := f.awaitQuestion(waiting.ID, 1)
	wantContains(t, f.ann.want(200, bot, a2aCall("GetTask", `{"id": "`+waiting.ID+`"}`)), "TASK_STATE_WORKING", "someone else")
	wantContains(t, f.ann.want(200, bot, a2aMessage(`"taskId": "`+waiting.ID+`",`, "allow")), "needs no input from you")
	f.answer(question, "deny")
	wantEqual(t, "the answer", f.awaitReply(waiting.ID), "reject_once")

	f.holder.create("PUT /api/people/lee", `{"budget": {"daily_tokens": 10}}`)
	lee := f.actAs("lee")
	lee.callA2A("bot", a2aMessage("", "@@usage 30 4 @@say done"))
	wantContains(t, lee.want(200, bot, a2aMessage("", "more")), `"error"`, "resets at")

	for call, want := range map[string]string{
		"{":                           "-32700",
		a2aCall("message/send", "{}"): "-32009",
		a2aCall("SendMessage", "{}"):  "-32602",
		a2aMessage("", " "):           "the prompt is empty",
		a2aCall("CancelTask", `{"id": "`+first.ID+`"}`):                                                            "-32002",
		a2aCall("SendStreamingMessage", `{"message": {"messageId": "m", "parts": [null]}}`):                        "-32602",
		a2aCall("SendMessage", `{"message": {"messageId": "m", "parts": [{"url": "https://example.invalid/a"}]}}`): "-32005",
	} {
		wantContains(t, f.ann.want(200, model, call), want)
	}
}

func TestA2AUsesTheDefaultProjectAndAFlowsFiles(t *testing.T) {
	t.Parallel()
	f := newRepository(t, botConfig(acpEntry(""))+"project: shop\nprojects: {shop: {repo: .}}\n")
	f.write("copy.yaml", `{name: copy, project: shop, steps: [{id: copy, run: [cp, "{{ files[0].path }}", copy.txt], keep: copy.txt}]}`)
	f.run(0, "flow", "publish", "copy.yaml")
	srv := f.serve()
	owner := actor{srv: srv, authorization: "Bearer " + token}

	task := owner.callA2A("bot", a2aMessage("", "hello"))
	wantEqual(t, "the project", srv.awaitSettled(task.ID).Project, "shop")

	call := a2aCall("SendMessage", `{"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"raw": "aGk=", "filename": "a.txt"}]}}`)
	link := "/api/runs/" + owner.callA2A("copy", call).ID + "/files/2"
	wantContains(t, owner.want(200, "POST /a2a/copy", call), `"filename":"copy.txt"`, srv.url+link)
	wantEqual(t, "the kept file", owner.want(200, "GET "+link, ""), "hi")
}

func TestA2AWithAnotherErrandAsTheClient(t *testing.T) {
	t.Parallel()
	_, back := newModelsFixture(t)
	entry := func(name string) string {
		return fmt.Sprintf("{kind: a2a, url: %s/a2a/%s, key: %s}", back.url, name, token)
	}
	f := newFixture(t, botConfig(entry("bot"))+"  flow: "+entry("double"))
	front := f.serve()

	wantEqual(t, "the answer", front.awaitReply(front.startTurn("c", `@@say "Let me look." @@tool grep hits @@say "It is " done.`)), "It is done.")
	wantContains(t, front.awaitReply(front.startTurn("c", "@@recall")), "Let me look.")
	wantContains(t, front.awaitSettled(front.startTurn("", "@@error broke")).Error, "broke")
	wantEqual(t, "the flow's output", front.awaitReply(front.startRun(client.RunRequest{Agent: "flow", Prompt: `{"n": 21}`})), `{"twice":42}`)

	// The question of the agent behind both servers is asked again after a kill, and its prompt is not sent again.
	id := front.startTurn("", "@@ask execute command=ls")
	wantContains(t, front.awaitQuestion(id, 1).Text, "ls", "allow or deny")
	front = f.killAndRestart(front)
	front.answer(front.awaitQuestion(id, 2), "alow")
	again := front.awaitQuestion(id, 3)
	wantContains(t, again.Text, "did not take that answer", "alow")
	front.answer(again, "allow")
	wantEqual(t, "the answer", front.awaitReply(id), "allow_once")
	back.awaitRuns(5)
}
