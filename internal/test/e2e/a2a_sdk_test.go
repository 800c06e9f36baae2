package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
)

// startScript starts a script of testdata. Its first argument is the folder node_modules.
func (f *fixture) startScript(name string, args ...string) *process {
	node, modules := outside.Node(f.t), outside.NodeModules(f.t)
	script, err := filepath.Abs("testdata/" + name)
	check(f.t, err)
	return f.startCommand(exec.Command(node, append([]string{script, modules}, args...)...))
}

func TestA2AAgentOnTheOfficialSDK(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	remote := f.startScript("a2a_agent.mjs")
	remote.awaitOutput(remote.stdout, "\n")
	chat := fakeTelegram(t)
	f.writeConfig(botConfig(fmt.Sprintf("{kind: a2a, url: %s, key: the-agents-key}", strings.TrimSpace(remote.stdout.String()))) + chat.channelConfig(""))
	srv := f.serveHealthy()

	wantEqual(t, "the first turn", srv.awaitReply(srv.startTurn("c", "count")), "turn 1")
	wantEqual(t, "the second turn", srv.awaitReply(srv.startTurn("c", "count")), "turn 2")
	wantEqual(t, "another conversation", srv.awaitReply(srv.startTurn("d", "count")), "turn 1")

	id := srv.startTurn("", "ask")
	question := srv.awaitQuestion(id, 1)
	wantEqual(t, "the question", question.Text, "Where to?")
	srv.answer(question, "Oslo")
	wantEqual(t, "the answer", srv.awaitReply(id), "To Oslo.")

	file := actor{srv, "owner", "Bearer " + token}.create("POST /api/files?name=in.txt", "some text")
	outcome, err := srv.api.PostMessage(t.Context(), "e", client.Message{Text: "upper", Files: []string{file}})
	check(t, err)
	stored, err := os.ReadFile(strings.Split(srv.awaitReply(outcome.Run.ID), "`")[1])
	check(t, err)
	wantEqual(t, "the agent's file", string(stored), "in.txt: SOME TEXT")
	chat.Say(userAlice, "upper")
	chat.awaitText(userAlice, "📎")
	chat.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool {
		file := bubbles[len(bubbles)-1].File
		return file != nil && file.Name == "out.txt"
	})

	id = srv.startTurn("", "wait")
	srv.awaitEventType(id, trace.Text, "")
	_, err = srv.api.Cancel(t.Context(), id, client.CancelRequest{})
	check(t, err)
	remote.awaitOutput(remote.stdout, "cancelled\n")

	id = srv.startTurn("", "wait")
	srv.awaitEventType(id, trace.Text, "")
	srv = f.killAndRestart(srv)
	texts := 0
	srv.awaitEvent(id, "text after the restart", func(e trace.Event) bool { texts += strings.Count(e.Text, "before "); return texts == 2 })
	f.write("go-on", "")
	wantEqual(t, "the answer after a kill", srv.awaitReply(id), "before after")
	wantEqual(t, "the prompts to wait", strings.Count(remote.stdout.String(), "wait\n"), 2)

	id = srv.startTurn("f", "ask")
	srv.awaitQuestion(id, 1)
	f.write("forget", "")
	srv = f.killAndRestart(srv)
	wantEqual(t, "a run whose task is lost", srv.awaitSettled(id).Status, "interrupted")
	wantEqual(t, "the prompts to ask", strings.Count(remote.stdout.String(), "ask\n"), 2)
}

func TestA2AWithTheOfficialClient(t *testing.T) {
	t.Parallel()
	outside.Node(t)
	f, srv := newModelsFixture(t)
	f.write("gate.yaml", "description: Asks first.\nsteps: [{id: wait, run: [sh, -c, 'until [ -e go-on ]; do sleep 0.05; done']}, {id: who, ask: Who}]")
	f.run(0, "flow", "publish", "gate.yaml")

	before := f.startScript("a2a_client.mjs", srv.url, token)
	before.awaitOutput(before.stdout, "kill ")
	srv = f.killAndRestart(srv)
	wantEqual(t, "the script's exit code", before.wait(), 0)
	id := regexp.MustCompile(`kill (\S+)`).FindStringSubmatch(before.stdout.String())[1]
	wantEqual(t, "the script's exit code after the kill", f.startScript("a2a_client.mjs", srv.url, token, id).wait(), 0)
	wantEqual(t, "the run", srv.awaitReply(id), "Ann")
}
