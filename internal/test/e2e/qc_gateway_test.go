package e2e

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/channel/wecom/wecomtest"
)

func TestQCCaseGatewayRestart(t *testing.T) {
	evidence := qcCase(t)
	for name, start := range map[string]func(*testing.T) chatPlatform{"telegram": fakeTelegram, "wecom": fakeWeCom} {
		t.Run(name, func(t *testing.T) {
			evidence, chat := evidenceDir{t, evidence.dir}, start(t)
			model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("The key is "+openaitest.Key+"."), openaitest.Say("Bye.")))
			f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
			const answer = "The key is [secret]."
			chat.Intercept(func(call channeltest.Call) channeltest.Fault {
				return channeltest.Fault{NoResponse: !call.Open && call.Text == answer}
			})
			first := f.serveHealthy()
			question := chat.Say(userAlice, "What is the key?")
			chat.awaitText(userAlice, answer)
			id := first.awaitRuns(1)[0]
			first.awaitSettled(id)
			before, pending := first.deliveries(id)
			wantEqual(t, "the answer is pending at the kill", pending, true)
			evidence.kill(first, "with an answer shown on "+name+", and not confirmed")

			chat.Intercept(nil)
			second := f.serveHealthy()
			chat.Repeat(question)
			chat.Say(userAlice, "Thanks.") // The answer to this shows that the redelivery was handled.
			chat.awaitText(userAlice, "Bye.")
			second.awaitDelivered(second.awaitRuns(2)...)
			after, _ := second.deliveries(id)
			record, _ := f.run(0, "show", "--json", id)
			transcript := toIndentedJSON(t, struct {
				Platform string               `json:"platform"`
				Question channeltest.Post     `json:"question_delivered_twice"`
				Calls    []channeltest.Call   `json:"calls"`
				Chat     []channeltest.Bubble `json:"chat_at_the_end"`
			}{name, question, chat.Calls(userAlice), chat.Bubbles(userAlice)})
			evidence.add("channel_transcript."+name+".json", transcript)
			evidence.add("delivery_state."+name+".json", fmt.Sprintf(`{"at_the_kill": %s, "at_the_end": %s}`, toIndentedJSON(t, before), record))
			evidence.add("restart_log.txt", second.stderr.String())

			chat.wantChat(userAlice, answer, "Bye.")
			wantEqual(t, "turns", len(model.Requests()), 2)
			wantEqual(t, "the delivery", after[0].Status, "accepted")
			seen := transcript + record + first.stderr.String() + second.stderr.String()
			wantAbsent(t, seen, openaitest.Key, telegramtest.Token, wecomtest.Secret, token)

			// The results of qc/plan.yaml do not exist yet, so a second plan shows how `errand qc` masks this
			// evidence.
			f.write("seen", seen)
			f.write("plan.yaml", qcPlan(qcScript("keep", `cp seen "$QC_EVIDENCE_DIR/proof"`)+", surface: channel-ui"))
			f.run(0, "qc", "run", "plan.yaml")
			kept := f.read("qc-results/cases/keep/evidence/proof")
			wantContains(t, kept, answer)
			for _, place := range []string{`"` + userAlice + `"`, "chat/" + userAlice} {
				wantEqual(t, place+" is in the transcript, and is not kept", strings.Contains(seen, place) && !strings.Contains(kept, place), true)
			}
		})
	}
}
