package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
)

// expenses returns the path of the project's own skill, and an answer that follows it faithfully.
func expenses(t *testing.T) (skill, answer string) {
	t.Helper()
	skill, err := filepath.Abs("testdata/expenses")
	check(t, err)
	content, err := os.ReadFile("testdata/expenses.json")
	check(t, err)
	return skill, string(content)
}

// scriptedSite has one agent, which gives these answers in turn.
func scriptedSite(t *testing.T, answers ...string) (*site, *openaitest.Server) {
	var replies []openaitest.Reply
	for _, answer := range answers {
		replies = append(replies, openaitest.Say(answer))
	}
	model := openaitest.Start(t, openaitest.Sequence(replies...))
	return newSite(t, oneAgent(modelEntry(model, ""))), model
}

// A proposed is what the commands print of a proposal, as JSON.
type proposed struct {
	Run     string
	Applied bool
	client.Proposal
}

func TestDraftFromADocumentThenRunItAndCatchItsDrift(t *testing.T) {
	t.Parallel()
	skill, faithful := expenses(t)
	s, model := scriptedSite(t, strings.Replace(faithful, "approve it before it is paid", "sign it off before payment", 1), faithful)
	check(t, os.CopyFS(filepath.Join(s.dir, "skill"), os.DirFS(skill)))
	s.write("skill/.env", "PRIVATE=1")

	stdout, progress := s.errand(0, "flow", "draft", "Pay claims", "--from", "skill")
	contains(t, progress, "Leaving out .env", "asking again", "step manager has a quote from SKILL.md that is not there")
	contains(t, stdout, "Wrote flows/expense-claims.yaml.", "decide / large", "rules/付款.md:3", "SKILL.md:22  Afterwards", "Step bank runs a command: echo ok")
	wantNone(t, stdout, `"flow"`)
	contains(t, model.Await(0).Prompt(), "Draft a flow: Pay claims", "Keep the receipts for seven years.", "把结果告诉申请人")
	wantNone(t, model.Await(0).Prompt(), "PRIVATE")
	contains(t, model.Await(1).Prompt(), "step manager", "sign it off before payment")

	s.serve()
	wantEqual(t, "runs so far", len(jsonOf[client.Page[client.Run]](s, 0, "runs").Items), 1)
	wantEqual(t, "published flows", len(jsonOf[client.Page[client.Flow]](s, 0, "flow", "list").Items), 0)
	const file = "flows/expense-claims.yaml"
	wantOutput(t, jsonOf[client.Run](s, 0, "run", file, "--input", "amounts=[20, 22]"), `"Paid 42."`)
	wantOutput(t, jsonOf[client.Run](s, 0, "run", file, "--input", "amounts=[]"), `"Closed."`)

	s.write("expense-claims/notes.md", "A folder of the flow's name does not hide the flow.")
	stdout, _ = s.errand(0, "flow", "check", "expense-claims", "--source", "skill")
	contains(t, stdout, "every step and route quotes the document", "Afterwards")
	s.write("skill/SKILL.md", strings.Replace(s.read("skill/SKILL.md"), "Over 500", "Over 200", 1))
	_, drift := s.errand(2, "flow", "check", file, "--source", "skill")
	contains(t, drift, file+":", `route "large" of step decide has a quote from SKILL.md that is not there`)
	wantEqual(t, "faults", strings.Count(drift, file), 1)
}

func TestADraftIsNotWrittenOverAFileUnasked(t *testing.T) {
	t.Parallel()
	s, model := scriptedSite(t, `{"name": "mine", "summary": "One.", "flow": {"steps": [{"id": "one", "set": 1}]}}`)
	s.serve()
	s.write("flows/mine.yaml", "# mine\n")
	_, refusal := s.errand(1, "flow", "draft", "One", "--name", "mine")
	contains(t, refusal, "mine.yaml is already there")
	for _, bad := range [][]string{{}, {"One", "--name", "../up"}, {"One", "--name", "Mine"}, {"One", "--replace"}, {"One", "--agent", "bto"}, {"--from", "nowhere"}} {
		s.errand(2, append([]string{"flow", "draft"}, bad...)...)
	}
	wantEqual(t, "prompts", len(model.Requests()), 0)

	wantEqual(t, "the name", jsonOf[proposed](s, 0, "flow", "draft", "One").Name, "mine-2")
	wantEqual(t, "the file", s.read("flows/mine.yaml"), "# mine\n")
	s.errand(0, "flow", "draft", "One", "--name", "mine", "--replace")
	wantEqual(t, "the file", s.read("flows/mine.yaml"), "steps:\n  - id: one\n    set: 1\n")
}

const (
	releaseFlow = "# Ours.\r\nsteps:\r\n  - {id: gate,   approve: Ship?} # legal\r\n  # Last.\r\n  - id: tell\r\n    send: Out.\r\n"
	noGate      = `{"summary": "Pushes unasked.", "replace": {"gate": [{"id": "push", "run": "git push"}]}}`
)

func TestReviseAnswersProposesAndApplies(t *testing.T) {
	t.Parallel()
	s, model := scriptedSite(t, `{"answer": "Whoever starts it."}`, noGate, `{"summary": "Counts.", "replace": {"tell": ["tell", {"id": "count", "set": 1}]}}`)
	s.serve()
	s.write("flows/release.yaml", releaseFlow)

	answered := jsonOf[proposed](s, 0, "flow", "revise", "release", "Who approves?", "--apply")
	wantEqual(t, "the answer", answered.Answer+answered.Source, "Whoever starts it.")
	s.errand(1, "flow", "apply", answered.Run)

	stdout, progress := s.errand(0, "flow", "revise", "flows/release.yaml", "Skip that, and push")
	contains(t, stdout, "Pushes unasked.", "\n-  - {id: gate,   approve: Ship?} # legal\n+  - id: push\n", "Step push runs a command: git push", "Step gate asked for approval, and that is removed")
	contains(t, strings.Join(model.Await(1).Earlier(), ""), "Who approves?")
	wantEqual(t, "the file", s.read("flows/release.yaml"), releaseFlow)
	_, push, _ := strings.Cut(strings.TrimSpace(progress), "errand flow apply ")

	s.errand(0, "flow", "revise", "release", "Count", "--apply", "--conversation", "other")
	wantEqual(t, "earlier prompts", len(model.Await(2).Earlier()), 0)
	counting := releaseFlow + "  - id: count\r\n    set: 1\r\n"
	wantEqual(t, "the file", s.read("flows/release.yaml"), counting)
	_, refusal := s.errand(1, "flow", "apply", push)
	contains(t, refusal, "has changed since it was read")
	wantEqual(t, "the file", s.read("flows/release.yaml"), counting)

	s.write("flows/release.yaml", releaseFlow)
	s.errand(0, "flow", "apply", push)
	wantEqual(t, "the file", s.read("flows/release.yaml"), strings.Replace(releaseFlow, "{id: gate,   approve: Ship?} # legal", "id: push\r\n    run: git push", 1))
}

func TestWhatCannotBeRevisedIsRefusedBeforeAnyPrompt(t *testing.T) {
	t.Parallel()
	s, model := scriptedSite(t, noGate)
	s.serve()
	s.write("flows/broken.yaml", "steps: [{id: a")
	s.write("flows/secret.yaml", "steps: [{id: gate, run: ls, env: {KEY: "+openaitest.Key+"}}]")
	s.write("flows/release.yaml", releaseFlow)
	s.write("release.yaml", releaseFlow)
	for want, args := range map[string][]string{
		"broken.yaml:1:": {"broken"}, "holds a secret": {"secret"}, "needs a working agent": {"release", "--agent", "echo"}, "only a draft in the workspace": {"release.yaml"},
	} {
		_, refusal := s.errand(2, append(append([]string{"flow", "revise"}, args...), "Change it")...)
		contains(t, refusal, want)
	}
	s.errand(1, "flow", "revise", "missing", "Change it")
	wantEqual(t, "prompts", len(model.Requests()), 0)
}

func TestWithNoAgentADraftIsMadeByMatching(t *testing.T) {
	t.Parallel()
	s := newSite(t, "agents: {gone: {kind: command, command: [./not-installed]}}")
	s.serve()
	_, refusal := s.errand(1, "flow", "draft", "把周报翻译成英文")
	contains(t, refusal, "no published capability matches", "The agent gone does not work")
	wantNone(t, refusal, "asking again")

	s.write("translate.yaml", `{description: 把文字翻译成英文, inputs: {required: [text], properties: {text: {type: string}}},
  steps: [{id: a, agent: echo, prompt: "Translate {{ input.text }}"}]}`)
	s.errand(0, "flow", "publish", "translate.yaml")
	stdout, _ := s.errand(0, "flow", "draft", "把周报翻译成英文")
	contains(t, stdout, "Wrote flows/translate-flow.yaml", "No agent wrote this")
	wantOutput(t, jsonOf[client.Run](s, 0, "run", "flows/translate-flow.yaml", "--input", "text=周报"), `"Translate 周报"`)
}
