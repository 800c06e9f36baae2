package e2e

import (
	"strings"
	"sync/atomic"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
	"errand/internal/channel/channeltest"
)

func TestUnconfirmedSend(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start  func(*testing.T) chatPlatform
		keys   string
		copies int
		status string
	}{
		"a stream id":      {fakeWeCom, "", 1, "accepted"},
		"a message id":     {fakeTelegram, "", 1, "accepted"},
		"a forgotten id":   {forgetfulWeCom, "", 2, "unknown"},
		"nothing to go by": {fakeTelegram, `placeholder: ""`, 2, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat := c.start(t)
			var withheld atomic.Int32
			chat.Intercept(func(call channeltest.Call) (verdict channeltest.Fault) {
				if verdict.NoResponse = !call.Open && strings.Contains(call.Text, "parcel"); verdict.NoResponse {
					withheld.Add(1)
				}
				return verdict
			})
			s := newSite(t, chat.channel(c.keys))
			srv := s.online()
			chat.Say(userAlice, "parcel")
			chat.shows(userAlice, "parcel")
			id := srv.received(1)[0]
			srv.settled(id)

			for range 2 {
				before := withheld.Load()
				srv = s.crash(srv)
				pollUntil(t, "it is tried again or given up", func() bool {
					_, owed := srv.messagesOf(id)
					return !owed || withheld.Load() > before
				})
			}
			srv.kill()
			chat.Intercept(nil)
			srv = s.online()
			srv.delivered(id)

			copies := bubblesWith(chat.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool {
				return len(bubblesWith(bubbles, "parcel")) >= c.copies
			}), "parcel")
			if len(copies) != c.copies || c.copies == 1 && copies[0].Text != "parcel" {
				t.Fatalf("the chat has %s, want %d", copies, c.copies)
			}
			for _, repeat := range copies[1:] {
				contains(t, repeat.Text, english.PossibleRepeat)
			}
			messages, _ := srv.messagesOf(id)
			wantEqual(t, "the delivery", messages[0].Status, c.status)
		})
	}
}

func TestBacklog(t *testing.T) {
	t.Parallel()
	chat, model := fakeTelegram(t), openaitest.Start(t, openaitest.Echo)
	s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
	s.online().kill()
	for _, text := range []string{"A", "B", "C"} {
		chat.Say(userAlice, text)
	}

	srv := s.online()
	srv.delivered(srv.received(3)...)
	chat.wantChat(userAlice, "A", "B", "C")
	wantEqual(t, "turns", len(model.Requests()), 3)
	wantEqual(t, "the turns before C", strings.Join(model.Await(2).Earlier(), " "), "A B")
}

func TestRedelivery(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, chat chatPlatform) {
		model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("first"), openaitest.Say("second"), openaitest.Say("third")))
		s := newSite(t, oneAgent(modelEntry(model, ""))+chat.channel(""))
		srv := s.online()
		m1 := chat.Say(userAlice, "again")
		srv.delivered(srv.received(1)...)

		srv = s.crash(srv)
		chat.Repeat(m1)
		chat.Repeat(m1)
		chat.Say(userAlice, "again")
		chat.Say(userAlice, "last")
		chat.shows(userAlice, "third")
		srv.delivered(srv.received(3)...)
		wantEqual(t, "the third prompt", model.Await(2).Prompt(), "last")
		chat.wantChat(userAlice, "first", "second", "third")
	})
}

func TestPoison(t *testing.T) {
	t.Parallel()
	chat, gate := fakeWeCom(t), acptest.NewGate(t)
	s := newSite(t, oneAgent(acpEntry(""))+chat.channel(""))
	srv := s.online()
	chat.Say(userAlice, gate.Directive("poison")+" @@say cured")
	gate.Wait()
	srv = s.crash(srv)
	gate.Wait()
	chat.Say(userBob, gate.Directive("bystander")+" @@say unharmed")
	gate.Wait()
	ids := srv.received(2)

	srv = s.crash(srv)
	wantEqual(t, "at the third attempt", gate.Wait().Label, "poison")
	srv.wantLoad(1, 1)

	srv = s.crash(srv)
	wantEqual(t, "the poison", srv.settled(ids[0]).Status, "interrupted")
	bystander := gate.Wait()
	wantEqual(t, "after the third attempt", bystander.Label, "bystander")
	bystander.Pass()
	srv.delivered(ids...)
	chat.wantChat(userBob, "unharmed")

	srv = s.crash(srv)
	chat.Say(userAlice, "@@say next")
	if bubbles := chat.shows(userAlice, "next"); len(bubbles) != 2 || bubbles[0].Open || !strings.Contains(bubbles[0].Text, "/retry "+ids[0]) {
		t.Errorf("want one notice and the next answer; the chat has %s", bubbles)
	}

	s.errand(0, "resolve", ids[0], "--retry")
	gate.Wait().Pass()
	wantEqual(t, "after the retry", srv.reply(ids[0]), "cured")
	chat.shows(userAlice, "cured")
}

func TestTwoBubbles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start func(*testing.T) chatPlatform
		kill  bool
		// refused is how many bubbles the platform does not let Errand finish.
		refused int
	}{
		"no kill":                     {fakeWeCom, false, 0},
		"a kill":                      {fakeWeCom, true, 0},
		"a kill, and streams refused": {forgetfulWeCom, true, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat, gate := c.start(t), acptest.NewGate(t)
			s := newSite(t, oneAgent(acpEntry(""))+chat.channel(""))
			srv := s.online()
			chat.Say(userAlice, "@@say half "+gate.Directive("")+" @@say done")
			turn := gate.Wait()
			chat.drafts(userAlice, "half")
			chat.Say(userAlice, "@@say second")
			chat.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 2 })
			if c.kill {
				srv = s.crash(srv)
				turn = gate.Wait()
			}
			turn.Pass()
			srv.delivered(srv.received(2)...)

			bubbles := chat.Bubbles(userAlice)
			if rest := bubbles[c.refused:]; len(rest) != 2 || rest[0].Text != "halfdone" || rest[1].Text != "second" || rest[0].Open || rest[1].Open {
				t.Errorf("the chat has %s", bubbles)
			}
		})
	}
}
