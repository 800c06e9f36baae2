//go:build unix

package e2e

import (
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel/channeltest"
	"errand/internal/core/trace"
)

func hasButtons(b channeltest.Bubble) bool { return len(b.Buttons) > 0 }

// The first permission is answered before the restart, and the second is open.
func TestOpenPermissionKeepsItsButtons(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		chat := fakeTelegram(t)
		f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("admins: ["+userAlice+"]"))
		srv := f.serveHealthy()
		chat.Say(userAlice, editTwice)
		id := srv.awaitRuns(1)[0]
		srv.answer(srv.awaitQuestion(id, 1), "deny")
		open := srv.awaitQuestion(id, 2)
		bubble := bubblesWith(chat.awaitText(userAlice, open.ID), open.ID)[0]
		pollUntil(t, "the question is delivered", srv.noDeliveryDue)
		end(srv)

		srv = f.serveHealthy()
		chat.Click(userAlice, userAlice, bubble, english.Allow)
		srv.awaitDelivered(id)
		wantEqual(t, "the options chosen", srv.traceText(id, trace.Text), "reject_once allow_once")
		wantEqual(t, "questions", srv.countEvents(id, trace.QuestionAsked), 2)
		wantEqual(t, "permissions in the trace", srv.countEvents(id, trace.Permission), 2)
		wantEqual(t, "questions in the chat", len(bubblesWith(chat.Bubbles(userAlice), "b.txt")), 1)
		wantEqual(t, "prompts", f.countPrompts(), 1)
		srv.wantAttached(id)
	})
}

func TestPermissionAskedDuringTheOutage(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		chat, gate := fakeTelegram(t), acptest.NewGate(t)
		f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("admins: ["+userAlice+"]"))
		srv := f.serveHealthy()
		chat.Say(userAlice, gate.Directive("")+" "+editOnce)
		turn, id := gate.Wait(), srv.awaitRuns(1)[0]
		end(srv)
		turn.Pass()

		srv = f.serveHealthy()
		chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, hasButtons), english.Allow)
		wantEqual(t, "the answer", srv.awaitReply(id), "allow_once")
		wantEqual(t, "prompts", f.countPrompts(), 1)
	})
}

func TestPermissionIsAnsweredWithNoServer(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		f := newFixture(t, botConfig(acpEntry("")))
		srv := f.serve()
		id := srv.startTurn("", editOnce)
		first := srv.awaitQuestion(id, 1)
		end(srv)

		listed, _ := f.run(0, "questions")
		wantContains(t, listed, first.ID)
		stdout, _ := f.run(0, "answer", first.ID, "allow")
		wantContains(t, stdout, "is now succeeded")

		srv = f.serve()
		wantEqual(t, "the answer", srv.awaitReply(id), "allow_once")
		wantEqual(t, "questions", srv.countEvents(id, trace.QuestionAsked), 1)
		wantEqual(t, "prompts", f.countPrompts(), 1)
		srv.wantAttached(id)
	})
}

func TestToolCallWaitsForTheNextServer(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		f, gate := newFixture(t, botConfig(acpEntry("tools: [fetch]"))), acptest.NewGate(t)
		srv := f.serve()
		id := srv.startTurn("", gate.Directive("")+" @@tools")
		turn := gate.Wait()
		end(srv)
		turn.Pass()
		f.run(0, "show", id) // The server of this command must leave the call waiting.

		srv = f.serve()
		wantEqual(t, "the answer", srv.awaitReply(id), "fetch")
		srv.wantAttached(id)
	})
}

func TestRetriedAskFindsItsQuestion(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		chat := fakeTelegram(t)
		f := newFixture(t, botConfig(acpEntry("tools: [send, ask]"))+chat.channelConfig(""))
		c := &toolFixture{f, chat, f.serveHealthy()}
		id := c.startTurn(userAlice, "@@retry "+toolCall("ask", `{"question": "Which colour?"}`)+toolCall("send", `{"text": "parcel"}`))
		c.awaitText(userAlice, "Which colour?")
		pollUntil(t, "the question is delivered", c.srv.noDeliveryDue)
		end(c.srv)

		// The answer may arrive before the retry does.
		c.Say(userAlice, "blue")
		srv := c.serveHealthy()
		wantContains(t, srv.awaitReply(id), "blue\n")
		srv.awaitDelivered(id)
		wantEqual(t, "questions", srv.countEvents(id, trace.QuestionAsked), 1)
		wantEqual(t, "messages", len(bubblesWith(c.Bubbles(userAlice), "parcel")), 1)
		srv.wantAttached(id)
	})
}

func TestAskIsAnsweredWithNoServer(t *testing.T) {
	t.Parallel()
	c := newToolFixture(t, "tools: [ask]", "", "")
	id := c.startTurn(userAlice, "@@retry "+toolCall("ask", `{"question": "Which colour?"}`))
	question := c.srv.awaitQuestion(id, 1)
	c.srv.kill()

	c.run(0, "answer", question.ID, "blue")
	srv := c.serve()
	wantEqual(t, "the answer", srv.awaitReply(id), "blue\n")
	wantEqual(t, "questions", srv.countEvents(id, trace.QuestionAsked), 1)
}
