package e2e

import (
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// After each permission request, the scripted agent says which option was chosen. A step's output has only the
// last option, because it is the text after the last tool call. The trace has all of them.
const (
	editOnce  = "@@ask edit path=a.txt"
	editTwice = editOnce + ` @@say " " @@ask edit path=b.txt`
)

func TestPermissionInAFlowStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents:\n  coder: "+acpEntry("effects: [read, write]")+"\n  hasty: "+acpEntry("permission_timeout: 10ms"))
	srv := f.serve()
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
		id := srv.startDraft("steps: [{id: edit, agent: " + c.agent + ", effects: " + c.effects + ", prompt: " + toJSON(c.prompt) + "}]")
		for i, answer := range c.answers {
			question := srv.awaitQuestion(id, i+1)
			wantContains(t, question.Input, ".txt")
			srv.answer(question, answer)
		}
		wantEqual(t, c.name+": status", srv.awaitSettled(id).Status, "succeeded")
		wantEqual(t, c.name, srv.traceText(id, trace.Text), c.want)
	}
}

func TestPermissionInAChatTurn(t *testing.T) {
	t.Parallel()
	const asker, admin = userAlice, userBob
	chat := fakeTelegram(t)
	srv := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("admins: ["+admin+"]")).serveHealthy()
	group := chat.Group()
	say := func(user, text string) { chat.Post(channeltest.Post{User: user, Chat: group, Text: text}) }

	say(asker, editTwice)
	id := srv.awaitRuns(1)[0]
	first := srv.awaitQuestion(id, 1)
	wantContains(t, bubblesWith(chat.awaitText(group, first.ID), first.ID)[0].Text, "a.txt")
	say(asker, "/allow "+first.ID)
	chat.awaitText(group, "not yours to answer")
	say(admin, "/deny")
	chat.awaitText(group, srv.awaitQuestion(id, 2).ID)
	say(admin, "/allow "+first.ID)
	chat.awaitText(group, "chat/"+admin+" has already answered")
	say(admin, "/allow")
	wantEqual(t, "the answer", srv.awaitReply(id), "reject_once \n\nallow_once")
	chat.awaitText(group, "allow_once")
	wantEqual(t, "the options chosen", srv.traceText(id, trace.Text), "reject_once allow_once")
}

func TestDeadAgentsQuestionIsExpired(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, noHandover+botConfig(acpEntry(""))+chat.channelConfig("admins: ["+userAlice+"]"))
	srv := f.serveHealthy()
	chat.Say(userAlice, editOnce)
	id := srv.awaitRuns(1)[0]
	first := srv.awaitQuestion(id, 1)
	chat.awaitText(userAlice, first.ID)

	srv = f.killAndRestart(srv)
	wantEqual(t, "the first question", srv.awaitEventType(id, trace.QuestionClosed, "").Status, "expired")
	again := srv.awaitQuestion(id, 2) // The restored session asks again.
	chat.Say(userAlice, "/allow "+first.ID)
	chat.awaitText(userAlice, "has expired")
	if open := runJSON[client.Page[client.Question]](f, 0, "questions").Items; len(open) != 1 || open[0].ID != again.ID {
		t.Fatalf("open questions: %+v, want only %s", open, again.ID)
	}
	chat.Say(userAlice, "/deny")
	wantEqual(t, "the answer", srv.awaitReply(id), "reject_once")
}
