package discord_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

func TestHistoryMakesUpForALostSession(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		inThread := func(text string) { w.Post(channeltest.Post{User: user, Chat: w.Group(), Thread: thread, Text: text}) }
		must(w, w.send(channel.Address{Chat: w.Group()}, "a digest"))
		inThread("thread before")
		w.Say(user, "before")
		w.hear("thread before", "before")

		var missed []string
		w.kill(func() {
			outlastSession()
			for i := range 230 {
				missed = append(missed, w.Say(user, strconv.Itoa(i)).Text)
			}
			inThread("thread meanwhile")
			w.Post(channeltest.Post{User: user, Chat: w.Group(), Text: "chatter", Ambient: true})
			w.Post(channeltest.Post{User: user, Chat: w.Group(), Text: "about that digest"})
		})
		if m := w.hear(missed...); m.ReplyTo.Chat != user || m.ReplyTo.Group {
			w.Errorf("got %+v", m)
		}
		if m := w.hear("thread meanwhile"); m.ReplyTo.Chat != w.Group() || m.ReplyTo.Thread != thread || !m.ReplyTo.Group {
			w.Errorf("got %+v", m)
		}
		w.hear("about that digest")
		w.hearNoMore()
		w.wantStarts(2)
	})
}

// awayFor has the user write once, and then restarts the bot after its session has expired.
func (w *world) awayFor(meanwhile func()) {
	w.Helper()
	w.listen()
	w.Say(user, "before")
	w.hear("before")
	w.restart(func() { outlastSession(); meanwhile() })
}

func TestCatchingUpIsBounded(t *testing.T) {
	inWorld(t, func(w *world) {
		var missed []string
		w.awayFor(func() {
			w.Say(user, "stale")
			time.Sleep(25 * time.Hour)
			for i := range 1001 {
				missed = append(missed, w.Say(user, strconv.Itoa(i)).Text)
			}
		})
		w.hear(missed[:1000]...)
		w.hearNoMore()
	})
}

func TestOnlyTheLatestChatsAreWatched(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		for i := range 101 {
			w.Say(strconv.Itoa(2000+i), "before")
			w.hear("before")
		}
		w.restart(func() {
			outlastSession()
			w.Say("2000", "forgotten")
			w.Say("2001", "watched")
		})
		w.hear("watched")
		w.hearNoMore()
	})
}

func TestCatchingUpSurvivesAKillAndKeepsTheOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		w.awayFor(func() {
			w.Say(user, "missed")
			w.answer("/messages", 1, http.StatusTooManyRequests, `{"message":"Wait.","retry_after":30}`)
		})
		w.Say(user, "live")
		w.kill(func() {})
		w.hear("missed", "live")
		w.wantStarts(2)
	})
}

func TestHistoryThatCannotBeRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		times, status int
		body          string
		heard         []string
		within        time.Duration
	}{
		"a rate limit is waited out": {1, 429, `{"message":"Wait.","retry_after":20}`, []string{"missed", "live"}, 20 * time.Second},
		"a fault is tried again":     {3, 502, "Bad Gateway", []string{"missed", "live"}, 3 * time.Second},
		"a closed chat is left":      {1000, 403, `{"message":"Missing Access","code":50001}`, []string{"live"}, 0},
		"a lasting fault is left":    {1000, 500, `{"message":"Oops"}`, []string{"live"}, 5*time.Minute + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.awayFor(func() {
					w.Say(user, "missed")
					w.answer("/messages", c.times, c.status, c.body)
				})
				began := time.Now()
				w.Say(user, "live")
				time.Sleep(max(0, c.within-time.Minute))
				w.hear(c.heard...)
				if time.Since(began) != c.within {
					w.Errorf("it took %s, want %s", time.Since(began), c.within)
				}
			})
		})
	}
}
