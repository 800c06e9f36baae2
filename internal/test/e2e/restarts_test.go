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
		"a stream id":    {fakeWeCom, "", 1, "accepted"},
		"a message id":   {fakeTelegram, "", 1, "accepted"},
		"a forgotten id": {fakeWeComRejectingOldRequests, "", 2, "unknown"},
		"no id":          {fakeTelegram, `placeholder: "", stream: false`, 2, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat := c.start(t)
			var withheld atomic.Int32
			chat.Intercept(func(call channeltest.Call) (verdict channeltest.Fault) {
				verdict.NoResponse = !call.Open && strings.Contains(call.Text, "parcel") && call.Text != "parcel …" // A quick answer opens its bubble with its first words.
				if verdict.NoResponse {
					withheld.Add(1)
				}
				return verdict
			})
			f := newFixture(t, chat.channelConfig(c.keys))
			srv := f.serveHealthy()
			chat.Say(userAlice, "parcel")
			chat.awaitText(userAlice, "parcel")
			id := srv.awaitRuns(1)[0]
			srv.awaitSettled(id)

			for range 2 {
				before := withheld.Load()
				srv = f.killAndRestart(srv)
				pollUntil(t, "the delivery is retried or has ended", func() bool {
					_, pending := srv.deliveries(id)
					return !pending || withheld.Load() > before
				})
			}
			srv.kill()
			chat.Intercept(nil)
			srv = f.serveHealthy()
			srv.awaitDelivered(id)

			copies := bubblesWith(chat.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool {
				return len(bubblesWith(bubbles, "parcel")) >= c.copies
			}), "parcel")
			if len(copies) != c.copies || c.copies == 1 && copies[0].Text != "parcel" {
				t.Fatalf("the chat has %s, want %d", copies, c.copies)
			}
			for _, repeat := range copies[1:] {
				wantContains(t, repeat.Text, english.PossibleRepeat)
			}
			messages, _ := srv.deliveries(id)
			wantEqual(t, "the delivery", messages[0].Status, c.status)
		})
	}
}

func TestMessagesSentWhileDownAreAnsweredInOrder(t *testing.T) {
	t.Parallel()
	chat, model := fakeTelegram(t), openaitest.Start(t, openaitest.Echo)
	f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
	f.serveHealthy().kill()
	for _, text := range []string{"A", "B", "C"} {
		chat.Say(userAlice, text)
	}

	srv := f.serveHealthy()
	srv.awaitDelivered(srv.awaitRuns(3)...)
	chat.wantChat(userAlice, "A", "B", "C")
	wantEqual(t, "turns", len(model.Requests()), 3)
	wantEqual(t, "the turns before C", strings.Join(model.Await(2).Earlier(), " "), "A B")
}

func TestRedelivery(t *testing.T) {
	onTelegramAndWeCom(t, func(t *testing.T, chat chatPlatform) {
		model := openaitest.Start(t, openaitest.Sequence(openaitest.Say("first"), openaitest.Say("second"), openaitest.Say("third")))
		f := newFixture(t, botConfig(modelEntry(model, ""))+chat.channelConfig(""))
		srv := f.serveHealthy()
		m1 := chat.Say(userAlice, "again")
		srv.awaitDelivered(srv.awaitRuns(1)...)

		srv = f.killAndRestart(srv)
		chat.Repeat(m1)
		chat.Repeat(m1)
		chat.Say(userAlice, "again")
		chat.Say(userAlice, "last")
		chat.awaitText(userAlice, "third")
		srv.awaitDelivered(srv.awaitRuns(3)...)
		wantEqual(t, "the third prompt", model.Await(2).Prompt(), "last")
		chat.wantChat(userAlice, "first", "second", "third")
	})
}

func TestTurnThatKeepsCrashingIsInterrupted(t *testing.T) {
	t.Parallel()
	chat, gate := fakeWeCom(t), acptest.NewGate(t)
	f := newFixture(t, noHandover+botConfig(acpEntry(""))+chat.channelConfig(""))
	srv := f.serveHealthy()
	chat.Say(userAlice, gate.Directive("poison")+" @@say cured")
	gate.Wait()
	srv = f.killAndRestart(srv)
	gate.Wait()
	chat.Say(userBob, gate.Directive("bystander")+" @@say unharmed")
	gate.Wait()
	ids := srv.awaitRuns(2)

	// The third attempt runs beside the bystander's second attempt, and does not delay it.
	srv = f.killAndRestart(srv)
	wantContains(t, gate.Wait().Label+" "+gate.Wait().Label, "poison", "bystander")
	srv.wantLoad(2, 0)

	srv = f.killAndRestart(srv)
	wantEqual(t, "the poison", srv.awaitSettled(ids[0]).Status, "interrupted")
	bystander := gate.Wait()
	wantEqual(t, "after the third attempt", bystander.Label, "bystander")
	bystander.Pass()
	srv.awaitDelivered(ids...)
	chat.wantChat(userBob, "unharmed")

	srv = f.killAndRestart(srv)
	chat.Say(userAlice, "@@say next")
	if bubbles := chat.awaitText(userAlice, "next"); len(bubbles) != 2 || bubbles[0].Open || !strings.Contains(bubbles[0].Text, "/retry "+ids[0]) {
		t.Errorf("want one notice and the next answer; the chat has %s", bubbles)
	}

	f.run(0, "resolve", ids[0], "--retry")
	gate.Wait().Pass()
	wantEqual(t, "after the retry", srv.awaitReply(ids[0]), "cured")
	chat.awaitText(userAlice, "cured")
}

func TestQueuedTurnsKeepTheirOwnBubbles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start func(*testing.T) chatPlatform
		kill  bool
		// refused is how many bubbles stay open because the platform refuses to finish them.
		refused int
	}{
		"no kill":                     {fakeWeCom, false, 0},
		"a kill":                      {fakeWeCom, true, 0},
		"a kill, and streams refused": {fakeWeComRejectingOldRequests, true, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chat, gate := c.start(t), acptest.NewGate(t)
			f := newFixture(t, botConfig(acpEntry(""))+chat.channelConfig(""))
			srv := f.serveHealthy()
			chat.Say(userAlice, "@@say half "+gate.Directive("")+" @@say done")
			turn := gate.Wait()
			chat.awaitDraft(userAlice, "half")
			chat.Say(userAlice, "@@say second")
			chat.Wait(t, userAlice, func(bubbles []channeltest.Bubble) bool { return len(bubbles) == 2 })
			if c.kill {
				srv = f.killAndRestart(srv)
			}
			turn.Pass()
			srv.awaitDelivered(srv.awaitRuns(2)...)

			bubbles := chat.Bubbles(userAlice)
			if rest := bubbles[c.refused:]; len(rest) != 2 || rest[0].Text != "halfdone" || rest[1].Text != "second" || rest[0].Open || rest[1].Open {
				t.Errorf("the chat has %s", bubbles)
			}
		})
	}
}
