package e2e

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/agent/hermes/hermestest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

func hermesEntry(gateway *hermestest.Server, keys string) string {
	return fmt.Sprintf("{kind: hermes, url: %q, key: %s, %s}", gateway.URL, hermestest.Key, keys)
}

// replyNeedingApproval is a reply with one command for which Hermes asks for approval.
var replyNeedingApproval = hermestest.Reply{Tools: []hermestest.Tool{{ID: "1", Name: "terminal", Command: "rm -r build"}}, Chunks: []string{"Done."}}

func TestHermesTurns(t *testing.T) {
	t.Parallel()
	chat, gateway := fakeWeCom(t), hermestest.Start(t, hermestest.Options{})
	f := newFixture(t, botConfig(hermesEntry(gateway, ""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	for _, post := range [][2]string{{userAlice, "one"}, {userBob, "other"}, {userAlice, "two"}} {
		chat.Say(post[0], post[1])
		chat.awaitText(post[0], post[1])
	}
	srv.awaitDelivered(srv.awaitRuns(3)...)
	chat.wantChat(userAlice, "one", "two")

	one, other, two := gateway.Await(0), gateway.Await(1), gateway.Await(2)
	wantEqual(t, "the API", two.API, "runs")
	wantEqual(t, "the turns before the second", strings.Join(two.Earlier, " "), "one")
	wantEqual(t, "a chat keeps its memory", two.Memory == one.Memory, true)
	wantEqual(t, "two chats share one", other.Memory == one.Memory, false)
	checkup, _ := f.run(0, "doctor")
	wantContains(t, checkup, "agent bot, key: accepted")
}

func TestHermesApprovalBecomesAQuestion(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	gateway := hermestest.Start(t, hermestest.Options{Script: func(hermestest.Request) hermestest.Reply { return replyNeedingApproval }})
	srv := newFixture(t, botConfig(hermesEntry(gateway, ""))+chat.channelConfig("admins: ["+userAlice+"]")).serveHealthy()
	for i, c := range []struct{ answer, tool string }{{"/allow", "succeeded"}, {"/deny", "failed"}} {
		chat.Say(userAlice, "Tidy up.")
		id := srv.awaitRuns(i + 1)[i]
		question := srv.awaitQuestion(id, 1)
		wantContains(t, bubblesWith(chat.awaitText(userAlice, question.ID), question.ID)[0].Text, "rm -r build")
		wantEqual(t, "choices before the answer", len(gateway.Choices()), i)

		chat.Say(userAlice, c.answer)
		wantEqual(t, "the answer", srv.awaitReply(id), "Done.")
		wantEqual(t, "the tool after "+c.answer, srv.awaitEventType(id, trace.ToolEnded, "").Status, c.tool)
	}
	wantEqual(t, "what Hermes was told", strings.Join(gateway.Choices(), " "), "once deny")

	chat.Say(userAlice, "Tidy up again.")
	id := srv.awaitRuns(3)[2]
	srv.awaitQuestion(id, 1)
	chat.Say(userAlice, "/deny keep the logs")
	srv.answer(srv.awaitQuestion(id, 2), "allow")
	wantEqual(t, "the answer after a reason", srv.awaitReply(id), "Done.")
	wantContains(t, gateway.Await(3).Prompt, "Tidy up again.", "keep the logs")
	wantEqual(t, "runs stopped there", gateway.Stops(), 1)
}

func TestRecoveryAttachesToHermes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys string
		stop func(*server)
	}{
		"a kill":                    {"", (*server).kill},
		"a kill, on_interrupt stop": {"on_interrupt: stop", (*server).kill},
		"a shutdown":                {"", (*server).terminate},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat, gate := fakeTelegram(t), make(chan struct{})
			gateway := hermestest.Start(t, hermestest.Options{Script: func(hermestest.Request) hermestest.Reply {
				return hermestest.Reply{Chunks: []string{"Before"}, Gate: gate, Rest: []string{" and after."}}
			}})
			f := newFixture(t, botConfig(hermesEntry(gateway, c.keys))+chat.channelConfig(""))
			srv := f.serveHealthy()
			chat.Say(userAlice, "question")
			chat.awaitDraft(userAlice, "Before")
			id := srv.awaitRuns(1)[0]

			c.stop(srv)
			srv = f.serveHealthy()
			wantContains(t, srv.awaitEventType(id, trace.StepRecovered, "").Text, "attach")
			close(gate)
			srv.awaitDelivered(id)
			chat.wantChat(userAlice, "Before and after.")
			wantEqual(t, "runs in Hermes", len(gateway.Requests()), 1)
			wantEqual(t, "runs stopped there", gateway.Stops(), 0)
		})
	}
}

func TestHermesApprovalIsAskedAgainAfterAKill(t *testing.T) {
	t.Parallel()
	gateway := hermestest.Start(t, hermestest.Options{Release: hermestest.Newer, Script: func(hermestest.Request) hermestest.Reply { return replyNeedingApproval }})
	f := newFixture(t, botConfig(hermesEntry(gateway, "")))
	srv := f.serveHealthy()
	id := srv.startTurn("", "Tidy up.")
	first := srv.awaitQuestion(id, 1)

	srv = f.killAndRestart(srv)
	again := srv.awaitQuestion(id, 2)
	wantEqual(t, "what is asked", again.Input, "rm -r build")
	_, refusal := f.run(1, "answer", first.ID, "allow")
	wantContains(t, refusal, "expired")
	srv.answer(again, "allow")
	wantEqual(t, "the answer", srv.awaitReply(id), "Done.")
	wantEqual(t, "what Hermes was told", strings.Join(gateway.Choices(), " "), "once")
	wantEqual(t, "runs in Hermes", len(gateway.Requests()), 1)
}

func TestRunLostByHermesIsInterrupted(t *testing.T) {
	t.Parallel()
	gateway := hermestest.Start(t, hermestest.Options{Script: func(hermestest.Request) hermestest.Reply {
		return hermestest.Reply{Chunks: []string{"Before"}, Gate: make(chan struct{})}
	}})
	f := newFixture(t, botConfig(hermesEntry(gateway, "")))
	srv := f.serveHealthy()
	id := srv.startTurn("", "question")
	srv.awaitEventType(id, trace.Text, "")

	srv.kill()
	gateway.Forget()
	wantEqual(t, "status", f.serveHealthy().awaitSettled(id).Status, "interrupted")
	wantEqual(t, "runs in Hermes", len(gateway.Requests()), 1)
	wantEqual(t, "after --fail", runJSON[client.Run](f, 0, "resolve", id, "--fail").Status, "failed")
}

// gatedHermes starts a gateway that gives this reply to the prompt "work", and "Next." to any other.
func gatedHermes(t *testing.T, reply hermestest.Reply) *hermestest.Server {
	return hermestest.Start(t, hermestest.Options{Script: func(request hermestest.Request) hermestest.Reply {
		if request.Prompt == "work" {
			return reply
		}
		return hermestest.Reply{Chunks: []string{"Next."}}
	}})
}

func TestSteeringHermes(t *testing.T) {
	t.Parallel()
	tool := make(chan struct{})
	gateway := gatedHermes(t, hermestest.Reply{Tools: []hermestest.Tool{{Name: "search"}}, ToolGate: tool, Chunks: []string{"Done."}})
	srv := newFixture(t, botConfig(hermesEntry(gateway, ""))).serveHealthy()
	id := srv.say("a", "work").Run.ID
	srv.awaitEventType(id, trace.ToolStarted, "")
	srv.say("a", "/steer left")
	gateway.AwaitSteers(1)
	close(tool)
	wantEqual(t, "the answer", srv.awaitReply(id), "Done.")
	wantEqual(t, "what the model read", toJSON(gateway.SteeringRead()), `["left"]`)
	wantEqual(t, "runs stopped there", gateway.Stops(), 0)

	srv.awaitReply(srv.say("a", "more").Run.ID)
	wantEqual(t, "the next turn's history", toJSON(gateway.Await(1).Earlier), `["work\n\nleft"]`)
}

func TestHermesAnswersUnreadMessagesAfterARestart(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		gate := make(chan struct{})
		gateway := gatedHermes(t, hermestest.Reply{Chunks: []string{"Done."}, Gate: gate})
		f := newFixture(t, botConfig(hermesEntry(gateway, "")))
		srv := f.serveHealthy()
		srv.awaitReply(srv.say("a", "hello").Run.ID)
		id := srv.say("a", "work").Run.ID
		srv.awaitEventType(id, trace.Text, "")
		srv.say("a", "/steer one")
		gateway.AwaitSteers(1)

		end(srv)
		srv = f.serveHealthy()
		srv.awaitEventType(id, trace.StepRecovered, "")
		close(gate)
		wantEqual(t, "the answer", srv.awaitReply(id), "Done.\n\nNext.")
		wantEqual(t, "the follow-up's prompt", gateway.Await(2).Prompt, "one")
		wantEqual(t, "its history", toJSON(gateway.Await(2).Earlier), `["hello","work"]`)
		wantEqual(t, "runs stopped there", gateway.Stops(), 0)

		srv.awaitReply(srv.say("a", "more").Run.ID)
		wantEqual(t, "the next turn's history", toJSON(gateway.Await(3).Earlier), `["hello","work\n\none"]`)
	})
}

func TestAnAttachedHermesRunIsStoppedForAMessage(t *testing.T) {
	t.Parallel()
	gateway := gatedHermes(t, hermestest.Reply{Chunks: []string{"Done."}, Gate: make(chan struct{})})
	f := newFixture(t, botConfig(hermesEntry(gateway, "")))
	srv := f.serveHealthy()
	id := srv.say("a", "work").Run.ID
	srv.awaitEventType(id, trace.Text, "")
	srv = f.killAndRestart(srv)
	srv.awaitEventType(id, trace.StepRecovered, "")
	srv.say("a", "/steer turn left")
	wantContains(t, gateway.Await(1).Prompt, "turn left")
}

func TestAStoppedHermesRunLosesNoMessage(t *testing.T) {
	t.Parallel()
	tool, reply := make(chan struct{}), replyNeedingApproval
	reply.ToolGate = tool
	gateway := gatedHermes(t, reply)
	srv := newFixture(t, botConfig(hermesEntry(gateway, ""))).serveHealthy()
	id := srv.say("a", "work").Run.ID
	srv.awaitEventType(id, trace.ToolStarted, "")
	srv.say("a", "/steer first note")
	gateway.AwaitSteers(1)
	close(tool)
	srv.awaitQuestion(id, 1)
	srv.say("a", "/steer second note")
	wantEqual(t, "the answer", srv.awaitReply(id), "Next.")
	wantEqual(t, "runs stopped there", gateway.Stops(), 1)
	wantContains(t, gateway.Await(1).Prompt, "work", "first note\n\nsecond note")
	wantEqual(t, "copies of the first message", strings.Count(gateway.Await(1).Prompt, "first note"), 1)
}
