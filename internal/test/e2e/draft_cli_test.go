package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
)

// expensesSkill returns the path of the expenses skill in testdata, and an agent's answer that quotes the skill
// correctly.
func expensesSkill(t *testing.T) (skill, answer string) {
	t.Helper()
	skill, err := filepath.Abs("testdata/expenses")
	check(t, err)
	content, err := os.ReadFile("testdata/expenses.json")
	check(t, err)
	return skill, string(content)
}

// newScriptedFixture returns a fixture with one agent, which gives these answers in order.
func newScriptedFixture(t *testing.T, answers ...string) (*fixture, *openaitest.Server) {
	var replies []openaitest.Reply
	for _, answer := range answers {
		replies = append(replies, openaitest.Say(answer))
	}
	model := openaitest.Start(t, openaitest.Sequence(replies...))
	return newFixture(t, botConfig(modelEntry(model, ""))), model
}

// A proposalOutput is the JSON output of the commands that make a proposal.
type proposalOutput struct {
	Run     string
	Applied bool
	client.Proposal
}

func TestDraftFromDocumentRunsAndDetectsChanges(t *testing.T) {
	t.Parallel()
	skill, validAnswer := expensesSkill(t)
	f, model := newScriptedFixture(t, strings.Replace(validAnswer, "approve it before it is paid", "sign it off before payment", 1), validAnswer)
	check(t, os.CopyFS(filepath.Join(f.dir, "skill"), os.DirFS(skill)))
	f.write("skill/.env", "PRIVATE=1")

	stdout, progress := f.run(0, "flow", "draft", "Pay claims", "--from", "skill")
	wantContains(t, progress, "Leaving out .env", "asking again", "step manager has a quote from SKILL.md that is not there")
	wantContains(t, stdout, "Wrote flows/expense-claims.yaml.", "decide / large", "rules/付款.md:3", "SKILL.md:22  Afterwards", "Step bank runs a command: echo ok")
	wantAbsent(t, stdout, `"flow"`)
	wantContains(t, model.Await(0).Prompt(), "Draft a flow: Pay claims", "Keep the receipts for seven years.", "把结果告诉申请人")
	wantAbsent(t, model.Await(0).Prompt(), "PRIVATE")
	wantContains(t, model.Await(1).Prompt(), "step manager", "sign it off before payment")

	f.serve()
	wantEqual(t, "runs so far", len(runJSON[client.Page[client.Run]](f, 0, "runs").Items), 1)
	wantEqual(t, "published flows", len(runJSON[client.Page[client.Flow]](f, 0, "flow", "list").Items), 0)
	const file = "flows/expense-claims.yaml"
	wantOutput(t, runJSON[client.Run](f, 0, "run", file, "--input", "amounts=[20, 22]"), `"Paid 42."`)
	wantOutput(t, runJSON[client.Run](f, 0, "run", file, "--input", "amounts=[]"), `"Closed."`)

	f.write("expense-claims/notes.md", "A folder of the flow's name does not hide the flow.")
	stdout, _ = f.run(0, "flow", "check", "expense-claims", "--source", "skill")
	wantContains(t, stdout, "every step and route quotes the document", "Afterwards")
	f.write("skill/SKILL.md", strings.Replace(f.read("skill/SKILL.md"), "Over 500", "Over 200", 1))
	_, drift := f.run(2, "flow", "check", file, "--source", "skill")
	wantContains(t, drift, file+":", `route "large" of step decide has a quote from SKILL.md that is not there`)
	wantEqual(t, "faults", strings.Count(drift, file), 1)
}

func TestDraftOverwritesAFileOnlyWithReplace(t *testing.T) {
	t.Parallel()
	f, model := newScriptedFixture(t, `{"name": "mine", "summary": "One.", "flow": {"steps": [{"id": "one", "set": 1}]}}`)
	f.serve()
	f.write("flows/mine.yaml", "# mine\n")
	_, refusal := f.run(1, "flow", "draft", "One", "--name", "mine")
	wantContains(t, refusal, "mine.yaml is already there")
	for _, bad := range [][]string{{}, {"One", "--name", "../up"}, {"One", "--name", "Mine"}, {"One", "--replace"}, {"One", "--agent", "bto"}, {"--from", "nowhere"}} {
		f.run(2, append([]string{"flow", "draft"}, bad...)...)
	}
	wantEqual(t, "prompts", len(model.Requests()), 0)

	wantEqual(t, "the name", runJSON[proposalOutput](f, 0, "flow", "draft", "One").Name, "mine-2")
	wantEqual(t, "the file", f.read("flows/mine.yaml"), "# mine\n")
	f.run(0, "flow", "draft", "One", "--name", "mine", "--replace")
	wantEqual(t, "the file", f.read("flows/mine.yaml"), "steps:\n  - id: one\n    set: 1\n")
}

const (
	releaseFlow          = "# Ours.\r\nsteps:\r\n  - {id: gate,   approve: Ship?} # legal\r\n  # Last.\r\n  - id: tell\r\n    send: Out.\r\n"
	removeApprovalAnswer = `{"summary": "Pushes unasked.", "replace": {"gate": [{"id": "push", "run": "git push"}]}}`
)

func TestReviseAnswersProposesAndApplies(t *testing.T) {
	t.Parallel()
	f, model := newScriptedFixture(t, `{"answer": "Whoever starts it."}`, removeApprovalAnswer, `{"summary": "Counts.", "replace": {"tell": ["tell", {"id": "count", "set": 1}]}}`)
	f.serve()
	f.write("flows/release.yaml", releaseFlow)

	answered := runJSON[proposalOutput](f, 0, "flow", "revise", "release", "Who approves?", "--apply")
	wantEqual(t, "the answer", answered.Answer+answered.Source, "Whoever starts it.")
	f.run(1, "flow", "apply", answered.Run)

	stdout, progress := f.run(0, "flow", "revise", "flows/release.yaml", "Skip that, and push")
	wantContains(t, stdout, "Pushes unasked.", "\n-  - {id: gate,   approve: Ship?} # legal\n+  - id: push\n", "Step push runs a command: git push", "Step gate asked for approval, and that is removed")
	wantContains(t, strings.Join(model.Await(1).Earlier(), ""), "Who approves?")
	wantEqual(t, "the file", f.read("flows/release.yaml"), releaseFlow)
	_, push, _ := strings.Cut(strings.TrimSpace(progress), "errand flow apply ")

	f.run(0, "flow", "revise", "release", "Count", "--apply", "--conversation", "other")
	wantEqual(t, "earlier prompts", len(model.Await(2).Earlier()), 0)
	counting := releaseFlow + "  - id: count\r\n    set: 1\r\n"
	wantEqual(t, "the file", f.read("flows/release.yaml"), counting)
	_, refusal := f.run(1, "flow", "apply", push)
	wantContains(t, refusal, "has changed since it was read")
	wantEqual(t, "the file", f.read("flows/release.yaml"), counting)

	f.write("flows/release.yaml", releaseFlow)
	f.run(0, "flow", "apply", push)
	wantEqual(t, "the file", f.read("flows/release.yaml"), strings.Replace(releaseFlow, "{id: gate,   approve: Ship?} # legal", "id: push\r\n    run: git push", 1))
}

func TestInvalidRevisionIsRefusedBeforePrompting(t *testing.T) {
	t.Parallel()
	f, model := newScriptedFixture(t, removeApprovalAnswer)
	f.serve()
	f.write("flows/broken.yaml", "steps: [{id: a")
	f.write("flows/secret.yaml", "steps: [{id: gate, run: ls, env: {KEY: "+openaitest.Key+"}}]")
	f.write("flows/release.yaml", releaseFlow)
	f.write("release.yaml", releaseFlow)
	for want, args := range map[string][]string{
		"broken.yaml:1:": {"broken"}, "holds a secret": {"secret"}, "needs a working agent": {"release", "--agent", "echo"}, "only a draft in the workspace": {"release.yaml"},
	} {
		_, refusal := f.run(2, append(append([]string{"flow", "revise"}, args...), "Change it")...)
		wantContains(t, refusal, want)
	}
	f.run(1, "flow", "revise", "missing", "Change it")
	wantEqual(t, "prompts", len(model.Requests()), 0)
}

func TestWithNoAgentADraftIsMadeByMatching(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents: {gone: {kind: command, command: [./not-installed]}}")
	f.serve()
	_, refusal := f.run(1, "flow", "draft", "把周报翻译成英文")
	wantContains(t, refusal, "no published capability matches", "The agent gone does not work")
	wantAbsent(t, refusal, "asking again")

	f.write("translate.yaml", `{description: 把文字翻译成英文, inputs: {required: [text], properties: {text: {type: string}}},
  steps: [{id: a, agent: echo, prompt: "Translate {{ input.text }}"}]}`)
	f.run(0, "flow", "publish", "translate.yaml")
	stdout, _ := f.run(0, "flow", "draft", "把周报翻译成英文")
	wantContains(t, stdout, "Wrote flows/translate-flow.yaml", "No agent wrote this")
	wantOutput(t, runJSON[client.Run](f, 0, "run", "flows/translate-flow.yaml", "--input", "text=周报"), `"Translate 周报"`)
}
