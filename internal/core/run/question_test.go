package run_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/message"
	"errand/internal/core/run"
)

var (
	asker             = identity.Sender("work", "ann", &config.Channel{Admins: []string{"boss"}})
	admin             = identity.Sender("work", "boss", &config.Channel{Admins: []string{"boss"}})
	otherSender       = identity.Sender("work", "bob", &config.Channel{Admins: []string{"boss"}})
	sameNameElsewhere = identity.Sender("phone", "ann", &config.Channel{Admins: []string{"boss"}})
)

func startFromChat(t *testing.T, source string) *fixture {
	t.Helper()
	origin := run.Origin{Source: "chat", Sender: "ann", ReplyTo: &run.Destination{Channel: "work", Address: message.Address{Chat: "team"}}}
	fx := newFixture(t, load(t, source, nil), run.Run{Origin: origin}, nil)
	fx.dispatchAll()
	return fx
}

func (fx *fixture) expectRefusal(input run.Input, kind error) {
	fx.t.Helper()
	if err := fx.state.Apply(input, fx.now); !errors.Is(err, kind) {
		fx.t.Fatalf("%+v: got %v, want %v", input, err, kind)
	}
}

func TestAnApprovalIsAnsweredOnceByTheRightPerson(t *testing.T) {
	t.Parallel()
	fx := startFromChat(t, `steps: [{id: p, parallel: {one: [{id: gate, approve: "Merge?"}], two: [{id: a, run: [a]}, {id: b, run: [b]}]}}]`)
	fx.expect(run.Running, "")
	fx.runUntilBlocked()
	fx.expect(run.Waiting, "")
	if fx.step("b").Status != run.Succeeded {
		t.Fatal("the question held up the other lane")
	}
	fx.crash(run.Recover{})
	id := fx.openQuestions()[0].ID
	fx.expectRefusal(run.Answer{Question: id, Value: "allow", By: otherSender}, errs.ErrForbidden)
	fx.expectRefusal(run.Answer{Question: id, Value: "allow", By: sameNameElsewhere}, errs.ErrForbidden)
	fx.expectRefusal(run.Answer{Question: id, Value: "maybe", By: asker}, errs.ErrInvalid)
	fx.expectRefusal(run.Answer{Question: id, Value: "allow_run", By: asker}, errs.ErrInvalid)
	fx.apply(run.Answer{Question: id, Value: "deny", By: asker})
	fx.expectRefusal(run.Answer{Question: id, Value: "allow", By: identity.Owner()}, errs.ErrConflict)
	fx.expect(run.Failed, "step gate: denied by work/ann")
}

func TestAskValidatesAnswerAgainstSchema(t *testing.T) {
	t.Parallel()
	fx := startFromChat(t, `steps: [{id: n, ask: "How many?", schema: {type: integer}, by: [bob]}]`)
	id := fx.openQuestions()[0].ID
	fx.expectRefusal(run.Answer{Question: id, Value: "3", By: asker}, errs.ErrForbidden)
	fx.expectRefusal(run.Answer{Question: id, Value: "many", By: otherSender}, errs.ErrInvalid)
	fx.apply(run.Answer{Question: id, Value: "3", By: otherSender})
	fx.expect(run.Succeeded, "3")
	if string(fx.stored.Output) != "3" {
		t.Errorf("got %s", fx.stored.Output)
	}
}

func TestAQuestionExpires(t *testing.T) {
	t.Parallel()
	fx := start(t, `steps: [{id: gate, approve: "Go?", timeout: 1h}]`)
	fx.crash(run.Recover{})
	fx.now = fx.state.NextDue()
	fx.expectRefusal(run.Answer{Question: fx.openQuestions()[0].ID, Value: "allow", By: identity.Owner()}, errs.ErrConflict)
	fx.apply(run.Tick{})
	fx.expect(run.Failed, "nobody answered within 1h")
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	fx := startFromChat(t, turnWith(""))
	ask := func(grant string) string {
		request := &run.AskPermission{Attempt: fx.inFlight[0].Attempt, Title: "Edit", Grant: grant, Timeout: time.Minute}
		fx.apply(request)
		return request.ID
	}

	id := ask("write")
	fx.expect(run.Waiting, "")
	fx.expectRefusal(run.Answer{Question: id, Value: "allow", By: asker}, errs.ErrForbidden)
	fx.apply(run.Answer{Question: id, Value: "allow", By: admin})
	fx.expect(run.Running, "")

	if id = ask("write"); id == "" {
		t.Fatal("once became always")
	}
	fx.apply(run.Answer{Question: id, Value: "allow_run", By: admin})
	if ask("write") != "" {
		t.Error("asked again what was allowed for the run")
	}

	id = ask("command")
	fx.now = fx.now.Add(time.Minute)
	fx.apply(run.Tick{})
	fx.expect(run.Running, "")
	if fx.questions[id].Status != run.Expired {
		t.Errorf("after its time: %+v", fx.questions[id])
	}

	id = ask("command")
	fx.crash(run.Recover{Restorable: true})
	if fx.questions[id].Status != run.Expired {
		t.Errorf("after its agent died: %+v", fx.questions[id])
	}
}

func TestEveryLiveMessageIsClosedInOrder(t *testing.T) {
	t.Parallel()
	fx := startFromChat(t, `
steps:
  - {id: a, run: [a]}
  - {id: gate, approve: "Go on?"}
  - {id: b, run: [b]}
  - {id: other, send: Elsewhere, to: work/bob}
  - {id: c, set: The end}`)
	fx.runUntilBlocked()
	fx.apply(run.Answer{Question: fx.openQuestions()[0].ID, Value: "allow", By: identity.Owner()})
	fx.runUntilBlocked()
	var got []string
	for _, m := range fx.messages {
		first, _, _ := strings.Cut(m.Text, "\n")
		got = append(got, m.ID+" "+m.To.Chat+" "+first)
	}
	const want = "r-m1 team |r-m1 team Go on?|r-m1e team ✅ `owner` allowed it.|r-m2 team |r-m3 bob Elsewhere|r-m2 team The end"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
