package wecom_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/test/testkit/memnet"
	"errand/internal/test/testkit/proxy"
)

const (
	fakeOrigin = "http://wecom.test"
	botURL     = "http://bot.test/channels/work"
)

func callbackSettings(url string) wecom.Settings {
	return wecom.Settings{BotID: wecomtest.BotID, Mode: wecom.ModeCallback, Token: wecomtest.Token, AESKey: wecomtest.AESKey, URL: url}
}

func newEndpoint(settings wecom.Settings, client *http.Client) *wecom.Endpoint {
	return wecom.New(settings, client, slog.New(slog.DiscardHandler)).(*wecom.Endpoint)
}

type callbackFixture struct {
	*wecomtest.CallbackServer
	t      *testing.T
	client *http.Client
	bot    *wecom.Endpoint
	inbox  *channeltest.Listener
}

// runCallbackMode runs test on a fake clock, with a bot in callback mode.
func runCallbackMode(t *testing.T, test func(*testing.T, *callbackFixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &callbackFixture{CallbackServer: wecomtest.NewCallbackServer(fakeOrigin), t: t}
		defer f.Close()
		f.client = memnet.Serve(t, f.CallbackServer)
		f.bot = newEndpoint(callbackSettings(fakeOrigin), f.client)
		f.inbox = channeltest.Listen(t, f.bot)
		f.connect()
		test(t, f)
	})
}

func (f *callbackFixture) connect() {
	f.inbox.WaitConnected()
	f.CallBack(botURL, memnet.Serve(f.t, f.bot))
}

// restart disconnects the bot, and starts a new one a moment later.
func (f *callbackFixture) restart() {
	f.Mute(true)
	f.Drop()
	f.bot = newEndpoint(callbackSettings(fakeOrigin), f.client)
	f.inbox = f.inbox.Restart(f.bot, func() { time.Sleep(2 * time.Second) })
	f.connect()
	f.Mute(false)
}

func (f *callbackFixture) receive(text string) channel.Address {
	f.Say(user, text)
	return f.inbox.NextMessage().ReplyTo
}

func newFrame(to channel.Address, key, text string, done bool) channel.Frame {
	return channel.Frame{Post: channel.Post{To: to, Key: key, Content: channel.Content{Markdown: text}}, Done: done}
}

func (f *callbackFixture) stream(to channel.Address, text string, done bool) error {
	_, err := f.bot.Stream(f.t.Context(), newFrame(to, "key", text, done))
	return err
}

func (f *callbackFixture) send(to channel.Address, text string) error {
	_, err := f.bot.Send(f.t.Context(), channel.Post{To: to, Content: channel.Content{Markdown: text}})
	return err
}

// wantChat lets WeCom poll, and then checks the chat. The text of an open stream ends in "_".
func (f *callbackFixture) wantChat(texts ...string) {
	f.t.Helper()
	time.Sleep(2*wecomtest.PollInterval + time.Millisecond) // This ends between two polls.
	var got []string
	for _, b := range f.Bubbles(user) {
		if b.Open {
			b.Text += "_"
		}
		got = append(got, b.Text)
	}
	if !slices.Equal(got, texts) {
		f.t.Fatalf("the chat shows %q, want %q", got, texts)
	}
}

func TestUnansweredMessageOpensNoStream(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("from a stranger")
		time.Sleep(time.Minute)
		f.wantChat()
		if f.inbox.Unseen() > 0 {
			t.Error("the callback was not acknowledged in time, and came again")
		}
		_ = channeltest.WantRefusal(t, f.stream(to, "late", false), channel.ReplyGone)
		must(t, f.send(to, "late"))
		f.wantChat("late")
	})
}

func TestRedeliveryOpensNoSecondStream(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		post := f.Say(user, "hello")
		must(t, f.stream(f.inbox.NextMessage().ReplyTo, "answer", true))
		for _, between := range []func(){func() {}, f.restart} {
			time.Sleep(time.Second)
			between()
			f.Repeat(post)
			f.inbox.NextMessage()
			time.Sleep(time.Minute)
			f.wantChat("answer")
		}
	})
}

func TestFinalFrameWaitsForPoll(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		must(t, f.stream(to, "draft", false))
		f.wantChat("draft_")
		f.Mute(true)
		time.AfterFunc(5*time.Second, func() { f.Mute(false) })
		began := time.Now()
		must(t, f.stream(to, "final", true))
		if time.Since(began) < 5*time.Second {
			t.Error("it was confirmed before any poll")
		}
		_ = channeltest.WantRefusal(t, f.stream(to, "other words", true), channel.BubbleGone)
		_, err := f.bot.Stream(t.Context(), newFrame(to, "second", "more", true))
		_ = channeltest.WantRefusal(t, err, channel.ReplyGone)
		f.wantChat("final")
	})
}

func TestRefusedClosingFrameIsNeverShown(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		must(t, f.stream(to, "draft", false))
		f.wantChat("draft_")
		_ = channeltest.WantRefusal(t, f.stream(to, strings.Repeat("x", 20481), true), channel.Rejected)

		f.Mute(true)
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := f.bot.Stream(brief, newFrame(to, "key", "cancelled", true))
		_ = channeltest.WantRefusal(t, err, channel.Unavailable)
		f.Mute(false)
		f.wantChat("draft_")

		f.Mute(true)
		_ = channeltest.WantRefusal(t, f.stream(to, "never pulled", true), channel.ReplyGone)
		f.Mute(false)
		f.wantChat("…")
	})
}

type brokenWriter struct{ http.ResponseWriter }

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestInterruptedPollHasUnknownOutcome(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		must(t, f.stream(to, "draft", false))
		f.wantChat("draft_")
		f.CallBack(botURL, memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w = brokenWriter{w}
			}
			f.bot.ServeHTTP(w, r)
		})))
		channeltest.WantUnknown(t, f.stream(to, "final", true))
		f.CallBack(botURL, memnet.Serve(t, f.bot))
		must(t, f.stream(to, "final", true))
		f.wantChat("final")
	})
}

func TestLostResponseIsSentAgain(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		f.Intercept(channeltest.Once(channeltest.Refuse(channel.Unavailable, 0), nil))
		must(t, f.stream(f.receive("hello"), "final", true))
		f.wantChat()
		time.Sleep(time.Second)
		f.wantChat("final")
	})
}

func TestNextProcessKeepsAStreamOpen(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		must(t, f.stream(to, "draft", false))
		f.wantChat("draft_")
		f.restart()
		time.Sleep(30 * time.Second)
		f.wantChat("draft_")
		must(t, f.stream(to, "final", true))
		f.wantChat("final")

		// WeCom does not poll for a stream that was closed before the restart.
		f.restart()
		_ = channeltest.WantRefusal(t, f.stream(to, "final", true), channel.ReplyGone)
	})
}

func TestRestartBeforeTheFirstResponse(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		f.restart()
		must(t, f.stream(to, "final", true))
		f.wantChat("final")
	})
}

func TestPollsEndAfterSixMinutes(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		must(t, f.stream(to, "draft", false))
		f.wantChat("draft_")
		f.Mute(true)
		time.Sleep(6 * time.Minute)
		_ = channeltest.WantRefusal(t, f.stream(to, "too late", false), channel.ReplyGone)
	})
}

func TestAnswerAfterAnApproval(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		asked := f.receive("deploy")
		must(t, f.stream(asked, "Checking.", true))
		f.wantChat("Checking.")
		must(t, f.send(asked, "May I?"))
		if refusal := channeltest.WantRefusal(t, f.send(asked, "one too many"), channel.Rejected); !strings.Contains(refusal.Error(), "write to the bot again") {
			t.Errorf("the reason is %q", refusal)
		}
		must(t, f.stream(f.receive("/allow"), "Allowed.", true))
		f.wantChat("Checking.", "May I?", "Allowed.")

		f.restart()
		_ = channeltest.WantRefusal(t, f.send(channel.Address{Chat: "1002"}, "to another chat"), channel.Rejected)
		must(t, f.send(asked, "Deployed."))
		f.wantChat("Checking.", "May I?", "Allowed.", "Deployed.")
	})
}

func TestResponseURLs(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		stored, _ := f.inbox.State().Durable.Get(t.Context(), wecom.URLsKey(to.Chat))
		if strings.Contains(to.Reply+stored, "response_code") || stored == "" {
			t.Errorf("stored %q and %q", to.Reply, stored)
		}
		for _, post := range []channel.Post{{File: &channel.File{}}, {Content: channel.Content{Markdown: "May I?", Buttons: choices}}} {
			post.To = to
			_, err := f.bot.Send(t.Context(), post)
			_ = channeltest.WantRefusal(t, err, channel.Rejected)
		}
		elsewhere := newEndpoint(callbackSettings("http://elsewhere.test"), f.client)
		channeltest.Listen(t, elsewhere).WaitConnected()
		_, err := elsewhere.Send(t.Context(), newFrame(to, "key", "astray", true).Post)
		if refusal := channeltest.WantRefusal(t, err, channel.Rejected); !strings.Contains(refusal.Error(), fakeOrigin+";") {
			t.Errorf("the reason is %q", refusal)
		}
		time.Sleep(time.Hour)
		_ = channeltest.WantRefusal(t, f.send(to, "too late"), channel.Unavailable) // It waits for the next message.
		f.wantChat()

		// The chat may still have a card from a time when the bot used the long connection.
		f.Click(user, user, channeltest.Bubble{ID: "card", Buttons: choices}, "Allow")
		m := f.inbox.NextMessage()
		_ = channeltest.WantRefusal(t, f.stream(m.ReplyTo, m.Text, true), channel.ReplyGone)
		must(t, f.send(m.ReplyTo, m.Text))
		f.wantChat("/allow 1")
	})
}

func TestURLsInTheBookmarkOfAnEarlierRelease(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		to := f.receive("hello")
		time.Sleep(time.Minute)
		f.inbox.Stop()
		f.inbox = channeltest.Listen(t, f.bot) // It has no values.
		f.inbox.WaitConnected()
		must(t, f.inbox.SetBookmark(f.bot.ReleasedBookmark(to)))
		f.restart()
		f.restart()
		must(t, f.send(channel.Address{Chat: to.Chat}, "a report"))
		f.wantChat("a report")
		if bookmark, _ := f.inbox.Bookmark(); bookmark != "" {
			t.Errorf("the bookmark is still %q", bookmark)
		}
	})
}

// addNode makes a second bot, which shares the state, answer all of WeCom's requests.
func (f *callbackFixture) addNode() (*wecom.Endpoint, *channeltest.Listener) {
	bot := newEndpoint(callbackSettings(fakeOrigin), f.client)
	inbox := f.inbox.AddNode(bot)
	inbox.WaitConnected()
	f.CallBack(botURL, memnet.Serve(f.t, bot))
	return bot, inbox
}

func TestAnotherNodeAnswersTheRequests(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		other, inbox := f.addNode()
		post := f.Say(user, "hello")
		to := inbox.NextMessage().ReplyTo
		must(t, f.stream(to, "draft", false))
		f.wantChat("draft_")
		must(t, f.stream(to, "final \xff", true))
		f.Click(user, user, channeltest.Bubble{ID: "card", Buttons: choices}, "Allow")
		inbox.NextMessage()
		must(t, f.send(channel.Address{Chat: user}, "to the click's URL"))
		must(t, f.send(channel.Address{Chat: user}, "to the message's URL"))

		// The next holder knows what has been delivered and used, and a redelivery does not change that.
		f.bot = other
		f.Repeat(post)
		inbox.NextMessage()
		must(t, f.stream(to, "final \xff", true))
		f.Mute(true) // A request would time out.
		_ = channeltest.WantRefusal(t, f.send(to, "one too many"), channel.Rejected)
		f.wantChat("final \uFFFD", "to the click's URL", "to the message's URL")
	})
}

func TestStreamThatAnotherNodeDidNotOpenIsRefused(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		_, inbox := f.addNode()
		f.Say(user, "hello")
		to := inbox.NextMessage().ReplyTo
		time.Sleep(5 * time.Second)
		_ = channeltest.WantRefusal(t, f.stream(to, "late", false), channel.ReplyGone)
	})
}

func TestCallbackIsNotAcknowledgedUntilStored(t *testing.T) {
	runCallbackMode(t, func(t *testing.T, f *callbackFixture) {
		f.inbox.Failing.Store(true)
		post := f.Say(user, "hello")
		time.Sleep(8 * time.Second)
		f.restart() // The restart loses the queue.
		if m := f.inbox.NextMessage(); m.ID != post.ID {
			t.Errorf("got %+v", m)
		}
	})
}

func TestInvalidKeyIsFatal(t *testing.T) {
	t.Parallel()
	settings := callbackSettings(fakeOrigin)
	settings.AESKey = "short"
	if err, halt := channeltest.Listen(t, newEndpoint(settings, &http.Client{})).WaitDisconnect(), new(*channel.FatalError); !errors.As(err, halt) {
		t.Errorf("Listen ended with %v", err)
	}
}

func TestCallbackModeThroughAProxy(t *testing.T) {
	t.Parallel()
	p, fake := proxy.Start(t), wecomtest.NewCallbackServer("https://wecom.test")
	defer fake.Close()
	p.Serve("wecom.test", fake)
	bot := newEndpoint(callbackSettings("https://wecom.test"), p.Client())
	inbox := channeltest.Listen(t, bot)
	inbox.WaitConnected()
	p.Serve("bot.test", bot)
	fake.CallBack("https://bot.test/channels/work", p.Client())

	fake.Post(channeltest.Post{User: user, File: channeltest.Picture})
	m := inbox.NextMessage()
	var picture strings.Builder
	_, err := bot.Fetch(t.Context(), m.Attachments[0], &picture)
	must(t, err)
	_, err = bot.Send(t.Context(), newFrame(m.ReplyTo, "key", "by tunnel", true).Post)
	must(t, err)
	if picture.String() != string(channeltest.Picture.Data) || fake.Bubbles(user)[0].Text != "by tunnel" {
		t.Errorf("got %q, and the chat shows %s", &picture, fake.Bubbles(user))
	}
}
