package e2e

import (
	"runtime"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/client"
	"errand/internal/core/trace"
	"errand/internal/test/testkit/proxy"
)

func TestThoughtsAndToolsStayOutOfTheChat(t *testing.T) {
	onTelegramAndWeCom(t, func(t *testing.T, chat chatPlatform) {
		f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig(""))
		srv := f.serveHealthy()
		chat.Say(userAlice, `@@think pondering @@say "Let me look." @@fail grep "no such file" @@say "It is " 42.`)
		id := srv.awaitRuns(1)[0]
		srv.awaitDelivered(id)

		chat.wantChat(userAlice, "It is 42.")
		wantAbsent(t, toJSON(chat.Calls(userAlice)), "pondering", "no such file")
		wantEqual(t, "the traced thought", srv.traceText(id, trace.Thought), "pondering")
		wantEqual(t, "the traced text", srv.traceText(id, trace.Text), "Let me look.It is 42.")
		shown, _ := f.run(0, "show", id)
		wantContains(t, shown, "received by chat", "pondering", "Let me look.", "grep failed: no such file", "It is 42.", "accepted by the platform")
	})
}

func TestChannelsThroughAProxy(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		t.Skip("this system verifies certificates itself, without SSL_CERT_FILE")
	}
	for _, variable := range []string{"HTTPS_PROXY", "ALL_PROXY"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			testChannelsThroughAProxy(t, variable)
		})
	}
}

func testChannelsThroughAProxy(t *testing.T, variable string) {
	corporate := proxy.Start(t)
	phone := chatPlatform{telegramtest.New(), t, telegramKeys("https://telegram.test")}
	work := chatPlatform{wecomtest.New(wecomtest.Options{}), t, weComKeys("wss://wecom.test")}
	corporate.Serve("telegram.test", phone.Platform)
	corporate.Serve("wecom.test", work.Platform)
	f := newFixture(t, "channels:\n  phone: "+phone.channelEntry("")+"\n  work: "+work.channelEntry("")+"\n")
	f.env = append(append(f.env, corporate.Env()...), "HTTPS_PROXY=", "https_proxy=", variable+"="+corporate.URL)
	f.serveHealthy()

	for _, chat := range []chatPlatform{phone, work} {
		chat.Say(userAlice, "tunnelled")
		chat.awaitText(userAlice, "tunnelled")
	}
	wantContains(t, strings.Join(corporate.Tunnels(), " "), "telegram.test:443", "wecom.test:443")
}

func TestHistorySurvivesAKill(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply { return openaitest.Say("re ", r.Prompt()) })
	f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	chat.Say(userAlice, "one")
	srv.awaitDelivered(srv.awaitRuns(1)...)

	f.killAndRestart(srv)
	chat.Say(userBob, "other")
	chat.awaitText(userBob, "re other")
	chat.Say(userAlice, "two")
	chat.awaitText(userAlice, "re two")
	wantEqual(t, "messages in another chat's request", len(model.Await(1).Messages), 1)
	wantEqual(t, "the history", toJSON(model.Await(2).Messages), toJSON([]openaitest.Message{
		{Role: "user", Content: "one"}, {Role: "assistant", Content: "re one"}, {Role: "user", Content: "two"},
	}))
}

func TestMaxTurns(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	srv := newFixture(t, botConfig(acpEntry("max_turns: 2"))).serveHealthy()
	var ids []string
	for _, name := range []string{"a", "b", "c", "d"} {
		ids = append(ids, srv.startTurn(name, gate.Directive(name)+" @@say done"))
	}
	first, second := gate.Wait(), gate.Wait()
	srv.wantLoad(2, 2)
	first.Pass()
	third := gate.Wait()
	wantEqual(t, "the next turn", third.Label, "c")
	srv.wantLoad(2, 1)

	second.Pass()
	third.Pass()
	gate.Wait().Pass()
	for _, id := range ids {
		wantEqual(t, "the answer", srv.awaitReply(id), "done")
	}
}

func TestCancelClosesTheBubble(t *testing.T) {
	onTelegramAndWeCom(t, func(t *testing.T, chat chatPlatform) {
		f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig(""))
		srv := f.serveHealthy()
		chat.Say(userAlice, "@@say partly @@hang")
		chat.awaitDraft(userAlice, "partly")
		id := srv.awaitRuns(1)[0]

		wantEqual(t, "the cancelled run", runJSON[client.Run](f, 0, "cancel", id).ID, id)
		wantEqual(t, "status", srv.awaitSettled(id).Status, "cancelled")
		wantEqual(t, "bubbles", len(chat.awaitText(userAlice, english.Cancelled)), 1)
		chat.Say(userAlice, "@@say next")
		chat.awaitText(userAlice, "next")
	})
}

func TestSecretsAreMasked(t *testing.T) {
	t.Parallel()
	const key = openaitest.Key
	head, tail, gate := key[:16], key[16:], make(chan struct{})
	chat := fakeWeCom(t)
	model := openaitest.Start(t, openaitest.Sequence(
		openaitest.Reply{Reasoning: []string{head, tail}, Chunks: []string{"The key is " + head}, Gate: gate, Rest: []string{tail + "."}},
		openaitest.Reply{Error: "no use for " + wecomtest.Secret + " or " + token},
	))
	f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	chat.Say(userAlice, "Is it "+key+"?")
	chat.awaitDraft(userAlice, "The key is")
	close(gate)
	chat.Say(userAlice, "And the others?")
	ids := srv.awaitRuns(2)
	srv.awaitDelivered(ids...)

	wantEqual(t, "the answer", srv.awaitReply(ids[0]), "The key is [secret].")
	srv.awaitOutput(srv.stderr, "no use for [secret] or [secret]")
	seen := []string{toJSON(chat.Calls(userAlice)), toJSON(model.Requests()), srv.stderr.String()}
	for _, id := range ids {
		record, _ := f.run(0, "show", "--json", id)
		wantContains(t, record, "[secret]")
		seen = append(seen, record)
	}
	wantAbsent(t, strings.Join(seen, "\n"), head, tail, wecomtest.Secret, token)
}
