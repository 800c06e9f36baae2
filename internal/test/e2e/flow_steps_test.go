//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/client"
)

const riskFlow = `
steps:
  - id: verdict
    agent: model
    prompt: Rate it.
    schema: {type: object, required: [risk], properties: {risk: {enum: [low, high]}}}`

func TestStructuredOutputIsCorrected(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, openaitest.Sequence(
		openaitest.Say(`{"risk": "medium"}`),
		openaitest.Say("Sorry. Here it is:\n```json\n{\"risk\": \"low\"}\n```\nAnything else?"),
	))
	f := newFixture(t, "agents: {model: "+modelEntry(model, "")+"}")
	wantOutput(t, f.runDraft(0, riskFlow), `{"risk": "low"}`)
	wantContains(t, model.Await(0).Prompt(), "Rate it.", `"enum":["low","high"]`)
	wantContains(t, model.Await(1).Prompt(), "risk", "low", "high")
	wantContains(t, toJSON(model.Await(1).Messages), "medium")
}

func TestStructuredOutputIsBounded(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("It looks fine to me.")))
	f := newFixture(t, "agents: {model: "+modelEntry(model, "")+"}")
	wantContains(t, f.runDraft(1, riskFlow).Error, "step verdict", "no JSON")
	wantEqual(t, "requests", len(model.Requests()), 3)
}

func TestJudgedBranch(t *testing.T) {
	t.Parallel()
	model := openaitest.Start(t, openaitest.Sequence(openaitest.Say(`{"case": "complaint"}`), openaitest.Say(`{"case": "refund"}`)))
	f := newFixture(t, "agents: {model: "+modelEntry(model, "")+"}")
	wantOutput(t, f.runDraft(0, `
steps:
  - {id: letter, set: The kettle leaks.}
  - id: route
    judge: model
    branch:
      - {case: praise, when: The writer is pleased., steps: [{id: thank, set: Thanks}]}
      - {case: refund, when: The goods are faulty., steps: [{id: pay, set: Paid}]}
      - {case: other}
output: ["{{ steps.route.output }}", "{{ steps.thank.status }}", "{{ steps.pay.output }}"]`), `["refund", "skipped", "Paid"]`)
	wantContains(t, model.Await(0).Prompt(), "The writer is pleased.", "The goods are faulty.", "The kettle leaks.")
}

func TestResources(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-of-the-deploy"
	const deploy = `
resources: {site: folder, KEY: secret}
steps:
  - {id: without, run: env > without}
  - id: with
    run: printf %s "$KEY" > key; echo "key $KEY"; echo "key $KEY" >&2
    dir: "{{ resources.site }}"
    env: {KEY: "{{ resources.KEY }}"}`
	f := newFixture(t, "resources: {site: ./site}")
	f.write("site/index.html", "")
	f.write("draft.yaml", deploy)
	_, refusal := f.run(2, "run", "draft.yaml")
	wantContains(t, refusal, `needs the secret "KEY"`)
	wantEqual(t, "what the first step wrote", f.read("without"), "")

	f.env = append(f.env, "KEY="+secret)
	f.writeConfig(`resources: {site: ./site, KEY: "${KEY}"}`)
	r := f.runDraft(0, deploy)
	wantOutput(t, r, `"key [secret]"`)
	wantEqual(t, "what the step was given", f.read("site/key"), secret)
	wantContains(t, f.read("without"), "PATH=")
	shown, _ := f.run(0, "show", r.ID, "--json")
	seen := map[string]string{"the other step's environment": f.read("without"), "errand show": shown}
	files, err := os.ReadDir(filepath.Join(f.dir, "../data"))
	check(t, err)
	for _, file := range files {
		seen[file.Name()] = f.read("../data/" + file.Name())
	}
	for place, text := range seen {
		wantEqual(t, "the secret is in "+place, strings.Contains(text, secret), false)
	}

	f.write("draft.yaml", "resources: {KEY: secret}\nsteps: [{id: leak, agent: echo, prompt: '{{ resources.KEY }}'}]")
	_, refusal = f.run(2, "run", "draft.yaml")
	wantContains(t, refusal, "draft.yaml:2:", "env")
}

func TestInputIsConvertedByItsSchema(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	wantOutput(t, f.runDraft(0, `
inputs:
  type: object
  required: [count]
  properties:
    count: {type: integer}
    dry: {type: boolean}
    code: {type: string}
    note: {type: string}
    tags: {type: array, items: {type: string}}
    zone: {type: string, default: UTC}
steps: [{id: all, set: "{{ input }}"}]`,
		"--input", "count=3", "--input", "dry=yes", "--input", "code=007", "--input", "note=a=b, {{ 1 }}", "--input", `tags=["x","y"]`,
	), `{"code": "007", "count": 3, "dry": true, "note": "a=b, {{ 1 }}", "tags": ["x", "y"], "zone": "UTC"}`)

	for input, message := range map[string]string{
		"count=three": "count must be integer", "cont=3": `did you mean "count"`, "dry=no": "count is missing\nGive each input as --input", "count": "KEY=VALUE",
	} {
		_, refusal := f.run(2, "run", "draft.yaml", "--input", input)
		wantContains(t, refusal, message)
	}
	wantEqual(t, "runs", len(runJSON[client.Page[client.Run]](f, 0, "runs").Items), 1)
}

func TestFlowLimits(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	for source, message := range map[string]string{
		"steps: [{id: flood, run: [yes]}]":                                                  "over the limit of 4 MiB",
		"steps: [{id: each, for: 0..100000, steps: [{id: x, set: 1}]}]":                     "100001 items, and the limit is 100000",
		"steps: [{id: loop, until: index < 0, max: 3, steps: [{id: x, set: 1}]}]":           "after 3 passes",
		"limits: {steps: 10}\nsteps: [{id: each, for: 1..20, steps: [{id: x, set: item}]}]": "limits.steps",
	} {
		wantContains(t, srv.awaitSettled(srv.startDraft(source)).Error, message)
	}
	wantOutput(t, srv.awaitSettled(srv.startDraft(
		"steps: [{id: most, run: yes | head -c 4194304}]\noutput: '{{ len(steps.most.output) }}'")), "4194303")
}

func TestChannelBoundToAFlow(t *testing.T) {
	t.Parallel()
	const approver, bystander = userOutsider, "7777"
	chat := fakeTelegram(t)
	f := newFixture(t, chat.channelConfig("flow: order"))
	f.write("flows/order.yaml", `
inputs: {type: object, required: [text], properties: {text: {type: string}}}
steps:
  - {id: count, ask: "How many of {{ input.text }}?", schema: {type: integer}}
  - {id: gate, approve: "Buy {{ steps.count.output }} of them?", to: chat/`+approver+`}
  - {id: note, send: On its way}
  - {id: tell, send: "Bought {{ input.text }}", to: chat/`+bystander+`}
output: "{{ steps.count.output * 3 }} coins"`)
	f.run(0, "flow", "publish", "order")
	f.write("flows/order.yaml", "steps: [{id: edited, set: not published}]")
	srv := f.serveHealthy()
	// A Telegram bot cannot start a chat, so these users write first.
	chat.Say(approver, "hello")
	chat.Say(bystander, "hello")

	chat.Say(userAlice, "tea")
	chat.awaitText(userAlice, "How many of tea?")
	chat.Say(userAlice, "/answer 4")
	chat.awaitText(approver, "Buy 4 of them?")
	allow := "/allow " + srv.awaitQuestion(srv.awaitRuns(1)[0], 2).ID
	chat.Say(userAlice, allow)
	chat.awaitText(userAlice, "not yours to answer")
	chat.Say(approver, allow)
	chat.awaitText(userAlice, "On its way")
	chat.awaitText(userAlice, "12 coins")
	chat.awaitText(bystander, "Bought tea")
}

func TestSendStepIsDeliveredWhenAServerStarts(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	chat.Say(userAlice, "hello") // A Telegram bot cannot start a chat.
	f := newFixture(t, chat.channelConfig(""))
	f.write("draft.yaml", "steps: [{id: here, send: Building}, {id: there, send: Built, to: chat/"+userAlice+"}]")
	_, progress := f.run(0, "run", "draft.yaml")
	wantContains(t, progress, "message: Building", "will be sent by `errand serve`")
	chat.wantChat(userAlice)
	f.serve()
	chat.awaitText(userAlice, "Built")
}
