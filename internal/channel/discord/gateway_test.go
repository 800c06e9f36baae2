package discord_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord/discordtest"
)

func (w *world) wantStarts(n int) {
	w.Helper()
	if got := w.SessionStarts(); got != n {
		w.Fatalf("%d sessions were started, want %d", got, n)
	}
}

// The bot does not track a chat before its first message, so only a resumed session can deliver that message.
func TestARestartResumes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		w.Say(user, "before")
		w.hear("before")
		w.restart(func() { w.Say("1003", "while down") })
		w.hear("while down")
		w.hearNoMore()
		w.wantStarts(1)
	})
}

func TestAKillRepeatsOnlyTheLastSeconds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		for _, text := range []string{"first", "old"} {
			w.Say(user, text)
			w.hear(text)
			time.Sleep(time.Minute)
		}
		w.Say(user, "recent")
		w.hear("recent")
		w.kill(func() { w.Say("1003", "while down") })
		w.hear("recent", "while down")
		w.wantStarts(1)
	})
}

// slowInbox blocks until its context ends, and stores nothing.
type slowInbox struct{ channel.Inbox }

func (slowInbox) Receive(ctx context.Context, _ []channel.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestHeartbeatsGoOnAndConfirmNothingThatIsNotStored(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		w.restart(func() {
			ctx, cancel := context.WithTimeout(w.Context(), 10*time.Minute)
			defer cancel()
			w.Say(user, "stuck")
			forgetful := &memory{}
			forgetful.bookmark, _ = w.inbox.Bookmark()
			if err := w.bot.Listen(ctx, slowInbox{forgetful}); !errors.Is(err, context.DeadlineExceeded) {
				w.Fatal(err)
			}
		})
		w.hear("stuck")
		w.wantStarts(1)
	})
}

// A memory is an inbox that stores only a bookmark.
type memory struct {
	channeltest.ReceiverFunc
	bookmark  string
	writes    int
	connected func()
}

func (m *memory) Bookmark() (string, error) { return m.bookmark, nil }

func (m *memory) SetBookmark(bookmark string) error {
	m.bookmark = bookmark
	m.writes++
	return nil
}

func (m *memory) Connected() {
	if m.connected != nil {
		m.connected()
	}
}

func TestTheBookmarkCostsFewCommits(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
		defer cancel()
		inbox := &memory{ReceiverFunc: func([]channel.Message) error { return nil }, connected: func() {
			go func() {
				for range 100 {
					w.Say(user, "again")
					time.Sleep(50 * time.Millisecond)
				}
			}()
		}}
		_ = w.bot.Listen(ctx, inbox)
		if want := 4; inbox.writes != want { // the start, the session, the new chat, and its messages
			w.Errorf("the bookmark was stored %d times, want %d", inbox.writes, want)
		}
	})
}

func TestACrashLoopKeepsTheToken(t *testing.T) {
	inWorld(t, func(w *world) {
		disk, began := &memory{}, time.Now()
		for time.Since(began) < 4*time.Hour && w.SessionStarts() < 1000 {
			ctx, crash := context.WithCancel(w.Context())
			process := &memory{bookmark: disk.bookmark}
			process.connected = func() { disk.bookmark = process.bookmark; crash() }
			w.renew()
			_ = w.bot.Listen(ctx, process)
			crash()
			w.EndSessions()
			if w.SessionStarts() == 10 && time.Since(began) > time.Minute {
				w.Fatalf("the first ten starts took %s", time.Since(began))
			}
		}
		if n := w.SessionStarts(); n < 120 || n > 131 { // the burst, and one every two minutes
			w.Errorf("%d sessions were started in four hours", n)
		}
	})
}

func TestAClockSetBackDoesNotHoldUpAStart(t *testing.T) {
	inWorld(t, func(w *world) {
		ctx, cancel := context.WithTimeout(w.Context(), 3*time.Minute)
		defer cancel()
		_ = w.bot.Listen(ctx, &memory{bookmark: `{"starts":{"last":"2030-01-01T00:00:00Z","paid":"2030-01-01T00:20:00Z"}}`, connected: cancel})
		w.wantStarts(1)
	})
}

func TestNoSessionIsStartedUncountedOrNearTheDaysLimit(t *testing.T) {
	inWorld(t, func(w *world) {
		w.SetOptions(discordtest.Options{OtherStarts: 995})
		w.inbox = channeltest.Listen(w.T, w.bot)
		wantError(w, w.inbox.WaitDisconnect(), "only 5 more sessions today")
		w.inbox.Failing.Store(true)
		w.SetOptions(discordtest.Options{})
		wantError(w, w.inbox.WaitDisconnect(), "store the bookmark")
		w.wantStarts(0)
	})
}

func TestCloseCodes(t *testing.T) {
	t.Parallel()
	const halts, resumes, startsAnew = 0, 1, 2
	for code, outcome := range map[int]int{
		4004: halts, 4010: halts, 4011: halts, 4012: halts, 4013: halts, 4014: halts,
		4000: resumes, 4008: resumes, 1011: resumes,
		4003: startsAnew, 4007: startsAnew, 4009: startsAnew,
	} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.listen()
				w.Disconnect(code)
				err := w.inbox.WaitDisconnect()
				wantError(w, err, strconv.Itoa(code))
				if _, halted := errors.AsType[*channel.FatalError](err); halted != (outcome == halts) {
					w.Fatalf("got %#v", err)
				}
				if outcome != halts {
					w.inbox.WaitConnected()
					w.wantStarts(outcome)
				}
			})
		})
	}
}

func TestRequestsFromTheGateway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		for _, frame := range []string{`{"op":7,"d":null}`, `{"op":9,"d":true}`} {
			w.Inject(frame)
			wantError(w, w.inbox.WaitDisconnect(), "asked for a new connection")
			w.inbox.WaitConnected()
		}
		w.wantStarts(1)

		// The bot answers each request for a heartbeat, and so exceeds the fake's limit on frames.
		for range 121 {
			w.Inject(`{"op":1,"d":null}`)
		}
		wantError(w, w.inbox.WaitDisconnect(), "4008")
	})
}

func TestAZombieIsLeftAndResumed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		w.Mute(true)
		w.Say(user, "unheard")
		wantError(w, w.inbox.WaitDisconnect(), "fell silent")
		w.Mute(false)
		w.hear("unheard")
		w.wantStarts(1)
	})
}

func TestResumingWhenTheSessionsGatewayIsGone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		w.answer("/gateway/resume", 100, http.StatusBadGateway, "")
		w.restart(func() { w.Say(user, "while down") })
		w.hear("while down")
		w.wantStarts(1)
	})
}

func TestNewIntentsNeedANewSession(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		w.settings.MessageContent = true
		w.restart(func() {})
		w.Post(channeltest.Post{User: user, Chat: w.Group(), Text: "chatter", Ambient: true})
		if m := w.hear("chatter"); !m.Ambient {
			w.Errorf("got %+v", m)
		}
	})
}

func TestSettingsThatDiscordRefusesHalt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.SetOptions(discordtest.Options{NoContentIntent: true})
		w.settings.MessageContent = true
		for _, advice := range []string{"Message Content Intent", "check token"} {
			w.renew()
			err := w.bot.Listen(w.Context(), &memory{})
			if _, halted := errors.AsType[*channel.FatalError](err); !halted {
				w.Fatalf("got %#v", err)
			}
			wantError(w, err, advice)
			w.settings.Token = wrongToken
		}
	})
}

func TestTheTokenGoesToNoOtherGateway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.answer("/gateway/bot", 1, http.StatusOK, `{"url":"ws://elsewhere.test/gateway"}`)
		wantError(w, w.bot.Listen(w.Context(), &memory{}), "was not given the token")
		w.wantStarts(0) // every name leads to the fake
	})
}

func TestMalformedFramesAndBookmarksAreSkipped(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		for _, frame := range []string{"", "[", "null", `{"op":"x"}`, `{"op":99}`, `{"op":0,"t":"MESSAGE_CREATE"}`} {
			w.Inject(frame)
		}
		w.Dispatch("GUILD_CREATE", `"`+strings.Repeat("x", 1<<20)+`"`)
		w.Dispatch("MESSAGE_CREATE", `{"id":"../1","channel_id":"2","author":{"id":"3"},"content":"bad id"}`)
		w.Dispatch("INTERACTION_CREATE", `{"id":"1","type":2,"channel_id":"2","user":{"id":"3"}}`)
		w.hearNoMore()
		if n := w.inbox.Unseen(); n > 0 {
			w.Errorf("%d more connections or ends came", n)
		}

		time.Sleep(time.Minute)
		w.restart(func() { must(w, w.inbox.SetBookmark("{damaged")) })
		w.hearNoMore()
	})
}
