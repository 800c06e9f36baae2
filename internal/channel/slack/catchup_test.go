package slack_test

import (
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/test/testkit/memnet"
)

func TestCatchUp(t *testing.T) {
	unconnected(t, func(w *world) {
		w.Say(ann, "before the first connection")
		joined, foreign := w.chat(bob, "", "joined"), w.chat(bob, "", "foreign")
		w.send(channel.Address{Chat: general, Thread: joined}, "an old answer")
		digest := w.send(channel.Address{Chat: general}, "a digest")
		time.Sleep(30 * 24 * time.Hour)
		w.listen()
		w.restart(func() {
			w.Post(channeltest.Post{User: ann, Chat: general, Thread: joined, Text: "in a thread"})
			w.chat(ann, foreign, "not for the bot")
			begun := w.Post(channeltest.Post{User: ann, Chat: general, Text: "in the channel"}).ID
			w.chat(ann, digest, "about the digest")
			w.Post(channeltest.Post{User: ann, Chat: general, Thread: begun, Text: "under it"})
			w.Say(bob, "a new chat")
			w.Say(bob, "its second")
		})
		w.wantHeard("a new chat", "its second", "in a thread", "in the channel", "about the digest", "under it")
	})
}

func TestCatchUpGoesBackADay(t *testing.T) {
	connected(t, func(w *world) {
		w.restart(func() {
			w.Say(ann, "stale")
			time.Sleep(2 * time.Hour)
			w.Say(ann, "fresh")
			time.Sleep(23 * time.Hour)
		})
		w.wantHeard("fresh")
	})
}

func TestCatchUpTakesTheLatestOfTooMany(t *testing.T) {
	connected(t, func(w *world) {
		var texts []string
		w.restart(func() {
			for i := range 1010 {
				texts = append(texts, w.Say(ann, strconv.Itoa(i)).Text)
			}
		})
		if got := w.heard(); !slices.Equal(got, texts[10:]) {
			w.Errorf("heard %d messages, beginning with %q", len(got), got[:min(1, len(got))])
		}
	})
}

func TestCatchUpReadsTheLatestThreads(t *testing.T) {
	connected(t, func(w *world) {
		var texts []string
		w.restart(func() {
			for i := range 45 {
				digest := w.send(channel.Address{Chat: general}, "a digest")
				texts = append(texts, strconv.Itoa(i))
				w.chat(ann, digest, texts[i])
			}
		})
		w.wantHeard(texts[5:]...)
	})
}

func TestNewsWaitsOnlyForItsOwnChat(t *testing.T) {
	connected(t, func(w *world) {
		w.Throttle("conversations.history", 1)
		w.restart(func() {
			w.Say(ann, "Ann's")
			w.Say(bob, "Bob's")
		})
		w.wantHeard("Ann's")
		w.Say(ann, "news")
		w.wantHeard("news")
		time.Sleep(2 * time.Minute)
		w.wantHeard("Bob's")
	})
}

func TestNewsFollowsWhatWasMissed(t *testing.T) {
	connected(t, func(w *world) {
		// The live message arrives while the chats are being listed, and so before its chat's history is
		// read.
		w.client = memnet.Serve(w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/users.conversations" {
				w.Say(bob, "news")
				time.Sleep(time.Second)
			}
			w.ServeHTTP(rw, r)
		}))
		w.restart(func() {
			for user := range 20 {
				w.Say(strconv.Itoa(100_000+user), "")
			}
			w.Say(bob, "missed")
		})
		time.Sleep(time.Minute)
		if got := slices.DeleteFunc(w.heard(), func(text string) bool { return text == "" }); !slices.Equal(got, []string{"missed", "news"}) {
			w.Errorf("heard %q", got)
		}
	})
}

func TestBookmarkStaysWhileAChatIsUnread(t *testing.T) {
	connected(t, func(w *world) {
		healthy := w.client
		w.client = memnet.Serve(w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.FormValue("channel") == "D"+ann {
				rw.WriteHeader(http.StatusBadGateway)
				return
			}
			w.ServeHTTP(rw, r)
		}))
		w.restart(func() { w.Say(ann, "missed") })
		time.Sleep(time.Hour)
		w.Say(bob, "news")
		w.wantHeard("news")
		w.client = healthy
		w.restart(func() {})
		w.wantHeard("missed", "news")
	})
}

func TestBookmarkIsWrittenSparingly(t *testing.T) {
	connected(t, func(w *world) {
		bookmarks := map[string]bool{}
		for range 120 {
			time.Sleep(30 * time.Second)
			w.Say(ann, "tick")
			w.wantHeard("tick")
			bookmark, _ := w.inbox.Bookmark()
			bookmarks[bookmark] = true
		}
		w.restart(func() {})
		if repeats := len(w.heard()); len(bookmarks) > 6 || repeats > 41 {
			w.Errorf("an hour made %d bookmarks, and a restart %d repeats", len(bookmarks), repeats)
		}
	})
}

func TestListensWithoutHistory(t *testing.T) {
	connected(t, func(w *world) {
		w.Revoke("channels:history")
		w.restart(func() { w.Say(ann, "lost") })
		w.Say(ann, "news")
		time.Sleep(time.Hour)
		w.wantHeard("news")
	})
}

func TestBookmarkIsOnSlacksClock(t *testing.T) {
	unconnected(t, func(w *world) {
		const ahead = time.Hour
		w.bot = newBot(fakeURL, slacktest.BotToken, memnet.Serve(w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
			w.ServeHTTP(rw, r)
		})))
		w.listen()
		synctest.Wait()
		if bookmark, _ := w.inbox.Bookmark(); bookmark != strconv.FormatInt(time.Now().Add(ahead).Unix(), 10)+".000000" {
			w.Errorf("the bookmark is %s at %d", bookmark, time.Now().Unix())
		}
	})
}
