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

func TestWorkingNotes(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, chat chatPlatform) {
		s := newSite(t, oneAgent(acpEntry(""))+chat.channel(""))
		srv := s.online()
		chat.Say(userAlice, `@@think pondering @@say "Let me look." @@fail grep "no such file" @@say "It is " 42.`)
		id := srv.received(1)[0]
		srv.delivered(id)

		chat.wantChat(userAlice, "It is 42.")
		wantNone(t, inline(chat.Calls(userAlice)), "pondering", "no such file")
		wantEqual(t, "the traced thought", srv.traced(id, trace.Thought), "pondering")
		wantEqual(t, "the traced text", srv.traced(id, trace.Text), "Let me look.It is 42.")
		shown, _ := s.errand(0, "show", id)
		contains(t, shown, "received by chat", "pondering", "Let me look.", "grep failed: no such file", "It is 42.", "accepted by the platform")
	})
}

func TestChannelsThroughAProxy(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		t.Skip("this system verifies certificates itself, without SSL_CERT_FILE")
	}
	corporate := proxy.Start(t)
	phone := chatPlatform{telegramtest.New(), t, telegramKeys("https://telegram.test")}
	work := chatPlatform{wecomtest.New(wecomtest.Options{}), t, weComKeys("wss://wecom.test")}
	corporate.Serve("telegram.test", phone.Platform)
	corporate.Serve("wecom.test", work.Platform)
	s := newSite(t, "channels:\n  phone: "+phone.entry("")+"\n  work: "+work.entry("")+"\n")
	s.env = append(s.env, corporate.Env()...)
	s.online()

	for _, chat := range []chatPlatform{phone, work} {
		chat.Say(userAlice, "tunnelled")
		chat.shows(userAlice, "tunnelled")
	}
	contains(t, strings.Join(corporate.Tunnels(), " "), "telegram.test:443", "wecom.test:443")
}

func TestHistorySurvivesAKill(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	model := openaitest.Start(t, func(r openaitest.Request) openaitest.Reply { return openaitest.Say("re ", r.Prompt()) })
	s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
	srv := s.online()
	chat.Say(userAlice, "one")
	srv.delivered(srv.received(1)...)

	s.crash(srv)
	chat.Say(userBob, "other")
	chat.shows(userBob, "re other")
	chat.Say(userAlice, "two")
	chat.shows(userAlice, "re two")
	wantEqual(t, "messages in another chat's request", len(model.Await(1).Messages), 1)
	wantEqual(t, "the history", inline(model.Await(2).Messages), inline([]openaitest.Message{
		{Role: "user", Content: "one"}, {Role: "assistant", Content: "re one"}, {Role: "user", Content: "two"},
	}))
}

func TestMaxTurns(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	srv := newSite(t, oneAgent(acpEntry("max_turns: 2"))).online()
	var ids []string
	for _, name := range []string{"a", "b", "c", "d"} {
		ids = append(ids, srv.prompt(name, gate.Directive(name)+" @@say done"))
	}
	first, second := gate.Wait(), gate.Wait()
	srv.wantLoad(2, 2)
	first.Pass()
	third := gate.Wait()
	wantEqual(t, "next in line", third.Label, "c")
	srv.wantLoad(2, 1)

	second.Pass()
	third.Pass()
	gate.Wait().Pass()
	for _, id := range ids {
		wantEqual(t, "the answer", srv.reply(id), "done")
	}
}

func TestCancelClosesTheBubble(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, chat chatPlatform) {
		s := newSite(t, oneAgent(acpEntry(""))+chat.channel(""))
		srv := s.online()
		chat.Say(userAlice, "@@say partly @@hang")
		chat.drafts(userAlice, "partly")
		id := srv.received(1)[0]

		wantEqual(t, "the cancelled run", jsonOf[client.Run](s, 0, "cancel", id).ID, id)
		wantEqual(t, "status", srv.settled(id).Status, "cancelled")
		wantEqual(t, "bubbles", len(chat.shows(userAlice, english.Cancelled)), 1)
		chat.Say(userAlice, "@@say next")
		chat.shows(userAlice, "next")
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
	s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
	srv := s.online()
	chat.Say(userAlice, "Is it "+key+"?")
	chat.drafts(userAlice, "The key is")
	close(gate)
	chat.Say(userAlice, "And the others?")
	ids := srv.received(2)
	srv.delivered(ids...)

	wantEqual(t, "the answer", srv.reply(ids[0]), "The key is [secret].")
	srv.await(srv.stderr, "no use for [secret] or [secret]")
	seen := []string{inline(chat.Calls(userAlice)), inline(model.Requests()), srv.stderr.String()}
	for _, id := range ids {
		record, _ := s.errand(0, "show", "--json", id)
		contains(t, record, "[secret]")
		seen = append(seen, record)
	}
	wantNone(t, strings.Join(seen, "\n"), head, tail, wecomtest.Secret, token)
}
