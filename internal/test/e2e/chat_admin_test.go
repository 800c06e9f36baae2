package e2e

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"errand/internal/channel/channeltest"
	"errand/internal/client"
)

func TestPairBindAndUsage(t *testing.T) {
	t.Parallel()
	const other = "7777"
	chat := fakeTelegram(t)
	f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig("agent: echo"))
	srv := f.serveHealthy()
	codeFor := func(stranger string) string {
		chat.Say(stranger, "hello")
		return regexp.MustCompile(`[A-Z2-7]{8}`).FindString(chat.awaitText(stranger, "not on this bot's list")[0].Text)
	}
	code := codeFor(userOutsider)
	srv.awaitOutput(srv.stderr, `"sender":"`+userOutsider+`"`)
	listed, _ := f.run(0, "pair", "list")
	wantContains(t, listed, "chat/"+userOutsider, "waiting", code)
	wantProblem(t, srv.request("POST", "/api/pairings", `{"code": "AAAAAAAA"}`), http.StatusNotFound, "errand pair list")
	approved := decodeBody[client.Pairing](t, srv.request("POST", "/api/pairings", `{"code": "`+codeFor(other)+`"}`), http.StatusOK)
	wantEqual(t, "approved", approved.Sender+" "+approved.Status+" "+approved.ApprovedBy, other+" approved owner")
	chat.awaitText(other, "You are approved")
	pollUntil(t, "no delivery is pending", srv.noDeliveryDue)

	srv.terminate() // The next commands also work with no server.
	f.run(0, "pair", "approve", strings.ToLower(code))
	f.run(0, "bind", "chat", "--sender", userOutsider, "--agent", "bot", "--session", "fixed")
	srv = f.serveHealthy()
	wantEqual(t, "messages", len(chat.awaitText(userOutsider, "You are approved")), 2)
	wantAbsent(t, toJSON(chat.Bubbles(userOutsider)), "may be a repeat")
	chat.Say(userOutsider, "@@usage 30 4 @@say bound")
	wantEqual(t, "the bound agent's answer", srv.awaitReply(srv.awaitRuns(1)[0]), "bound")
	listed, _ = f.run(0, "bind")
	wantContains(t, listed, "sender "+userOutsider, "agent bot", "fixed")

	f.run(2, "bind", "chat", "--agent", "bot")
	wantProblem(t, srv.request("POST", "/api/bindings", `{"channel": "chat", "scope": "chat", "id": "1", "agent": "bott"}`), http.StatusUnprocessableEntity, `"bot"`)
	f.run(0, "bind", "chat", "--sender", userOutsider, "--remove")
	chat.Say(userOutsider, "@@say unbound")
	wantEqual(t, "the channel's agent's answer", srv.awaitReply(srv.awaitRuns(2)[1]), "@@say unbound")

	usage, _ := f.run(0, "usage", "--since", "1h")
	wantContains(t, strings.Join(strings.Fields(usage), " "), "chat-6666 bot - 1 30 4 unknown", "chat-6666 echo - 1 0 0 unknown")
	wantEqual(t, "usage from a later day", len(runJSON[client.Page[client.Usage]](f, 0, "usage", "--since", "2999-01-01").Items), 0)

	f.run(0, "pair", "revoke", "chat/"+userOutsider)
	chat.Say(userOutsider, "again")
	chat.Wait(t, userOutsider, func(bubbles []channeltest.Bubble) bool {
		return len(bubblesWith(bubbles, "not on this bot's list")) == 2
	})
	wantProblem(t, srv.request("DELETE", "/api/pairings/chat/"+userAlice, ""), http.StatusConflict, "errand.yaml")
}

func TestSendListAndResend(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	f := newFixture(t, chat.channelConfig(""))
	_, problem := f.run(1, "send", "chat/"+userAlice, "too early")
	wantContains(t, problem, "errand serve")
	srv := f.serveHealthy()

	// A Telegram bot cannot start a chat, so this message fails permanently.
	dead := runJSON[client.Page[client.Delivery]](f, 1, "send", "chat/"+userAlice, "The build is **green**.").Items[0]
	listed, _ := f.run(0, "deliveries")
	wantContains(t, listed, dead.ID, "dead", "chat/"+userAlice, "The build is")
	wantEqual(t, "held deliveries", len(runJSON[client.Page[client.Delivery]](f, 0, "deliveries", "--status", "held").Items), 0)
	chat.Say(userAlice, "hello")
	srv.awaitDelivered(srv.awaitRuns(1)...)
	wantEqual(t, "after a resend", runJSON[client.Delivery](f, 0, "resend", dead.ID).Status, "accepted")
	wantProblem(t, srv.request("POST", "/api/deliveries/"+dead.ID+"/resend", ""), http.StatusConflict, "accepted")
	wantProblem(t, srv.request("GET", "/api/deliveries/nonsense", ""), http.StatusNotFound)

	f.write("log.txt", "lines")
	f.run(0, "send", "chat/"+userAlice, "--file", "log.txt")
	for range 2 {
		sent := srv.request("POST", "/api/messages?wait=true", `{"to": "chat/`+userAlice+`", "text": "once"}`, "Idempotency-Key", "k")
		wantEqual(t, "its status", decodeBody[client.Page[client.Delivery]](t, sent, http.StatusCreated).Items[0].Status, "accepted")
	}
	chat.wantChat(userAlice, "hello", "The build is green.", "", "once")
	wantEqual(t, "the file", string(chat.Bubbles(userAlice)[2].File.Data), "lines")

	f.run(2, "send", "chat/"+userAlice, "--file", "missing.txt")
	wantProblem(t, srv.request("POST", "/api/messages", `{"to": "nowhere/1", "text": "x"}`), http.StatusUnprocessableEntity, "nowhere")
	wantProblem(t, srv.request("POST", "/api/files?name=empty.txt", ""), http.StatusUnprocessableEntity, "empty")
}

func TestConversationsOverTheAPI(t *testing.T) {
	t.Parallel()
	const name = "team/计划 100%"
	srv, ctx := newFixture(t, botConfig(acpEntry(""))).serve(), t.Context()
	say := func(conversation string, message client.Message) client.Outcome {
		t.Helper()
		outcome, err := srv.api.PostMessage(ctx, conversation, message)
		check(t, err)
		return outcome
	}
	srv.awaitReply(say(name, client.Message{Text: "@@say one"}).Run.ID)
	wantEqual(t, "what it remembers", srv.awaitReply(srv.startTurn(name, "@@recall")), "@@say one")
	wantEqual(t, "the reply to /new", say(name, client.Message{Text: "/new"}).Reply, english.ConversationReset)
	wantEqual(t, "what it remembers then", srv.awaitReply(srv.startTurn(name, "@@recall")), "")

	const size = 17 << 20 // This is over the size limit of other requests.
	file, err := srv.api.Upload(ctx, "../big.bin", bytes.NewReader(make([]byte, size)))
	check(t, err)
	wantEqual(t, "the upload", file, client.File{ID: file.ID, Name: "big.bin", MediaType: file.MediaType, Size: size})
	withFile := say(name, client.Message{Text: "look", Files: []string{file.ID}}).Run.ID
	wantContains(t, srv.awaitReply(withFile), "look", "big.bin")
	wantEqual(t, "the chosen agent's answer", srv.awaitReply(say("other", client.Message{Text: "@@say x", Agent: "echo"}).Run.ID), "@@say x")

	latest, err := srv.api.Conversations(ctx, "", 1)
	check(t, err)
	earlier, err := srv.api.Conversations(ctx, latest.Next, 10)
	check(t, err)
	var listed []string
	for _, c := range append(latest.Items, earlier.Items...) {
		listed = append(listed, c.Name+" by "+c.Answerer)
	}
	wantEqual(t, "the conversations", strings.Join(listed, ", "), "other by echo, "+name+" by bot")
	history, err := srv.api.History(ctx, name, "", 10)
	check(t, err)
	if len(history.Items) != 4 || history.Items[0].ID != withFile || string(history.Items[3].Output) != `"one"` {
		t.Errorf("the history is %+v", history.Items)
	}
	commands, err := client.Collect(srv.api.Commands(ctx))
	check(t, err)
	wantContains(t, toJSON(commands), `"name":"stop"`, english.Commands["stop"])
	wantProblem(t, srv.request("POST", "/api/conversations/other/messages", `{"files": ["nonsense"]}`), http.StatusNotFound, "no file")
}
