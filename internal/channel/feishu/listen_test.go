package feishu_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu/feishutest"
)

func TestAcknowledgesOnlyWhatIsStored(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox := f.listen()
		f.fake.Say(user, strings.Repeat("长 fragments ", 5000))
		if m := inbox.NextMessage(); m.Text != strings.TrimSpace(strings.Repeat("长 fragments ", 5000)) {
			f.Fatalf("got %d bytes", len(m.Text))
		}
		f.wantUnacknowledged(0)

		inbox.Failing.Store(true)
		lost := f.fake.Say(user, "never stored by this process")
		inbox.NextFailedBatch()
		f.wantUnacknowledged(1)
		f.newBot()
		if m := inbox.Restart(f.bot, func() {}).NextMessage(); m.ID != lost.ID {
			f.Fatalf("got %+v", m)
		}
		f.wantUnacknowledged(0)
	})
}

func TestFakeCanRedeliverOnConnect(t *testing.T) {
	run(t, feishutest.Options{RetryOnConnect: true}, func(f *fixture) {
		post, began := f.fake.Say(user, "while down"), time.Now()
		if m := f.listen().NextMessage(); m.ID != post.ID || time.Since(began) > 0 {
			f.Fatalf("got %+v after %s", m, time.Since(began))
		}
	})
}

func TestSlowQuoteLookupDoesNotMissAckDeadline(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		f.override = func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, "/messages/") {
				<-r.Context().Done()
				panic(http.ErrAbortHandler) // Otherwise the bot might still read a late response.
			}
			return false
		}
		inbox := f.listen()
		for i := range 10 {
			f.fake.Post(channeltest.Post{User: user, Text: strconv.Itoa(i), Quote: strings.Repeat("unreachable", i%2)})
			time.Sleep(700 * time.Millisecond)
		}
		for i := range 10 {
			if m := inbox.NextMessage(); m.Text != strconv.Itoa(i) || m.Quote != "" {
				f.Fatalf("message %d is %+v", i, m)
			}
		}
		f.wantUnacknowledged(0)
	})
}

func TestRepliesToTheBot(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox, group := f.listen(), channel.Address{Chat: f.fake.Group()}
		must(f, f.send(f.newPost(group, "rich <text>")))
		frame := &channel.Frame{Post: f.newPost(group, "")}
		must(f, f.stream(frame, "a draft", false))
		frame.Buttons = []channel.Button{{Label: "Allow", Value: "/allow 1"}}
		must(f, f.stream(frame, "a **<card>**", true))

		for _, bubble := range f.fake.Bubbles(group.Chat) {
			f.fake.PostReply(channeltest.Post{User: user, Chat: group.Chat, Text: "why?", Ambient: true}, bubble.ID)
			if m := inbox.NextMessage(); m.Ambient || m.Quote != bubble.Text || m.ReplyTo.Thread != "" {
				f.Errorf("a reply to %s came as %+v", bubble, m)
			}
		}
	})
}

func TestRepliesToPeople(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox, group := f.listen(), f.fake.Group()
		first := f.fake.Post(channeltest.Post{User: "1002", Chat: group, Text: "it broke", File: channeltest.Picture, Ambient: true})
		picture := inbox.NextMessage().Attachments[0]

		f.fake.PostReply(channeltest.Post{User: user, Chat: group, Text: "again?", Ambient: true}, first.ID)
		if m := inbox.NextMessage(); !m.Ambient {
			f.Errorf("got %+v", m)
		}
		f.fake.Post(channeltest.Post{User: user, Chat: group, Thread: first.ID, Text: "what is this?"})
		if m := inbox.NextMessage(); m.Quote != "it broke" || len(m.Attachments) != 1 || m.Attachments[0] != picture || m.ReplyTo.Thread != first.ID {
			f.Errorf("got %+v", m)
		}
		f.fake.Post(channeltest.Post{User: user, Chat: group, Thread: "om_began_with_a_mention", Text: "and then?"})
		if m := inbox.NextMessage(); m.Quote != "" {
			f.Errorf("got %+v", m)
		}
	})
}

func TestClickKeepsItsChatAndThread(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox, group := f.listen(), f.fake.Group()
		f.fake.Post(channeltest.Post{User: user, Chat: group, Thread: "om_topic", Text: "go on"})
		for _, to := range []channel.Address{inbox.NextMessage().ReplyTo, direct, {Chat: group}} {
			post := f.newPost(to, "May I?")
			post.Buttons = []channel.Button{{Label: "Allow", Value: "/allow 1"}}
			must(f, f.send(post))
			bubbles := f.fake.Bubbles(to.Chat)
			asked := bubbles[len(bubbles)-1]
			f.fake.Click(user, to.Chat, asked, "Allow")
			want := channel.Address{Chat: to.Chat, Thread: to.Thread, Group: to.Chat == group, Reply: asked.ID}
			if m := inbox.NextMessage(); m.ReplyTo != want || m.Text != "/allow 1" {
				f.Errorf("got %+v, want it from %+v", m, want)
			}
		}
	})
}

func TestIrrelevantAndMalformedFramesAreSkipped(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox := f.listen()
		f.fake.Inject([]byte("\xff\xff"))
		for _, payload := range []string{"{", `{"header":{"event_type":"im.message.message_read_v1"}}`, `{"header":{"event_type":"im.message.receive_v1"},"event":7}`} {
			f.fake.Publish(payload)
		}
		f.fake.Say(feishutest.BotID, "its own")
		if post, m := f.fake.Say(user, "hello"), inbox.NextMessage(); m.ID != post.ID {
			f.Fatalf("got %+v", m)
		}
		f.wantUnacknowledged(0)
		if inbox.Unseen() > 0 {
			f.Fatal("the connection did not last")
		}

		f.fake.Inject(make([]byte, 4<<20+1))
		if err := inbox.WaitDisconnect(); !strings.Contains(err.Error(), "too big") {
			f.Errorf("got %v", err)
		}
	})
}

func TestDialErrorHidesTicket(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		for url, want := range map[string]string{
			"ws://feishu.test/ws/v2?ticket=hush":  "514",
			"ws://feishu.test/hang?ticket=hush":   "deadline",
			"ftp://feishu.test/ws/v2?ticket=hush": "no secure address",
			"ws://feishu.test/%zz?ticket=hush":    "no secure address",
		} {
			f.respondWith("/endpoint", http.StatusOK, `{"code":0,"data":{"URL":"`+url+`"}}`)
			endpoint := f.override
			f.override = func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/hang" {
					<-r.Context().Done()
				}
				return endpoint(w, r)
			}
			if err := f.bot.Listen(f.Context(), channeltest.Listen(f, newChannel(fakeURL, "wrong", f.client))).Error(); !strings.Contains(err, want) || strings.Contains(err, "hush") {
				f.Errorf("%s gave %s", url, err)
			}
			synctest.Wait()
		}
	})
}

func TestMergedForward(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox := f.listen()
		command := channeltest.Post{User: "1002", Text: "/schedule every 2h"}
		id := f.fake.MergeForward(user, command)
		if m := inbox.NextMessage(); m.Text != command.Text || m.Forwarded == nil || m.Forwarded.Author != "1002" || m.Unsupported != "" {
			f.Errorf("got %+v", m)
		}

		f.fake.PostReply(channeltest.Post{User: user, Text: "why?"}, id)
		if m := inbox.NextMessage(); m.Text != "why?" || m.Forwarded != nil || m.Quote != "1002: /schedule every 2h" {
			f.Errorf("a reply to it came as %+v", m)
		}

		f.fake.MergeForward(user, command, channeltest.Post{User: "1003", File: channeltest.Picture})
		if m := inbox.NextMessage(); m.Text != "1002: /schedule every 2h\n\n1003: [image]" || m.Forwarded == nil || len(m.Attachments) > 0 {
			f.Errorf("two authors came as %+v", m)
		}

		f.respondWith("", http.StatusBadRequest, `{"code":99991672,"msg":"Access denied."}`)
		f.fake.MergeForward(user, command)
		if m := inbox.NextMessage(); m.Text != "" || m.Unsupported != "merge_forward" {
			f.Errorf("an unreadable one came as %+v", m)
		}
	})
}
