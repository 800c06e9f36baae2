package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/host/keeper"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

// The model sends eight characters at a time, so it can be held between these two parts.
const (
	answerStart, answerRest = "The work is done", ", and it went well."
	answerMark              = ", and it"
)

// workFixture makes the agent add a line to ran.txt, and then give the answer.
var workFixture = realagent.Fixture{Prompt: "Do the work", Command: "sh work.sh", Answer: answerStart + answerRest}

var workFixtures = []realagent.Fixture{
	{Prompt: "Which word", Earlier: "PINEAPPLE", Answer: "It was PINEAPPLE."},
	workFixture,
	{Answer: "A title"},
}

const workPrompt, workScript = "Do the work on PINEAPPLE.", "echo ran >> ran.txt\n"

func TestRealAgentsSurviveKills(t *testing.T) {
	t.Parallel()
	for _, preset := range realPresets {
		t.Run(preset.name, func(t *testing.T) {
			outside.NodeModules(t)
			if outside.Isolate(t) {
				surviveKills(t, preset)
			}
		})
	}
}

func surviveKills(t *testing.T, preset realPreset) {
	f, meter := newFixture(t, ""), realagent.Aimock(t, workFixtures...).Meter()
	model := &meter.Model
	url, release := model.Hold(answerMark)
	f.write("agent/work.sh", workScript)
	preset.installWith(t, f, url, "dir: agent")
	srv := f.serve()

	t.Log("before the prompt")
	id := srv.startTurn("a", workPrompt)
	srv.awaitEventType(id, trace.Stage, "")
	srv.kill()
	wantEqual(t, "prompts before the first kill", countPrompts(model, workPrompt), 0)
	srv = f.serve()

	t.Log("in an open permission")
	question := srv.awaitQuestion(id, 1)
	f.logKeeperMemory("while the agent waits")
	srv = f.killAndRestart(srv)
	wantEqual(t, "ran.txt before the answer", f.read("agent/ran.txt"), "")
	srv.answer(question, "allow")

	t.Log("in mid-stream")
	srv.awaitEventType(id, trace.Text, "")
	srv.kill()
	release()
	srv = f.serve()

	wantWorkDoneOnce(f, srv, model, id)
	wantEqual(t, "questions", srv.countEvents(id, trace.QuestionAsked), 1)
	wantEqual(t, "attachments", srv.countEvents(id, trace.StepAttached), 2)
	first := wantReportedUsage(srv, meter, id)
	// opencode's preset has a new password at each start, so its process ends after a turn that was handed over.
	next := wantReportedUsage(srv, meter, wantSameSession(f, srv, preset.name != "opencode"))
	if math.Abs(first.CostUSD-2*next.CostUSD) > 1e-8 {
		t.Errorf("two requests cost %v, and one %v", first.CostUSD, next.CostUSD)
	}
}

func TestRealAgentSurvivesAnUpgrade(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	f, model := newFixture(t, ""), realagent.Aimock(t, workFixtures...)
	url, release := model.Hold(answerMark)
	f.write("agent/work.sh", workScript)
	realPresetNamed("codex").installWith(t, f, url, "dir: agent, effects: [read, write, command]")
	installed := filepath.Join(t.TempDir(), "errand")
	install := func() { f.shell(fmt.Sprintf("cp %s %s.new && mv %[2]s.new %[2]s", binary, installed)) }
	serve := func() *server { return f.awaitServer(f.startCommand(exec.Command(installed, "serve", "--json"))) }
	install()
	srv := serve()

	id := srv.startTurn("a", workPrompt)
	srv.awaitEventType(id, trace.Text, "")
	install()
	srv.terminate()
	srv = serve()
	srv.awaitEventType(id, trace.StepAttached, "")
	release()

	wantWorkDoneOnce(f, srv, model, id)
	wantSameSession(f, srv, true)
}

// All of the turn after its first request happens while Errand is away. So the keeper's proxy must both
// continue a stream and pass on a new request.
func TestRealCommandAgentFinishesBehindTheProxyWhileErrandIsAway(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	work := workFixture
	work.InOwnSandbox = true // As a command, Codex cannot ask to leave it.
	f, model := newFixture(t, ""), realagent.Aimock(t, work)
	url, release := model.Hold("exec_command")
	f.write("agent/work.sh", workScript)
	realPreset{"codex", ".bin/codex", realagent.Codex}.installWith(t, f, url, "dir: agent, kind: command, effects: [read, write, command], "+onlyHost(url))
	srv := f.serve()

	id := srv.startTurn("a", workPrompt)
	pollUntil(t, "the model has the prompt", func() bool { return countPrompts(model, workPrompt) > 0 })
	srv.kill()
	release()
	pollUntil(t, "the keeper has saved the result", func() bool { return len(f.keeperFiles("*.result")) > 0 })

	wantWorkDoneOnce(f, f.serve(), model, id)
}

// opencode is the only agent that calls Errand's tools without asking Errand first.
func TestRealAgentCallsAToolWhileErrandIsAway(t *testing.T) {
	t.Parallel()
	outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	const prompt = "Remind me of tea."
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: prompt, Tool: "schedule_add", Arguments: `{"in": "1h", "prompt": "Say TEATIME."}`, Answer: "I will."},
		realagent.Fixture{Answer: "A title"},
	)
	url, release := model.Hold("schedule_add")
	chat := fakeTelegram(t)
	f := newFixture(t, botConfig(realEntry(t, realagent.OpenCode, url, "dir: agent, tools: [schedule], "+onlyHost(url)))+chat.channelConfig(""))
	srv := f.serveHealthy()

	chat.Say(userAlice, prompt)
	id := srv.awaitRuns(1)[0]
	pollUntil(t, "the model has the prompt", func() bool { return countPrompts(model, prompt) > 0 })
	f.logKeeperMemory("while the agent waits")
	srv.kill()
	release()
	pollUntil(t, "the agent's call waits", func() bool { return hasWaitingConnection(t) })
	srv = f.serveHealthy()

	wantEqual(t, "the answer", srv.awaitReply(id), "I will.")
	wantEqual(t, "prompts", countPrompts(model, prompt), 1)
	wantEqual(t, "the call", srv.traceText(id, trace.Call), "schedule_add")
	schedules, err := client.Collect(srv.api.Schedules(t.Context()))
	check(t, err)
	wantEqual(t, "schedules", len(schedules), 1)
	srv.awaitDelivered(id)
	chat.wantChat(userAlice, "I will.")
	f.logKeeperMemory("after a turn")
}

// onlyHost returns the keys that limit an agent's network to the host of a URL.
func onlyHost(url string) string {
	return fmt.Sprintf("sandbox: {network: [%q]}", strings.TrimPrefix(url, "http://"))
}

func wantWorkDoneOnce(f *fixture, srv *server, model *realagent.Model, id string) {
	f.t.Helper()
	wantEqual(f.t, "the answer", srv.awaitReply(id), answerStart+answerRest)
	wantEqual(f.t, "the text in the trace", srv.traceText(id, trace.Text), answerStart+answerRest)
	wantEqual(f.t, "prompts", countPrompts(model, workPrompt), 1)
	wantEqual(f.t, "ran.txt", f.read("agent/ran.txt"), "ran\n")
	wantEqual(f.t, "tool calls that began", srv.countEvents(id, trace.ToolStarted), 1)
	wantEqual(f.t, "tool calls that ended", srv.countEvents(id, trace.ToolEnded), 1)
}

// wantSameSession checks that the next turn remembers the work, and returns its run.
func wantSameSession(f *fixture, srv *server, sameProcess bool) (id string) {
	f.t.Helper()
	f.logKeeperMemory("after a turn")
	next := srv.startTurn("a", "Which word was it?")
	wantEqual(f.t, "the next answer", srv.awaitReply(next), "It was PINEAPPLE.")
	if sameProcess {
		wantAbsent(f.t, srv.traceText(next, trace.Stage), "starting", "restoring")
	}
	return next
}

// wantReportedUsage checks that a run has counted the tokens that the model has reported, and returns its usage.
func wantReportedUsage(srv *server, meter *realagent.Meter, id string) trace.Usage {
	srv.t.Helper()
	var sum trace.Usage
	for _, e := range srv.events(id) {
		if e.Type == trace.TokensUsed {
			sum = sum.Plus(*e.Usage)
		}
	}
	wantEqual(srv.t, "tokens", trace.Usage{InputTokens: sum.InputTokens, OutputTokens: sum.OutputTokens}, meter.Take())
	return sum
}

// countPrompts counts the requests that have the prompt, and no reply to it. Requests for a title have no tools.
func countPrompts(model *realagent.Model, prompt string) (n int) {
	for _, request := range model.Requests() {
		unanswered := false
		for _, m := range request.Messages {
			unanswered = m.Role == "user" && strings.Contains(m.Text, prompt) || unanswered && m.Role != "assistant"
		}
		if unanswered && len(request.Tools) > 0 {
			n++
		}
	}
	return n
}

// hasWaitingConnection reports whether a listener in the test's network namespace has a connection that
// nobody has accepted.
func hasWaitingConnection(t *testing.T) bool {
	sockets, err := os.ReadFile("/proc/net/tcp")
	check(t, err)
	return regexp.MustCompile(`:0000 0A \w{8}:0*[1-9A-F]`).Match(sockets)
}

func (f *fixture) keeperFiles(pattern string) []string {
	files, err := filepath.Glob(filepath.Join(f.dir, "../data/*", "errand-"+pattern))
	check(f.t, err)
	return files
}

// logKeeperMemory logs the private memory of each keeper.
func (f *fixture) logKeeperMemory(when string) {
	f.t.Helper()
	for _, socket := range f.keeperFiles("*.sock") {
		process := fmt.Sprintf("/proc/%d/", keeper.ReadRecord(strings.TrimSuffix(socket, ".sock")).Keeper)
		name, _ := os.ReadFile(process + "cmdline") // The keeper may just have ended.
		status, _ := os.ReadFile(process + "status")
		if size := regexp.MustCompile(`RssAnon:\s*(.*)`).FindSubmatch(status); size != nil {
			f.t.Logf("%s has %s of private memory %s", strings.Split(string(name), "\x00")[0], size[1], when)
		}
	}
}
