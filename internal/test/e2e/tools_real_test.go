package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func TestRealOpenCodeSchedulesThroughMCP(t *testing.T) { scheduleWithRealAgent(t, realagent.OpenCode) }
func TestRealGeminiSchedulesThroughMCP(t *testing.T)   { scheduleWithRealAgent(t, realagent.Gemini) }

func scheduleWithRealAgent(t *testing.T, setup agentSetup) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Remind me", Tool: "schedule_add", Arguments: `{"in": "1s", "prompt": "Say TEATIME."}`, Answer: "I will."},
		realagent.Fixture{Prompt: "Say TEATIME", Answer: "It is time for tea."},
		realagent.Fixture{Answer: "A title"},
	)
	p := fakeWeCom(t)
	srv := newFixture(t, botConfig(realEntry(t, setup, model.URL, "tools: [schedule]"))+p.channelConfig("")).serveHealthy()
	p.Say(userBob, "/whoami")
	p.awaitText(userBob, userBob)

	p.Say(userAlice, "Remind me of tea.")
	p.awaitText(userAlice, "It is time for tea.")
	runs := srv.awaitRuns(2)
	wantEqual(t, "the call", srv.traceText(runs[0], trace.Call), "schedule_add")
	wantEqual(t, "questions", srv.traceText(runs[0], trace.QuestionAsked), "")
	wantEqual(t, "messages to the other chat", len(p.Bubbles(userBob)), 1)
	schedules, err := client.Collect(srv.api.Schedules(t.Context()))
	check(t, err)
	if len(schedules) != 1 || schedules[0].Owner != "chat/"+userAlice || schedules[0].To != "chat/"+userAlice {
		t.Errorf("the schedules are %+v", schedules)
	}
}

func TestTheOfficialTypeScriptMCPClient(t *testing.T) {
	t.Parallel()
	node, modules := outside.Node(t), outside.NodeModules(t)
	script, err := filepath.Abs("testdata/mcp-client.mjs")
	check(t, err)
	f := newFixture(t, "mcp:\n  tracker: "+trackerEntry(t)+"\n")
	f.write("flows/double.yaml", `steps: [{id: twice, set: "{{ input.n * 2 }}"}]`)
	f.run(0, "flow", "publish", "double")
	use := func(args ...string) {
		p := f.startCommand(exec.Command(node, append([]string{script, modules}, args...)...))
		wantEqual(t, "the client's exit code", p.wait(), 0)
		wantContains(t, p.stdout.String(), "flow_run", "tracker_pid", `"output":42`, "created One", "refused: ")
	}
	use("stdio", binary)
	srv := f.serve()
	use("stdio", binary)
	use("http", srv.url+"/mcp", token)
}
