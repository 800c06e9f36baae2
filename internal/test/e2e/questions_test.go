package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

var twoFieldForm = fmt.Sprintf("@@form Order? %q", `{"properties": {"size": {"enum": ["small", "large"]}, "extras": {"type": "array", "items": {"enum": ["a", "b"]}}}}`)

func TestChoicesWithErrandAsk(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("tools: [ask]")))
	f.serve()
	p := f.start("ask", toolCall("ask", `{"question": "Colours?", "choices": ["red", "blue"], "multiple": true}`)+twoFieldForm)
	p.awaitOutput(p.stderr, "Colours?\n    1. red\n    2. blue\n")
	open := func() client.Question { return runJSON[client.Page[client.Question]](f, 0, "questions").Items[0] }
	f.run(0, "answer", open().ID, "2", "1")
	p.awaitOutput(p.stderr, "2. large")
	size := open()
	wantEqual(t, "what it takes", fmt.Sprint(len(size.Choices), size.Multiple, size.FreeText, size.CanDecline), "2 false false true")
	_, refusal := f.run(2, "answer", size.ID, "medium")
	wantContains(t, refusal, `"small", "large"`)
	f.run(0, "answer", size.ID, "large")
	p.awaitOutput(p.stderr, "2. b\n")
	f.run(0, "answer", open().ID, "/deny")
	wantEqual(t, "exit code", p.wait(), 0)
	wantContains(t, p.stdout.String(), "blue, red", `accept{"size":"large"}`)
}

func TestTheAPISaysThatTheAskerMayAnswer(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	srv := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("approvers: asker")).serveHealthy()
	chat.Say(userAlice, editOnce)
	q, err := srv.api.Question(t.Context(), srv.awaitQuestion(srv.awaitRuns(1)[0], 1).ID)
	check(t, err)
	wantEqual(t, "the asker", q.Asker, "chat/"+userAlice)
	chat.Say(userAlice, "/allow")
	wantEqual(t, "the answer", srv.awaitReply(q.Run), "allow_once")
}

func TestFormAndReasonGoOnDuringARestart(t *testing.T) {
	onKillAndSIGTERM(t, func(t *testing.T, end func(*server)) {
		f, gate := newFixture(t, botConfig(acpEntry(""))), acptest.NewGate(t)
		srv := f.serve()
		id := srv.startTurn("a", twoFieldForm)
		srv.answer(srv.awaitQuestion(id, 1), "large")
		second := srv.awaitQuestion(id, 2)
		end(srv)
		srv = f.serve()
		srv.answer(second, "a")
		wantEqual(t, "the answer", srv.awaitReply(id), `accept{"extras":["a"],"size":"large"}`)
		wantEqual(t, "questions", srv.countEvents(id, trace.QuestionAsked), 2)

		// The request is repeated with the reason, so its directive must work only once.
		id = srv.startTurn("a", "@@once "+editOnce)
		denied := runJSON[client.Question](f, 0, "answer", srv.awaitQuestion(id, 1).ID, "deny", gate.Directive(""), "@@say Heard.")
		wantContains(t, denied.Reason, "Heard.")
		turn := gate.Wait()
		end(srv)
		turn.Pass()
		srv = f.serve()
		wantEqual(t, "the answer to the reason", srv.awaitReply(id), "Heard.")
		wantEqual(t, "the text in the trace", srv.traceText(id, trace.Text), "Heard.")
		wantEqual(t, "what the agent said after its stop", srv.traceText(id, trace.Thought), "cancelled")
		srv.wantAttached(id)
	})
}

func TestLocalModelWithASmallContextAndThinkTags(t *testing.T) {
	t.Parallel()
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		wantAbsent(t, string(request), "musing")
		if len(request) > 9000 {
			http.Error(w, `{"error": {"message": "No.", "code": "context_length_exceeded"}}`, http.StatusBadRequest)
			return
		}
		for _, piece := range []string{"<thi", "nk>musing</think>", "answer"} {
			fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": {\"content\": %q}}]}\n\n", piece)
		}
		fmt.Fprint(w, `data: {"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 9, "prompt_tokens_details": {"cache_write_tokens": 4}}}`+"\n\n")
	}))
	defer model.Close()
	srv := newFixture(t, botConfig(fmt.Sprintf("{kind: openai, url: %q, model: local}", model.URL))).serve()
	var id string
	for range 5 {
		id = srv.startTurn("a", strings.Repeat("x", 3000))
		wantEqual(t, "the answer", srv.awaitReply(id), "answer")
	}
	wantEqual(t, "the thought", srv.traceText(id, trace.Thought), "musing")
	wantContains(t, srv.traceText(id, trace.Note), "oldest 3 of 4")
	wantContains(t, string(decodeBody[json.RawMessage](t, srv.request("POST", "/v1/responses", `{"model": "bot", "input": "hi"}`), 200)), `"cache_write_tokens":4`, `"phase":"final_answer"`)
}

func TestARequestFollowsAFlowToTheChatThatItAsked(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	srv := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("admins: ["+userAlice+"]")).serveHealthy()
	chat.Say(userAlice, "/whoami") // A bot cannot write first.
	id := srv.startDraft(`steps: [{id: q, ask: Where, schema: {enum: [staging, production]}, to: chat/` + userAlice + `},
  {id: edit, agent: bot, prompt: "@@ask edit path={{ steps.q.output }}.txt"}]`)
	chat.Click(userAlice, userAlice, chat.awaitBubble(userAlice, hasButtons), "production")
	chat.awaitText(userAlice, "picked production")
	request := chat.awaitBubble(userAlice, hasButtons)
	wantContains(t, request.Text, "production.txt")
	inbox, err := client.Collect(srv.api.Questions(t.Context()))
	if err != nil || len(inbox) != 1 || inbox[0].To != "chat/"+userAlice {
		t.Errorf("the inbox has %+v: %v", inbox, err)
	}
	chat.Click(userAlice, userAlice, request, english.Allow)
	wantEqual(t, "the output", srv.awaitReply(id), "allow_once")
}
