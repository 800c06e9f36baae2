package discord_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

func TestHistoryIsReadAfterSessionExpires(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		inThread := func(text string) { f.Post(channeltest.Post{User: user, Chat: f.Group(), Thread: thread, Text: text}) }
		must(f, f.send(channel.Address{Chat: f.Group()}, "a digest"))
		inThread("thread before")
		f.Say(user, "before")
		f.wantReceived("thread before", "before")

		var missed []string
		f.kill(func() {
			expireSession()
			for i := range 230 {
				missed = append(missed, f.Say(user, strconv.Itoa(i)).Text)
			}
			inThread("thread meanwhile")
			f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "chatter", Ambient: true})
			f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "about that digest"})
		})
		if m := f.wantReceived(missed...); m.ReplyTo.Chat != user || m.ReplyTo.Group {
			f.Errorf("got %+v", m)
		}
		if m := f.wantReceived("thread meanwhile"); m.ReplyTo.Chat != f.Group() || m.ReplyTo.Thread != thread || !m.ReplyTo.Group {
			f.Errorf("got %+v", m)
		}
		f.wantReceived("about that digest")
		f.wantNoMore()
		f.wantStarts(2)
	})
}

// restartAfterExpiry has the user write once, and then restarts the bot after its session has expired.
func (f *fixture) restartAfterExpiry(meanwhile func()) {
	f.Helper()
	f.listen()
	f.Say(user, "before")
	f.wantReceived("before")
	f.restart(func() { expireSession(); meanwhile() })
}

func TestCatchingUpIsBounded(t *testing.T) {
	run(t, func(f *fixture) {
		var missed []string
		f.restartAfterExpiry(func() {
			f.Say(user, "stale")
			time.Sleep(25 * time.Hour)
			for i := range 1001 {
				missed = append(missed, f.Say(user, strconv.Itoa(i)).Text)
			}
		})
		f.wantReceived(missed[:1000]...)
		f.wantNoMore()
	})
}

func TestOnlyRecentChatsAreTracked(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		for i := range 101 {
			f.Say(strconv.Itoa(2000+i), "before")
			f.wantReceived("before")
		}
		f.restart(func() {
			expireSession()
			f.Say("2000", "forgotten")
			f.Say("2001", "watched")
		})
		f.wantReceived("watched")
		f.wantNoMore()
	})
}

func TestCatchingUpSurvivesAKillAndKeepsTheOrder(t *testing.T) {
	run(t, func(f *fixture) {
		f.restartAfterExpiry(func() {
			f.Say(user, "missed")
			f.respondWith("/messages", 1, http.StatusTooManyRequests, `{"message":"Wait.","retry_after":30}`)
		})
		f.Say(user, "live")
		f.kill(func() {})
		f.wantReceived("missed", "live")
		f.wantStarts(2)
	})
}

func TestHistoryThatCannotBeRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		times, status int
		body          string
		received      []string
		within        time.Duration
	}{
		"a rate limit is waited out": {1, 429, `{"message":"Wait.","retry_after":20}`, []string{"missed", "live"}, 20 * time.Second},
		"a fault is tried again":     {3, 502, "Bad Gateway", []string{"missed", "live"}, 3 * time.Second},
		"a closed chat is left":      {1000, 403, `{"message":"Missing Access","code":50001}`, []string{"live"}, 0},
		"a lasting fault is left":    {1000, 500, `{"message":"Oops"}`, []string{"live"}, 5*time.Minute + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fixture) {
				f.restartAfterExpiry(func() {
					f.Say(user, "missed")
					f.respondWith("/messages", c.times, c.status, c.body)
				})
				began := time.Now()
				f.Say(user, "live")
				time.Sleep(max(0, c.within-time.Minute))
				f.wantReceived(c.received...)
				if time.Since(began) != c.within {
					f.Errorf("it took %s, want %s", time.Since(began), c.within)
				}
			})
		})
	}
}

func TestHistoryIsReadAfterALongOutage(t *testing.T) {
	run(t, func(f *fixture) {
		f.restartAfterExpiry(func() {
			f.Say(user, "missed")
			f.respondWith("/messages", 1_000_000, http.StatusBadGateway, "Bad Gateway")
		})
		f.Say(user, "live")
		time.Sleep(time.Hour)
		f.wantReceived("live")
		f.restart(func() {})
		time.Sleep(time.Hour)
		f.override.Store(nil)
		time.Sleep(time.Minute)
		f.wantReceived("missed", "live") // The real inbox drops the repeat.
		time.Sleep(time.Hour)
		f.wantNoMore()
	})
}
