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
	proof := qcCase(t)
	for name, start := range map[string]func(*testing.T) chatPlatform{"telegram": fakeTelegram, "wecom": fakeWeCom} {
		t.Run(name, func(t *testing.T) {
			proof, chat := evidence{t, proof.dir}, start(t)
			model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("The key is "+openaitest.Key+"."), openaitest.Say("Bye.")))
			s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
			const answer = "The key is [secret]."
			chat.Intercept(func(call channeltest.Call) channeltest.Fault {
				return channeltest.Fault{NoResponse: !call.Open && call.Text == answer}
			})
			first := s.online()
			question := chat.Say(userAlice, "What is the key?")
			chat.shows(userAlice, answer)
			id := first.received(1)[0]
			first.settled(id)
			before, owed := first.messagesOf(id)
			wantEqual(t, "the answer is owed at the kill", owed, true)
			proof.kill(first, "with an answer shown on "+name+", and not confirmed")

			chat.Intercept(nil)
			second := s.online()
			chat.Repeat(question)
			chat.Say(userAlice, "Thanks.") // its answer shows that the repeat has been dealt with
			chat.shows(userAlice, "Bye.")
			second.delivered(second.received(2)...)
			after, _ := second.messagesOf(id)
			record, _ := s.errand(0, "show", "--json", id)
			transcript := indented(t, struct {
				Platform string               `json:"platform"`
				Question channeltest.Post     `json:"question_delivered_twice"`
				Calls    []channeltest.Call   `json:"calls"`
				Chat     []channeltest.Bubble `json:"chat_at_the_end"`
			}{name, question, chat.Calls(userAlice), chat.Bubbles(userAlice)})
			proof.add("channel_transcript."+name+".json", transcript)
			proof.add("delivery_state."+name+".json", fmt.Sprintf(`{"at_the_kill": %s, "at_the_end": %s}`, indented(t, before), record))
			proof.add("restart_log.txt", second.stderr.String())

			chat.wantChat(userAlice, answer, "Bye.")
			wantEqual(t, "turns", len(model.Requests()), 2)
			wantEqual(t, "the delivery", after[0].Status, "accepted")
			seen := transcript + record + first.stderr.String() + second.stderr.String()
			wantNone(t, seen, openaitest.Key, telegramtest.Token, wecomtest.Secret, token)

			// The plan's own results do not exist yet, so another shows what errand qc keeps of these.
			s.write("seen", seen)
			s.write("plan.yaml", qcPlan(qcScript("keep", `cp seen "$QC_EVIDENCE_DIR/proof"`)+", surface: channel-ui"))
			s.errand(0, "qc", "run", "plan.yaml")
			kept := s.read("qc-results/cases/keep/evidence/proof")
			contains(t, kept, answer)
			for _, place := range []string{`"` + userAlice + `"`, "chat/" + userAlice} {
				wantEqual(t, place+" is in the transcript, and is not kept", strings.Contains(seen, place) && !strings.Contains(kept, place), true)
			}
		})
	}
}
