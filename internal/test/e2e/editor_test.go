package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"errand/internal/core/trace"
)

// An editor writes JSON-RPC to `errand acp`.
type editor struct {
	*process
	input  io.WriteCloser
	lastID int
}

func (f *fixture) startEditor() *editor {
	cmd := exec.Command(binary, "acp")
	input, err := cmd.StdinPipe()
	check(f.t, err)
	return &editor{process: f.startCommand(cmd), input: input}
}

// send makes a request. The function that it returns waits for the response, and returns all output since the request.
func (e *editor) send(method, params string) (await func() string) {
	e.lastID++
	id, before := fmt.Sprintf(`"id":"r%d",`, e.lastID), len(e.stdout.String())
	fmt.Fprintf(e.input, `{"jsonrpc":"2.0",%s"method":%q,"params":%s}`+"\n", id, method, params)
	return func() string {
		e.t.Helper()
		e.awaitOutput(e.stdout, id)
		return e.stdout.String()[before:]
	}
}

func (e *editor) prompt(session, text string) (await func() string) {
	return e.send("session/prompt", fmt.Sprintf(`{"sessionId": %q, "prompt": [{"type": "text", "text": %s}]}`, session, toJSON(text)))
}

func TestAnEditorFollowsARunAcrossAKill(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("")))
	srv := f.serve()
	id := srv.startTurn("work", "@@say before @@ask execute command=ls")
	question := srv.awaitQuestion(id, 1)

	e := f.startEditor()
	fmt.Fprintln(e.input, "hello")
	wantContains(t, e.prompt("work", "hi")(), "-32700", "load it first")
	wantContains(t, e.send("session/fork", "{}")(), "-32601")
	wantContains(t, e.send("session/load", `{"sessionId": "work", "cwd": "/w", "mcpServers": []}`)(), "user_message_chunk", `"text":"before"`)
	e.awaitOutput(e.stdout, "session/request_permission")

	// An answer from elsewhere withdraws the editor's request.
	srv = f.killAndRestart(srv)
	srv.answer(question, "allow")
	e.awaitOutput(e.stdout, `"text":"allow_once"`)
	e.awaitOutput(e.stdout, `"$/cancel_request","params":{"requestId":1}`)
	wantEqual(t, "copies of the text", strings.Count(e.stdout.String(), `"text":"before"`), 1)

	// A run outlives its editor.
	e.prompt("work", "@@say started @@ask execute command=ls")
	id = srv.awaitRuns(2)[1]
	question = srv.awaitEventType(id, trace.QuestionAsked, "")
	check(t, e.input.Close())
	wantEqual(t, "the exit code", e.wait(), 0)
	srv.answer(question, "deny")
	wantContains(t, srv.awaitReply(id), "reject_once")
	for line := range strings.Lines(e.stdout.String()) {
		wantEqual(t, "whether "+line+" is JSON", json.Valid([]byte(line)), true)
	}
}
