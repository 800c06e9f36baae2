package e2e

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/core/trace"
	"errand/internal/test/testkit/llama"
	"errand/internal/test/testkit/outside"
)

func TestARealModelServerGetsTheSettings(t *testing.T) {
	t.Parallel()
	outside.LlamaServer(t)
	if !outside.Isolate(t) {
		return
	}
	entry := fmt.Sprintf(`{kind: openai, url: %q, model: "1", effort: low, instructions: Answer in rhyme, api: %%s}`, llama.Start(t))
	f := newFixture(t, fmt.Sprintf("agents:\n  chat: "+entry+"\n  responses: "+entry, "chat", "responses"))
	srv := f.serve()
	for _, api := range []string{"chat", "responses"} {
		answer := func(text string) string { t.Helper(); return srv.awaitReply(srv.say(api, text).Run.ID) }
		srv.say(api, "/agent "+api)
		wantEqual(t, api+": the config's model and instructions", answer("Hello"), "E1")
		wantContains(t, srv.say(api, "/mode plan").Reply, "has no modes")
		srv.say(api, "/model 2")
		srv.say(api, "/effort high")
		srv = f.killAndRestart(srv)
		wantEqual(t, api+": the chosen model", answer("Again"), "E2")
		wantEqual(t, api+": a step's model", srv.awaitReply(srv.startDraft(`steps: [{id: a, agent: `+api+`, prompt: Hi, model: "2", effort: medium}]`)), "E2")

		var id string
		for range 3 {
			id = srv.say(api, strings.Repeat("x", llama.ContextSize/3)).Run.ID
			wantEqual(t, api+": the answer to a long message", srv.awaitReply(id), "E2")
		}
		wantContains(t, srv.traceText(id, trace.Note), "context is full")
		srv.say(api, "/model 3")
		wantContains(t, srv.awaitSettled(srv.say(api, "Hello").Run.ID).Error, "not found", "check this agent's model")
	}
}
