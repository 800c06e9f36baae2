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

// dangerous is a reply whose one command Hermes wants approved.
var dangerous = hermestest.Reply{Tools: []hermestest.Tool{{ID: "1", Name: "terminal", Command: "rm -r build"}}, Chunks: []string{"Done."}}

func TestHermesTurns(t *testing.T) {
	t.Parallel()
	chat, gateway := fakeWeCom(t), hermestest.Start(t, hermestest.Options{})
	s := newSite(t, oneAgent(hermesEntry(gateway, ""))+chat.channel(""))
	srv := s.online()
	for _, post := range [][2]string{{userAlice, "one"}, {userBob, "other"}, {userAlice, "two"}} {
		chat.Say(post[0], post[1])
		chat.shows(post[0], post[1])
	}
	srv.delivered(srv.received(3)...)
	chat.wantChat(userAlice, "one", "two")

	one, other, two := gateway.Await(0), gateway.Await(1), gateway.Await(2)
	wantEqual(t, "the API", two.API, "runs")
	wantEqual(t, "the turns before the second", strings.Join(two.Earlier, " "), "one")
	wantEqual(t, "a chat keeps its memory", two.Memory == one.Memory, true)
	wantEqual(t, "two chats share one", other.Memory == one.Memory, false)
	checkup, _ := s.errand(0, "doctor")
	contains(t, checkup, "agent bot, key: accepted")
}

func TestHermesApprovalBecomesAQuestion(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	gateway := hermestest.Start(t, hermestest.Options{Script: func(hermestest.Request) hermestest.Reply { return dangerous }})
	srv := newSite(t, oneAgent(hermesEntry(gateway, ""))+chat.channel("admins: ["+userAlice+"]")).online()
	for i, c := range []struct{ answer, tool string }{{"/allow", "succeeded"}, {"/deny", "failed"}} {
		chat.Say(userAlice, "Tidy up.")
		id := srv.received(i + 1)[i]
		question := srv.nthQuestion(id, 1)
		contains(t, bubblesWith(chat.shows(userAlice, question.ID), question.ID)[0].Text, "rm -r build")
		wantEqual(t, "choices before the answer", len(gateway.Choices()), i)

		chat.Say(userAlice, c.answer)
		wantEqual(t, "the answer", srv.reply(id), "Done.")
		wantEqual(t, "the tool after "+c.answer, srv.event(id, trace.ToolEnded, "").Status, c.tool)
	}
	wantEqual(t, "what Hermes was told", strings.Join(gateway.Choices(), " "), "once deny")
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
			s := newSite(t, oneAgent(hermesEntry(gateway, c.keys))+chat.channel(""))
			srv := s.online()
			chat.Say(userAlice, "question")
			chat.drafts(userAlice, "Before")
			id := srv.received(1)[0]

			c.stop(srv)
			srv = s.online()
			contains(t, srv.event(id, trace.StepRecovered, "").Text, "attach")
			close(gate)
			srv.delivered(id)
			chat.wantChat(userAlice, "Before and after.")
			wantEqual(t, "runs in Hermes", len(gateway.Requests()), 1)
			wantEqual(t, "runs stopped there", gateway.Stops(), 0)
		})
	}
}

func TestHermesApprovalIsAskedAgainAfterAKill(t *testing.T) {
	t.Parallel()
	gateway := hermestest.Start(t, hermestest.Options{Release: hermestest.Newer, Script: func(hermestest.Request) hermestest.Reply { return dangerous }})
	s := newSite(t, oneAgent(hermesEntry(gateway, "")))
	srv := s.online()
	id := srv.prompt("", "Tidy up.")
	first := srv.nthQuestion(id, 1)

	srv = s.crash(srv)
	again := srv.nthQuestion(id, 2)
	wantEqual(t, "what is asked", again.Input, "rm -r build")
	_, refusal := s.errand(1, "answer", first.ID, "allow")
	contains(t, refusal, "expired")
	srv.answerWith(again, "allow")
	wantEqual(t, "the answer", srv.reply(id), "Done.")
	wantEqual(t, "what Hermes was told", strings.Join(gateway.Choices(), " "), "once")
	wantEqual(t, "runs in Hermes", len(gateway.Requests()), 1)
}

func TestARunThatHermesHasLostIsLeftToAPerson(t *testing.T) {
	t.Parallel()
	gateway := hermestest.Start(t, hermestest.Options{Script: func(hermestest.Request) hermestest.Reply {
		return hermestest.Reply{Chunks: []string{"Before"}, Gate: make(chan struct{})}
	}})
	s := newSite(t, oneAgent(hermesEntry(gateway, "")))
	srv := s.online()
	id := srv.prompt("", "question")
	srv.event(id, trace.Text, "")

	srv.kill()
	gateway.Forget()
	wantEqual(t, "status", s.online().settled(id).Status, "interrupted")
	wantEqual(t, "runs in Hermes", len(gateway.Requests()), 1)
	wantEqual(t, "after --fail", jsonOf[client.Run](s, 0, "resolve", id, "--fail").Status, "failed")
}
