package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/test/testkit/outside"
)

// newModelsFixture starts a server with an agent named bot and a flow named double.
func newModelsFixture(t *testing.T) (*fixture, *server) {
	f := newFixture(t, botConfig(acpEntry("", acptest.Images)))
	srv := f.serve()
	f.write("double.yaml", "name: double\ninputs: {type: object, required: [n]}\nsteps: [{id: a, set: {twice: '{{ input.n * 2 }}'}}]")
	f.run(0, "flow", "publish", "double.yaml")
	return f, srv
}

func TestModelsWithTheOfficialClient(t *testing.T) {
	t.Parallel()
	node, modules := outside.Node(t), outside.NodeModules(t)
	script, err := filepath.Abs("testdata/models_client.mjs")
	check(t, err)
	f, srv := newModelsFixture(t)
	if p := f.startCommand(exec.Command(node, script, modules, srv.url, token)); p.wait() != 0 {
		t.Fatal("the script failed")
	}

	// The client retried no call, and the run of the call that it abandoned is cancelled.
	var statuses []string
	for _, id := range srv.awaitRuns(10) {
		statuses = append(statuses, srv.awaitSettled(id).Status)
	}
	wantEqual(t, "the runs", strings.Join(statuses, " "), strings.Repeat("succeeded ", 6)+"failed failed failed cancelled")
}

func TestModelsWithAnotherErrandAsTheClient(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", "responses"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			_, back := newModelsFixture(t)
			entry := func(model string) string {
				return fmt.Sprintf("{kind: openai, api: %s, url: %s/v1, key: %s, model: %s, system: Be brief.}", api, back.url, token, model)
			}
			f := newFixture(t, botConfig(entry("bot"))+"  flow: "+entry("double"))
			front := f.serve()

			front.awaitReply(front.startTurn("c", "my name is Ann"))
			wantContains(t, front.awaitReply(front.startTurn("c", "who am I?")), "<system>\nBe brief.\n</system>\n<user>\nmy name is Ann\n</user>\n<assistant>", "\n\nwho am I?")
			id := front.startTurn("", "@@say one @@say two @@usage 7 3")
			wantEqual(t, "the answer", front.awaitReply(id), "onetwo")
			wantEqual(t, "tokens", front.awaitSettled(id).Usage["bot"].InputTokens, 7)
			wantContains(t, front.awaitSettled(front.startTurn("", "@@error broke")).Error, "broke")
			stdout, _ := f.run(0, "ask", "--agent", "flow", `{"n": 21}`)
			wantEqual(t, "the flow's output", stdout, `{"twice":42}`+"\n")
			back.awaitRuns(5)
			wantProblem(t, back.request(http.MethodGet, "/v1/models", "", "Authorization", ""), http.StatusUnauthorized)
		})
	}
}

func TestResponsesRequestWithKeyResumesAfterAKill(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	f.write("gate.yaml", "name: gate\nsteps: [{id: ok, approve: Go}, {id: a, set: '{{ input.text }} is approved'}]")
	f.run(0, "flow", "publish", "gate.yaml")
	call := func() apiResponse {
		return srv.request(http.MethodPost, "/v1/responses", `{"model": "gate", "input": "the plan", "stream": true}`, "Idempotency-Key", "k")
	}
	id := call().Header.Get("X-Request-Id")
	question := srv.awaitQuestion(id, 1)
	srv = f.killAndRestart(srv)
	again := call()
	srv.answer(question, "allow")
	body, err := io.ReadAll(again.Body)
	check(t, err)
	wantContains(t, string(body), "event: response.completed", "resp_"+id, "the plan is approved")
	srv.awaitRuns(1)
}
