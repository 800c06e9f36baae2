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

// modelSite serves the agent bot and the flow double.
func modelSite(t *testing.T) (*site, *server) {
	s := newSite(t, oneAgent(acpEntry("", acptest.Images)))
	srv := s.serve()
	s.write("double.yaml", "name: double\ninputs: {type: object, required: [n]}\nsteps: [{id: a, set: {twice: '{{ input.n * 2 }}'}}]")
	s.errand(0, "flow", "publish", "double.yaml")
	return s, srv
}

func TestModelsWithTheOfficialClient(t *testing.T) {
	t.Parallel()
	node, modules := outside.Node(t), outside.NodeModules(t)
	script, err := filepath.Abs("testdata/models_client.mjs")
	check(t, err)
	s, srv := modelSite(t)
	if p := s.launch(exec.Command(node, script, modules, srv.url, token)); p.wait() != 0 {
		t.Fatal("the script failed")
	}

	// No call was repeated, and the one that the client walked away from is cancelled.
	var statuses []string
	for _, id := range srv.received(10) {
		statuses = append(statuses, srv.settled(id).Status)
	}
	wantEqual(t, "the runs", strings.Join(statuses, " "), strings.Repeat("succeeded ", 6)+"failed failed failed cancelled")
}

func TestModelsWithAnotherErrandAsTheClient(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", "responses"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			_, back := modelSite(t)
			entry := func(model string) string {
				return fmt.Sprintf("{kind: openai, api: %s, url: %s/v1, key: %s, model: %s, system: Be brief.}", api, back.url, token, model)
			}
			s := newSite(t, oneAgent(entry("bot"))+"  flow: "+entry("double"))
			front := s.serve()

			front.reply(front.prompt("c", "my name is Ann"))
			contains(t, front.reply(front.prompt("c", "who am I?")), "<system>\nBe brief.\n</system>\n<user>\nmy name is Ann\n</user>\n<assistant>", "\n\nwho am I?")
			id := front.prompt("", "@@say one @@say two @@usage 7 3")
			wantEqual(t, "the answer", front.reply(id), "onetwo")
			wantEqual(t, "tokens", front.settled(id).Usage["bot"].InputTokens, 7)
			contains(t, front.settled(front.prompt("", "@@error broke")).Error, "broke")
			stdout, _ := s.errand(0, "ask", "--agent", "flow", `{"n": 21}`)
			wantEqual(t, "the flow's output", stdout, `{"twice":42}`+"\n")
			back.received(5)
			wantProblem(t, back.request(http.MethodGet, "/v1/models", "", "Authorization", ""), http.StatusUnauthorized)
		})
	}
}

func TestAModelsAnswerOutlastsAKillUnderItsKey(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	srv := s.serve()
	s.write("gate.yaml", "name: gate\nsteps: [{id: ok, approve: Go}, {id: a, set: '{{ input.text }} is approved'}]")
	s.errand(0, "flow", "publish", "gate.yaml")
	call := func() apiResponse {
		return srv.request(http.MethodPost, "/v1/responses", `{"model": "gate", "input": "the plan", "stream": true}`, "Idempotency-Key", "k")
	}
	id := call().Header.Get("X-Request-Id")
	question := srv.nthQuestion(id, 1)
	srv = s.crash(srv)
	again := call()
	srv.answerWith(question, "allow")
	body, err := io.ReadAll(again.Body)
	check(t, err)
	contains(t, string(body), "event: response.completed", "resp_"+id, "the plan is approved")
	srv.received(1)
}
