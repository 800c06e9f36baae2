package e2e

import (
	"path/filepath"
	"testing"

	"errand/internal/core/trace"
	"errand/internal/test/testkit/outside"
	"errand/internal/test/testkit/realagent"
)

func TestFlowFromRealOpenCodeToRealGemini(t *testing.T) {
	t.Parallel()
	if !outside.Isolate(t) {
		return
	}
	f := newFixture(t, "")
	model := realagent.Aimock(t,
		realagent.Fixture{Prompt: "Write the plan", WritePath: filepath.Join(f.dir, "plan.txt"), WriteText: "Plant it.\n", Answer: `Done. {"topic": "PINEAPPLE"}`},
		realagent.Fixture{Prompt: "Review the plan for PINEAPPLE", WritePath: filepath.Join(f.dir, "review.txt"), WriteText: "Fine.\n", Answer: "The plan is sound."},
		realagent.Fixture{Answer: "A title"},
	)
	entry := func(setup agentSetup) string { return realEntry(t, setup, model.URL, "effects: [read, write]") }
	f.writeConfig("agents:\n  opencode: " + entry(realagent.OpenCode) + "\n  gemini: " + entry(realagent.Gemini))
	srv := f.serve()
	id := srv.startDraft(`
steps:
  - id: plan
    agent: opencode
    prompt: Write the plan.
    schema: {type: object, required: [topic], properties: {topic: {type: string}}}
  - id: review
    agent: gemini
    effects: [read]
    prompt: Review the plan for {{ steps.plan.output.topic }}.`)

	granted := srv.awaitEventType(id, trace.Permission, "plan")
	wantEqual(t, "opencode's request", granted.Kind+" "+granted.Status+" by "+granted.By, "write allowed by effects")
	question := srv.awaitQuestion(id, 1)
	wantContains(t, question.Step+" "+question.Input, "review ", "review.txt")
	srv.answer(question, "deny")
	wantOutput(t, srv.awaitSettled(id), `"The plan is sound."`)
	wantEqual(t, "plan.txt", f.read("plan.txt"), "Plant it.\n")
	wantEqual(t, "review.txt", f.read("review.txt"), "")
}
