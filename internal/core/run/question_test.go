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
	asker     = identity.Sender("work", "ann", &config.Channel{Admins: []string{"boss"}})
	admin     = identity.Sender("work", "boss", &config.Channel{Admins: []string{"boss"}})
	bystander = identity.Sender("work", "bob", &config.Channel{Admins: []string{"boss"}})
	namesake  = identity.Sender("phone", "ann", &config.Channel{Admins: []string{"boss"}})
)

func startFromChat(t *testing.T, source string) *world {
	t.Helper()
	origin := run.Origin{Source: "chat", Sender: "ann", ReplyTo: &run.Destination{Channel: "work", Address: message.Address{Chat: "team"}}}
	w := newWorld(t, load(t, source, nil), run.Run{Origin: origin}, nil)
	w.dispatchAll()
	return w
}

func (w *world) refuses(input run.Input, kind error) {
	w.t.Helper()
	if err := w.state.Apply(input, w.now); !errors.Is(err, kind) {
		w.t.Fatalf("%+v: got %v, want %v", input, err, kind)
	}
}

func TestAnApprovalIsAnsweredOnceByTheRightPerson(t *testing.T) {
	t.Parallel()
	w := startFromChat(t, `steps: [{id: p, parallel: {one: [{id: gate, approve: "Merge?"}], two: [{id: a, run: [a]}, {id: b, run: [b]}]}}]`)
	w.expect(run.Running, "")
	w.play()
	w.expect(run.Waiting, "")
	if w.step("b").Status != run.Succeeded {
		t.Fatal("the question held up the other lane")
	}
	w.crash(run.Recover{})
	id := w.open()[0].ID
	w.refuses(run.Answer{Question: id, Value: "allow", By: bystander}, errs.ErrForbidden)
	w.refuses(run.Answer{Question: id, Value: "allow", By: namesake}, errs.ErrForbidden)
	w.refuses(run.Answer{Question: id, Value: "maybe", By: asker}, errs.ErrInvalid)
	w.refuses(run.Answer{Question: id, Value: "allow_run", By: asker}, errs.ErrInvalid)
	w.apply(run.Answer{Question: id, Value: "deny", By: asker})
	w.refuses(run.Answer{Question: id, Value: "allow", By: identity.Owner()}, errs.ErrConflict)
	w.expect(run.Failed, "step gate: denied by work/ann")
}

func TestAskTakesWhatFitsItsSchema(t *testing.T) {
	t.Parallel()
	w := startFromChat(t, `steps: [{id: n, ask: "How many?", schema: {type: integer}, by: [bob]}]`)
	id := w.open()[0].ID
	w.refuses(run.Answer{Question: id, Value: "3", By: asker}, errs.ErrForbidden)
	w.refuses(run.Answer{Question: id, Value: "many", By: bystander}, errs.ErrInvalid)
	w.apply(run.Answer{Question: id, Value: "3", By: bystander})
	w.expect(run.Succeeded, "3")
	if string(w.stored.Output) != "3" {
		t.Errorf("got %s", w.stored.Output)
	}
}

func TestAQuestionExpires(t *testing.T) {
	t.Parallel()
	w := start(t, `steps: [{id: gate, approve: "Go?", timeout: 1h}]`)
	w.crash(run.Recover{})
	w.now = w.state.NextDue()
	w.refuses(run.Answer{Question: w.open()[0].ID, Value: "allow", By: identity.Owner()}, errs.ErrConflict)
	w.apply(run.Tick{})
	w.expect(run.Failed, "nobody answered within 1h")
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	w := startFromChat(t, turnWith(""))
	ask := func(grant string) string {
		request := &run.AskPermission{Attempt: w.inFlight[0].Attempt, Title: "Edit", Grant: grant, Timeout: time.Minute}
		w.apply(request)
		return request.ID
	}

	id := ask("write")
	w.expect(run.Waiting, "")
	w.refuses(run.Answer{Question: id, Value: "allow", By: asker}, errs.ErrForbidden)
	w.apply(run.Answer{Question: id, Value: "allow", By: admin})
	w.expect(run.Running, "")

	if id = ask("write"); id == "" {
		t.Fatal("once became always")
	}
	w.apply(run.Answer{Question: id, Value: "allow_run", By: admin})
	if ask("write") != "" {
		t.Error("asked again what was allowed for the run")
	}

	id = ask("command")
	w.now = w.now.Add(time.Minute)
	w.apply(run.Tick{})
	w.expect(run.Running, "")
	if w.questions[id].Status != run.Expired {
		t.Errorf("after its time: %+v", w.questions[id])
	}

	id = ask("command")
	w.crash(run.Recover{Restorable: true})
	if w.questions[id].Status != run.Expired {
		t.Errorf("after its agent died: %+v", w.questions[id])
	}
}

func TestEveryLiveMessageIsClosedInOrder(t *testing.T) {
	t.Parallel()
	w := startFromChat(t, `
steps:
  - {id: a, run: [a]}
  - {id: gate, approve: "Go on?"}
  - {id: b, run: [b]}
  - {id: other, send: Elsewhere, to: work/bob}
  - {id: c, set: The end}`)
	w.play()
	w.apply(run.Answer{Question: w.open()[0].ID, Value: "allow", By: identity.Owner()})
	w.play()
	var got []string
	for _, m := range w.messages {
		first, _, _ := strings.Cut(m.Text, "\n")
		got = append(got, m.ID+" "+m.To.Chat+" "+first)
	}
	const want = "r-m1 team |r-m1 team Go on?|r-m2 team |r-m3 bob Elsewhere|r-m2 team The end"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
