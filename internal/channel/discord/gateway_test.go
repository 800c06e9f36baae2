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

func (f *fixture) wantStarts(n int) {
	f.Helper()
	if got := f.SessionStarts(); got != n {
		f.Fatalf("%d sessions were started, want %d", got, n)
	}
}

// The bot does not track a chat before its first message, so only a resumed session can deliver that message.
func TestRestartResumesSession(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		f.Say(user, "before")
		f.wantReceived("before")
		f.restart(func() { f.Say("1003", "while down") })
		f.wantReceived("while down")
		f.wantNoMore()
		f.wantStarts(1)
	})
}

func TestCrashRedeliversOnlyRecentMessages(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		for _, text := range []string{"first", "old"} {
			f.Say(user, text)
			f.wantReceived(text)
			time.Sleep(time.Minute)
		}
		f.Say(user, "recent")
		f.wantReceived("recent")
		f.kill(func() { f.Say("1003", "while down") })
		f.wantReceived("recent", "while down")
		f.wantStarts(1)
	})
}

// blockedInbox blocks until its context ends, and stores nothing.
type blockedInbox struct{ channel.Inbox }

func (blockedInbox) Receive(ctx context.Context, _ []channel.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestHeartbeatsConfirmOnlyStoredEvents(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		f.restart(func() {
			ctx, cancel := context.WithTimeout(f.Context(), 10*time.Minute)
			defer cancel()
			f.Say(user, "stuck")
			inbox := &bookmarkInbox{}
			inbox.bookmark, _ = f.inbox.Bookmark()
			if err := f.bot.Listen(ctx, blockedInbox{inbox}); !errors.Is(err, context.DeadlineExceeded) {
				f.Fatal(err)
			}
		})
		f.wantReceived("stuck")
		f.wantStarts(1)
	})
}

// A bookmarkInbox is an inbox that stores only a bookmark.
type bookmarkInbox struct {
	channeltest.ReceiverFunc
	bookmark  string
	writes    int
	connected func()
}

func (m *bookmarkInbox) Bookmark() (string, error) { return m.bookmark, nil }

func (m *bookmarkInbox) SetBookmark(bookmark string) error {
	m.bookmark = bookmark
	m.writes++
	return nil
}

func (m *bookmarkInbox) Connected() {
	if m.connected != nil {
		m.connected()
	}
}

func TestBookmarkIsSavedRarely(t *testing.T) {
	run(t, func(f *fixture) {
		ctx, cancel := context.WithTimeout(f.Context(), time.Hour)
		defer cancel()
		inbox := &bookmarkInbox{ReceiverFunc: func([]channel.Message) error { return nil }, connected: func() {
			go func() {
				for range 100 {
					f.Say(user, "again")
					time.Sleep(50 * time.Millisecond)
				}
			}()
		}}
		_ = f.bot.Listen(ctx, inbox)
		if want := 4; inbox.writes != want { // the start, the session, the new chat, and its messages
			f.Errorf("the bookmark was stored %d times, want %d", inbox.writes, want)
		}
	})
}

func TestCrashLoopStaysUnderDailySessionLimit(t *testing.T) {
	run(t, func(f *fixture) {
		disk, began := &bookmarkInbox{}, time.Now()
		for time.Since(began) < 4*time.Hour && f.SessionStarts() < 1000 {
			ctx, crash := context.WithCancel(f.Context())
			process := &bookmarkInbox{bookmark: disk.bookmark}
			process.connected = func() { disk.bookmark = process.bookmark; crash() }
			f.newBot()
			_ = f.bot.Listen(ctx, process)
			crash()
			f.EndSessions()
			if f.SessionStarts() == 10 && time.Since(began) > time.Minute {
				f.Fatalf("the first ten starts took %s", time.Since(began))
			}
		}
		if n := f.SessionStarts(); n < 120 || n > 131 { // the burst, and one every two minutes
			f.Errorf("%d sessions were started in four hours", n)
		}
	})
}

func TestClockSetBackDoesNotDelaySessionStart(t *testing.T) {
	run(t, func(f *fixture) {
		ctx, cancel := context.WithTimeout(f.Context(), 3*time.Minute)
		defer cancel()
		_ = f.bot.Listen(ctx, &bookmarkInbox{bookmark: `{"starts":{"last":"2030-01-01T00:00:00Z","paid":"2030-01-01T00:20:00Z"}}`, connected: cancel})
		f.wantStarts(1)
	})
}

func TestNoSessionStartsNearDailyLimitOrWithoutBookmark(t *testing.T) {
	run(t, func(f *fixture) {
		f.SetOptions(discordtest.Options{OtherStarts: 995})
		f.inbox = channeltest.Listen(f.T, f.bot)
		wantError(f, f.inbox.WaitDisconnect(), "only 5 more sessions today")
		f.inbox.Failing.Store(true)
		f.SetOptions(discordtest.Options{})
		wantError(f, f.inbox.WaitDisconnect(), "store the bookmark")
		f.wantStarts(0)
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
			run(t, func(f *fixture) {
				f.listen()
				f.Disconnect(code)
				err := f.inbox.WaitDisconnect()
				wantError(f, err, strconv.Itoa(code))
				if _, halted := errors.AsType[*channel.FatalError](err); halted != (outcome == halts) {
					f.Fatalf("got %#v", err)
				}
				if outcome != halts {
					f.inbox.WaitConnected()
					f.wantStarts(outcome)
				}
			})
		})
	}
}

func TestRequestsFromTheGateway(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		for _, frame := range []string{`{"op":7,"d":null}`, `{"op":9,"d":true}`} {
			f.Inject(frame)
			wantError(f, f.inbox.WaitDisconnect(), "asked for a new connection")
			f.inbox.WaitConnected()
		}
		f.wantStarts(1)

		// The bot answers each request for a heartbeat, and so exceeds the fake's limit on frames.
		for range 121 {
			f.Inject(`{"op":1,"d":null}`)
		}
		wantError(f, f.inbox.WaitDisconnect(), "4008")
	})
}

func TestSilentConnectionIsClosedAndResumed(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		f.Mute(true)
		f.Say(user, "unheard")
		wantError(f, f.inbox.WaitDisconnect(), "fell silent")
		f.Mute(false)
		f.wantReceived("unheard")
		f.wantStarts(1)
	})
}

func TestResumingWhenTheSessionsGatewayIsGone(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		f.respondWith("/gateway/resume", 100, http.StatusBadGateway, "")
		f.restart(func() { f.Say(user, "while down") })
		f.wantReceived("while down")
		f.wantStarts(1)
	})
}

func TestNewIntentsNeedANewSession(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		f.settings.MessageContent = true
		f.restart(func() {})
		f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "chatter", Ambient: true})
		if m := f.wantReceived("chatter"); !m.Ambient {
			f.Errorf("got %+v", m)
		}
	})
}

func TestRejectedSettingsAreFatal(t *testing.T) {
	run(t, func(f *fixture) {
		f.SetOptions(discordtest.Options{NoContentIntent: true})
		f.settings.MessageContent = true
		for _, advice := range []string{"Message Content Intent", "check token"} {
			f.newBot()
			err := f.bot.Listen(f.Context(), &bookmarkInbox{})
			if _, halted := errors.AsType[*channel.FatalError](err); !halted {
				f.Fatalf("got %#v", err)
			}
			wantError(f, err, advice)
			f.settings.Token = wrongToken
		}
	})
}

func TestTokenIsNotSentToUntrustedGateway(t *testing.T) {
	run(t, func(f *fixture) {
		f.respondWith("/gateway/bot", 1, http.StatusOK, `{"url":"ws://elsewhere.test/gateway"}`)
		wantError(f, f.bot.Listen(f.Context(), &bookmarkInbox{}), "was not given the token")
		f.wantStarts(0) // every name leads to the fake
	})
}

func TestMalformedFramesAndBookmarksAreSkipped(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		for _, frame := range []string{"", "[", "null", `{"op":"x"}`, `{"op":99}`, `{"op":0,"t":"MESSAGE_CREATE"}`} {
			f.Inject(frame)
		}
		f.Dispatch("GUILD_CREATE", `"`+strings.Repeat("x", 1<<20)+`"`)
		f.Dispatch("MESSAGE_CREATE", `{"id":"../1","channel_id":"2","author":{"id":"3"},"content":"bad id"}`)
		f.Dispatch("INTERACTION_CREATE", `{"id":"1","type":2,"channel_id":"2","user":{"id":"3"}}`)
		f.wantNoMore()
		if n := f.inbox.Unseen(); n > 0 {
			f.Errorf("%d more connections or ends came", n)
		}

		time.Sleep(time.Minute)
		f.restart(func() { must(f, f.inbox.SetBookmark("{damaged")) })
		f.wantNoMore()
	})
}
