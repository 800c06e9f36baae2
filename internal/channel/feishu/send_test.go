package feishu_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu"
	"errand/internal/channel/feishu/feishutest"
)

func TestTokenIsSharedAndRenewed(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		var logins, sends atomic.Int64
		f.override = func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, "/auth/") {
				logins.Add(1)
				time.Sleep(time.Second)
			} else {
				sends.Add(1)
			}
			return false
		}
		sendFive := func(when string, wantSends int64) {
			var senders sync.WaitGroup
			for range 5 {
				post := f.newPost(direct, when)
				senders.Go(func() {
					if err := f.send(post); err != nil {
						f.Error(err)
					}
				})
			}
			senders.Wait()
			if l, s := logins.Swap(0), sends.Swap(0); l != 1 || s != wantSends {
				f.Errorf("%s: %d logins and %d sends", when, l, s)
			}
		}
		sendFive("at first", 5)
		time.Sleep(2 * time.Hour)
		sendFive("at its end", 5)
		f.fake.ExpireTokens()
		must(f, f.send(f.newPost(direct, "before its time")))
		if l, s := logins.Load(), sends.Load(); l != 1 || s != 2 || len(f.fake.Bubbles(user)) != 11 {
			f.Errorf("%d logins and %d sends, and the chat shows %s", l, s, f.fake.Bubbles(user))
		}
	})
}

func TestTypedAddresses(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		must(f, f.send(f.newPost(channel.Address{Chat: f.fake.Group()}, "to the group")))
		must(f, f.send(f.newPost(direct, "to the person")))
		f.wantShown("to the person")
		if bubbles := f.fake.Bubbles(f.fake.Group()); len(bubbles) != 1 {
			f.Errorf("the group shows %s", bubbles)
		}
		err := f.send(f.newPost(channel.Address{Chat: "oc_elsewhere"}, "lost"))
		_ = channeltest.WantRefusal(f, err, channel.Rejected)
		if !strings.Contains(err.Error(), "add the bot to the group") {
			f.Errorf("got %v", err)
		}
	})
}

func TestRepliesGoToTheRightChatAndThread(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox, group := f.listen(), f.fake.Group()
		wantAt := func(to channel.Address, thread, quotes string) {
			f.Helper()
			must(f, f.send(f.newPost(to, "an answer")))
			bubbles := f.fake.Bubbles(to.Chat)
			if b := bubbles[len(bubbles)-1]; b.Thread != thread || b.Quotes != quotes {
				f.Errorf("for %+v it is in thread %q and quotes %q", to, b.Thread, b.Quotes)
			}
		}
		f.fake.Say(user, "alone")
		wantAt(inbox.NextMessage().ReplyTo, "", "")

		question := f.fake.Post(channeltest.Post{User: user, Chat: group, Text: "in the open"})
		to := inbox.NextMessage().ReplyTo
		wantAt(to, "", question.ID)
		f.fake.Recall(question.ID)
		wantAt(to, "", "")

		for chat, thread := range map[string]string{group: "om_topic", user: "om_aside"} {
			question = f.fake.Post(channeltest.Post{User: user, Chat: chat, Thread: thread, Text: "in a thread"})
			to = inbox.NextMessage().ReplyTo
			wantAt(to, thread, "")
			wantAt(channel.Address{Chat: chat, Thread: to.Thread}, thread, "")
			f.fake.Recall(question.ID)
			wantAt(to, thread, "")
			f.fake.Recall(thread)
			wantAt(to, "", "")
		}
	})
}

func TestErrorResponsesAreClassified(t *testing.T) {
	const unknown = channel.Reason(-1)
	run(t, feishutest.Options{}, func(f *fixture) {
		for _, test := range []struct {
			path   string
			status int
			body   string
			want   channel.Reason
		}{
			{"/internal", 502, "Bad Gateway", channel.Unavailable},
			{"/messages", 502, "Bad Gateway", unknown},
			{"/messages", 200, "{}", unknown},
			{"/messages", 500, `{"code":2200,"msg":"Internal Error"}`, unknown},
			{"/messages", 400, `{"code":230049,"msg":"The message is being sent."}`, unknown},
			{"/messages", 403, "Forbidden", channel.Unavailable},
			{"/messages", 400, `{"code":99991663,"msg":"Invalid access token"}`, channel.Unavailable},
			{"/messages", 400, `{"code":99991672,"msg":"Access denied."}`, channel.Unavailable},
			{"/messages", 200, `{"code":230099,"msg":"Failed to create card content."}`, channel.BadMarkup},
			{"/messages", 400, `{"code":230022,"msg":"` + feishutest.AppSecret + strings.Repeat("!", 9000) + `"}`, channel.Rejected},
		} {
			f.respondWith(test.path, test.status, test.body)
			err := f.send(f.newPost(direct, "hello"))
			if test.want == unknown {
				channeltest.WantUnknown(f, err)
			} else {
				_ = channeltest.WantRefusal(f, err, test.want)
			}
			if text := err.Error(); len(text) > 600 || strings.Contains(text, feishutest.AppSecret) {
				f.Errorf("got %.700s", text)
			}
		}
	})
}

func TestUploadErrors(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		post := f.newPost(direct, "")
		post.File = &channel.File{Name: "not really.png", MediaType: "image/png", Path: filepath.Join(f.TempDir(), "file"), Size: 4}
		must(f, os.WriteFile(post.File.Path, []byte("text"), 0o600))
		must(f, f.send(f.newPost(channel.Address{Chat: "1002"}, "to get a token")))

		f.respondWith("/images", http.StatusBadGateway, "Bad Gateway")
		_ = channeltest.WantRefusal(f, f.send(post), channel.Unavailable)
		f.override = nil
		f.fake.ExpireTokens()
		must(f, f.send(post))
		if bubbles := f.fake.Bubbles(user); len(bubbles) != 1 || bubbles[0].File.Name != post.File.Name || string(bubbles[0].File.Data) != "text" {
			f.Errorf("the chat shows %s", bubbles)
		}
	})
}

func TestDownloadErrors(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox := f.listen()
		post := f.fake.Post(channeltest.Post{User: user, File: channeltest.Picture})
		attachment := inbox.NextMessage().Attachments[0]
		f.fake.ExpireTokens()
		var data bytes.Buffer
		if _, err := f.bot.Fetch(f.Context(), attachment, &data); err != nil || !bytes.Equal(data.Bytes(), channeltest.Picture.Data) {
			f.Errorf("got %q, %v", data.Bytes(), err)
		}

		f.fake.Recall(post.ID)
		for ref, want := range map[string]string{attachment.Ref: "234003", "file/../key": "names no file", "file/om_1/a?b": "names no file", "": "names no file"} {
			if _, err := f.bot.Fetch(f.Context(), channel.Attachment{Ref: ref}, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
				f.Errorf("%q gave %v", ref, err)
			}
		}
	})
}

func TestProbe(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		if confirmed, err := f.bot.Probe(f.Context()); err != nil || !strings.HasSuffix(confirmed, `"Errand"`) {
			f.Errorf("got %q, %v", confirmed, err)
		}
		if _, err := newChannel(fakeURL, "wrong", f.client).Probe(f.Context()); err == nil || !strings.Contains(err.Error(), "check app_id and app_secret") {
			f.Errorf("got %v", err)
		}
	})
}

func TestSettings(t *testing.T) {
	t.Parallel()
	for settings, want := range map[feishu.Settings]string{
		{AppID: feishutest.AppID, URL: feishu.Defaults().URL}:         "",
		{AppID: feishutest.AppID, URL: "https://open.larksuite.com/"}: "",
		{AppID: "Errand", URL: "wss://open.feishu.cn"}:                "app_id url ",
	} {
		faults := ""
		settings.Check(func(key, _ string) { faults += key + " " })
		if faults != want {
			t.Errorf("%+v has faults in %q, want %q", settings, faults, want)
		}
	}
}
