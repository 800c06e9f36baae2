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
	runOffline(t, func(f *fixture) {
		f.Say(ann, "before the first connection")
		joined, foreign := f.postAmbient(bob, "", "joined"), f.postAmbient(bob, "", "foreign")
		f.send(channel.Address{Chat: general, Thread: joined}, "an old answer")
		digest := f.send(channel.Address{Chat: general}, "a digest")
		time.Sleep(30 * 24 * time.Hour)
		f.listen()
		f.restart(func() {
			f.Post(channeltest.Post{User: ann, Chat: general, Thread: joined, Text: "in a thread"})
			f.postAmbient(ann, foreign, "not for the bot")
			begun := f.Post(channeltest.Post{User: ann, Chat: general, Text: "in the channel"}).ID
			f.postAmbient(ann, digest, "about the digest")
			f.Post(channeltest.Post{User: ann, Chat: general, Thread: begun, Text: "under it"})
			f.Say(bob, "a new chat")
			f.Say(bob, "its second")
		})
		f.wantReceived("a new chat", "its second", "in a thread", "in the channel", "about the digest", "under it")
	})
}

func TestCatchUpGoesBackADay(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.restart(func() {
			f.Say(ann, "stale")
			time.Sleep(2 * time.Hour)
			f.Say(ann, "fresh")
			time.Sleep(23 * time.Hour)
		})
		f.wantReceived("fresh")
	})
}

func TestCatchUpKeepsNewestMessagesOverLimit(t *testing.T) {
	runConnected(t, func(f *fixture) {
		var texts []string
		f.restart(func() {
			for i := range 1010 {
				texts = append(texts, f.Say(ann, strconv.Itoa(i)).Text)
			}
		})
		if got := f.received(); !slices.Equal(got, texts[10:]) {
			f.Errorf("heard %d messages, beginning with %q", len(got), got[:min(1, len(got))])
		}
	})
}

func TestCatchUpReadsTheLatestThreads(t *testing.T) {
	runConnected(t, func(f *fixture) {
		var texts []string
		f.restart(func() {
			for i := range 45 {
				digest := f.send(channel.Address{Chat: general}, "a digest")
				texts = append(texts, strconv.Itoa(i))
				f.postAmbient(ann, digest, texts[i])
			}
		})
		f.wantReceived(texts[5:]...)
	})
}

func TestLiveMessageWaitsOnlyForItsOwnChat(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.Throttle("conversations.history", 1)
		f.restart(func() {
			f.Say(ann, "Ann's")
			f.Say(bob, "Bob's")
		})
		f.wantReceived("Ann's")
		f.Say(ann, "news")
		f.wantReceived("news")
		time.Sleep(2 * time.Minute)
		f.wantReceived("Bob's")
	})
}

func TestMissedMessagesComeBeforeLiveOnes(t *testing.T) {
	runConnected(t, func(f *fixture) {
		// The live message arrives while the chats are being listed, and so before its chat's history is
		// read.
		f.client = memnet.Serve(f, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/api/users.conversations" {
				f.Say(bob, "news")
				time.Sleep(time.Second)
			}
			f.ServeHTTP(rw, r)
		}))
		f.restart(func() {
			for user := range 20 {
				f.Say(strconv.Itoa(100_000+user), "")
			}
			f.Say(bob, "missed")
		})
		time.Sleep(time.Minute)
		if got := slices.DeleteFunc(f.received(), func(text string) bool { return text == "" }); !slices.Equal(got, []string{"missed", "news"}) {
			f.Errorf("heard %q", got)
		}
	})
}

func TestBookmarkStaysWhileAChatIsUnread(t *testing.T) {
	runConnected(t, func(f *fixture) {
		healthy := f.client
		f.client = memnet.Serve(f, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.FormValue("channel") == "D"+ann {
				rw.WriteHeader(http.StatusBadGateway)
				return
			}
			f.ServeHTTP(rw, r)
		}))
		f.restart(func() { f.Say(ann, "missed") })
		time.Sleep(time.Hour)
		f.Say(bob, "news")
		f.wantReceived("news")
		f.client = healthy
		f.restart(func() {})
		f.wantReceived("missed", "news")
	})
}

func TestBookmarkIsSavedRarely(t *testing.T) {
	runConnected(t, func(f *fixture) {
		bookmarks := map[string]bool{}
		for range 120 {
			time.Sleep(30 * time.Second)
			f.Say(ann, "tick")
			f.wantReceived("tick")
			bookmark, _ := f.inbox.Bookmark()
			bookmarks[bookmark] = true
		}
		f.restart(func() {})
		if repeats := len(f.received()); len(bookmarks) > 6 || repeats > 41 {
			f.Errorf("an hour made %d bookmarks, and a restart %d repeats", len(bookmarks), repeats)
		}
	})
}

func TestListensWithoutHistory(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.Revoke("channels:history")
		f.restart(func() { f.Say(ann, "lost") })
		f.Say(ann, "news")
		time.Sleep(time.Hour)
		f.wantReceived("news")
	})
}

func TestBookmarkUsesServerTime(t *testing.T) {
	runOffline(t, func(f *fixture) {
		const ahead = time.Hour
		f.bot = newBot(fakeURL, slacktest.BotToken, memnet.Serve(f, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
			f.ServeHTTP(rw, r)
		})))
		f.listen()
		synctest.Wait()
		if bookmark, _ := f.inbox.Bookmark(); bookmark != strconv.FormatInt(time.Now().Add(ahead).Unix(), 10)+".000000" {
			f.Errorf("the bookmark is %s at %d", bookmark, time.Now().Unix())
		}
	})
}
