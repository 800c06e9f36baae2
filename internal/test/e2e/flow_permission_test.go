package e2e

import (
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// The scripted agent says the kind of each option that it was given. Only the last is its answer,
// since that follows the last tool call; the trace has them all.
const (
	editOnce  = "@@ask edit path=a.txt"
	editTwice = editOnce + ` @@say " " @@ask edit path=b.txt`
)

func TestPermissionInAFlowStep(t *testing.T) {
	t.Parallel()
	s := newSite(t, "agents:\n  coder: "+acpEntry("effects: [read, write]")+"\n  hasty: "+acpEntry("permission_timeout: 10ms"))
	srv := s.serve()
	for _, c := range []struct {
		name, agent, effects, prompt string
		answers                      []string
		want                         string
	}{
		{"effects grant it unasked", "coder", "[write]", editOnce, nil, "allow_once"},
		{"once is only once", "coder", "[read]", editTwice, []string{"allow", "deny"}, "allow_once reject_once"},
		{"once never becomes always", "coder", "[read]", editOnce + " only=always", nil, "reject_once"},
		{"for the run", "coder", "[read]", editTwice, []string{"allow_run"}, "allow_once allow_once"},
		{"and not for the next run", "coder", "[read]", editOnce, []string{"deny"}, "reject_once"},
		{"a timeout denies", "hasty", "[read]", editOnce, nil, "reject_once"},
	} {
		id := srv.startDraft("steps: [{id: edit, agent: " + c.agent + ", effects: " + c.effects + ", prompt: " + inline(c.prompt) + "}]")
		for i, answer := range c.answers {
			question := srv.nthQuestion(id, i+1)
			contains(t, question.Input, ".txt")
			srv.answerWith(question, answer)
		}
		wantEqual(t, c.name+": status", srv.settled(id).Status, "succeeded")
		wantEqual(t, c.name, srv.traced(id, trace.Text), c.want)
	}
}

func TestPermissionInAChatTurn(t *testing.T) {
	t.Parallel()
	const asker, admin = userAlice, userBob
	chat := fakeTelegram(t)
	srv := newSite(t, oneAgent(acpEntry(""))+chat.channel("admins: ["+admin+"]")).online()
	group := chat.Group()
	say := func(user, text string) { chat.Post(channeltest.Post{User: user, Chat: group, Text: text}) }

	say(asker, editTwice)
	id := srv.received(1)[0]
	first := srv.nthQuestion(id, 1)
	contains(t, bubblesWith(chat.shows(group, first.ID), first.ID)[0].Text, "a.txt")
	say(asker, "/allow "+first.ID)
	chat.shows(group, "not yours to answer")
	say(admin, "/deny")
	chat.shows(group, srv.nthQuestion(id, 2).ID)
	say(admin, "/allow "+first.ID)
	chat.shows(group, "chat/"+admin+" has already answered")
	say(admin, "/allow")
	chat.shows(group, srv.reply(id))
	wantEqual(t, "the options chosen", srv.traced(id, trace.Text), "reject_once allow_once")
}

func TestDeadAgentsQuestionIsExpired(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	s := newSite(t, oneAgent(acpEntry(""))+chat.channel("admins: ["+userAlice+"]"))
	srv := s.online()
	chat.Say(userAlice, editOnce)
	id := srv.received(1)[0]
	first := srv.nthQuestion(id, 1)
	chat.shows(userAlice, first.ID)

	srv = s.crash(srv)
	wantEqual(t, "the first question", srv.event(id, trace.QuestionClosed, "").Status, "expired")
	again := srv.nthQuestion(id, 2) // from the restored session
	chat.Say(userAlice, "/allow "+first.ID)
	chat.shows(userAlice, "has expired")
	if open := jsonOf[client.Page[client.Question]](s, 0, "questions").Items; len(open) != 1 || open[0].ID != again.ID {
		t.Fatalf("open questions: %+v, want only %s", open, again.ID)
	}
	chat.Say(userAlice, "/deny")
	wantEqual(t, "the answer", srv.reply(id), "reject_once")
}
