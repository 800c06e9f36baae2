package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/channel/webhook/webhooktest"
	"errand/internal/client"
)

func TestMediaLineSendsNoHiddenFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ entry, wantFiles string }{
		"an agent with no files": {"{kind: echo, dir: agent}", ""},
		"a command agent":        {"{kind: command, dir: agent, command: [cat]}", "report.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat := fakeStarter(webhooktest.New, webhooktest.Keys)(t)
			f := newFixture(t, botConfig(c.entry)+chat.channelConfig(""))
			f.write("agent/.env.local", "PASSWORD=opensesame")
			f.write("agent/report.txt", "figures")
			srv := chat.startServer(f)
			chat.Say(userAlice, "MEDIA:.env.local")
			chat.Say(userAlice, "MEDIA:report.txt")
			srv.awaitDelivered(srv.awaitRuns(2)...)

			var files []string
			for _, b := range chat.Bubbles(userAlice) {
				if b.File != nil {
					files = append(files, b.File.Name)
				}
			}
			wantEqual(t, "the files in the chat", strings.Join(files, " "), c.wantFiles)
			wantAbsent(t, toJSON(chat.Bubbles(userAlice)), "opensesame")
			wantAbsent(t, filesUnder(filepath.Join(f.dir, "../data")), ".env.local")
			if !slices.ContainsFunc(chat.Bubbles(userAlice), func(b channeltest.Bubble) bool { return strings.Contains(b.Text, ".env.local") }) {
				t.Errorf("the chat does not name the refused file: %s", chat.Bubbles(userAlice))
			}
		})
	}
}

// The scripted agent repeats a prompt that has no directive, so its answer shows what it received.
func TestAgentCommandFromOutsideTextArrivesAsPlainText(t *testing.T) {
	t.Parallel()
	const plain = "Message:\n/logout"
	f := newFixture(t, botConfig(acpEntry(""))+`schedules: {job: {cron: "@yearly", agent: bot, prompt: /logout}}`)
	srv := f.serve()
	wantEqual(t, "the owner's own prompt", srv.awaitReply(srv.startTurn("", "/logout")), "/logout")

	for path, body := range map[string]string{
		"/v1/responses":        `{"model": "bot", "input": "/logout"}`,
		"/v1/chat/completions": `{"model": "bot", "messages": [{"role": "user", "content": "/logout"}]}`,
	} {
		response := srv.request("POST", path, body)
		decodeBody[struct{}](t, response, http.StatusOK)
		wantEqual(t, path, srv.awaitReply(response.Header.Get("X-Request-Id")), plain)
	}

	scheduled, err := srv.api.RunSchedule(t.Context(), "job")
	check(t, err)
	wantEqual(t, "the schedule's prompt", srv.awaitReply(scheduled.ID), plain)
	wantOutput(t, f.runDraft(0, `steps: [{id: a, agent: bot, prompt: "{{ input.text }}"}]`, "--input", "text=/logout"), toJSON(plain))
}

func TestServerRefusesWorkAfterItsDataFolderIsRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig("{kind: echo}"))
	srv := f.serveHealthy()
	srv.awaitReply(srv.startTurn("", "before"))
	check(t, os.RemoveAll(filepath.Join(f.dir, "../data")))

	_, err := srv.api.Start(t.Context(), client.RunRequest{Prompt: "after"})
	if err == nil {
		t.Fatal("the server accepted a run that it cannot store")
	}
	wantContains(t, err.Error(), "errand.db")
	decodeBody[struct{}](t, srv.request("GET", "/healthz", ""), http.StatusServiceUnavailable)
	wantContains(t, srv.status().StorageProblem, "errand.db")
}

func TestMCPRequestNeedsAToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	f.write("flows/one.yaml", "steps: [{id: it, set: 1}]")
	f.run(0, "flow", "publish", "one")
	call := func(authorization string) apiResponse {
		return srv.request("POST", "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "flow_run", "arguments": {"flow": "one"}}}`,
			"Authorization", authorization, "Accept", "application/json, text/event-stream")
	}
	for _, authorization := range []string{"", "Bearer ", "Bearer not-a-token"} {
		wantProblem(t, call(authorization), http.StatusUnauthorized)
	}
	srv.awaitRuns(0)

	answer, err := io.ReadAll(call("Bearer " + token).Body)
	check(t, err)
	wantContains(t, string(answer), "succeeded")
	srv.awaitRuns(1)
}
