package run_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/message"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// chatsOf returns the chats that were sent a question.
func (fx *fixture) chatsOf(id string) string {
	var chats []string
	for _, post := range fx.questions[id].Posts {
		chats = append(chats, post.To.String())
	}
	return strings.Join(chats, " ")
}

func TestQuestionsFollowTheRun(t *testing.T) {
	t.Parallel()
	const source = `steps: [{id: q, ask: "Which?", to: work/bob}, {id: a, agent: coder, prompt: go}]`
	from := func(channel string) run.Origin {
		return run.Origin{Source: "chat", Sender: "ann", ReplyTo: &run.Destination{Channel: channel, Address: message.Address{Chat: "ann"}}}
	}
	for name, test := range map[string]struct {
		origin               run.Origin
		permission, question string
	}{
		"the API":                  {run.Origin{Source: "api"}, "work/bob work/boss", "work/bob"},
		"a webhook":                {from("hook"), "work/bob work/boss", "work/bob"},
		"a chat":                   {from("work"), "work/ann work/boss", "work/ann"},
		"a channel with no admins": {from("phone"), "work/bob work/boss", "phone/ann"},
	} {
		fx := newFixture(t, load(t, source, nil), run.Run{Origin: test.origin}, nil)
		fx.dispatchAll()
		fx.apply(run.Answer{Question: fx.openQuestions()[0].ID, Value: "this", By: otherSender})
		fx.crash(run.Recover{Repeatable: true})
		fx.dispatchAll()
		fx.state.Env.Webhooks, fx.state.Env.Admins = []string{"hook"}, map[string][]string{"work": {"boss"}, "hook": {"ann"}}

		permission := &run.AskPermission{Attempt: fx.inFlight[0].Attempt, Title: "Edit", Grant: "write", Timeout: time.Minute}
		question := &run.AskPerson{Attempt: permission.Attempt, Text: "Why?", Timeout: time.Minute}
		fx.apply(permission)
		fx.apply(question)
		if fx.chatsOf(permission.ID) != test.permission || fx.chatsOf(question.ID) != test.question {
			t.Errorf("from %s: the permission went to %q, and the question to %q", name, fx.chatsOf(permission.ID), fx.chatsOf(question.ID))
		}
		fx.expectRefusal(run.Answer{Question: permission.ID, Value: "allow", By: otherSender}, errs.ErrForbidden)
		fx.apply(run.Answer{Question: permission.ID, Value: "allow", By: admin})
		for _, post := range fx.questions[permission.ID].Posts {
			if !slices.ContainsFunc(fx.messages, func(m run.Message) bool { return m.Replaces == post.ID && strings.Contains(m.Text, "`boss` allowed") }) {
				t.Errorf("from %s: the question in %s keeps its buttons", name, post.To)
			}
		}
	}
}

func TestBeingAskedGivesNoRightToApprove(t *testing.T) {
	t.Parallel()
	source := `steps: [{id: q, ask: "Which?", to: work/bob}, {id: again, ask: "Why?"}, {id: gate, approve: "Deploy?"}]`
	fx := newFixture(t, load(t, source, nil), run.Run{Origin: run.Origin{Source: "api", Name: "cy"}}, nil)
	fx.dispatchAll()
	fx.apply(run.Answer{Question: fx.openQuestions()[0].ID, Value: "this", By: otherSender})
	if again := fx.openQuestions()[0]; fx.chatsOf(again.ID) != "work/bob" || again.Asker != "cy" {
		t.Errorf("the second question is %+v", again)
	}
	fx.apply(run.Answer{Question: fx.openQuestions()[0].ID, Value: "so", By: otherSender})
	gate := fx.openQuestions()[0]
	if fx.chatsOf(gate.ID) != "work/bob work/boss" || gate.Asker != "cy" {
		t.Errorf("the approval is %+v", gate)
	}
	fx.expectRefusal(run.Answer{Question: gate.ID, Value: "allow", By: otherSender}, errs.ErrForbidden)
	fx.expectRefusal(run.Answer{Question: gate.ID, Value: "allow", Reason: "why not", By: identity.Owner()}, errs.ErrInvalid)
	fx.apply(run.Answer{Question: gate.ID, Value: "allow", By: admin})
	fx.expect(run.Succeeded, "")
}

func TestWhatAnnouncesATool(t *testing.T) {
	t.Parallel()
	for text, isErased := range map[string]bool{
		"Let me read the file.": true, "Now I'll edit main.go:": true, "Sure, I’ll run the tests…\n": true,
		"Checking the log...": true, "我来查一下。": true, "好的，让我看看配置：": true, " \n": true,

		"This migration drops the orders table.": false, "Running this drops the orders table.": false,
		"I'll run it, but it drops the orders table.": false, "Let me fix it. The backup is gone.": false,
		"Let me be clear: the backup is gone.": false, "Reading it shows that the backup is gone.": false,
		"I'll " + strings.Repeat("really ", 20) + "do it.": false, "我先说明，这会删除订单表。": false, "Shall I go on?": false,
		"I will not run the tests.": false, "I'll use a copy because the backup is gone.": false, "I'll drop the orders table.": false,
		"Let me warn you that the backup is gone.": false, "Let me know which one you want.": false, "我将删除订单表。": false,
	} {
		var answer trace.Answer
		answer.Add(text)
		answer.StartTool()
		answer.Add("Done.")
		if (answer.String() == "Done.") != isErased || answer.Last() != "Done." {
			t.Errorf("%q led to %q", text, answer.String())
		}
	}
}
