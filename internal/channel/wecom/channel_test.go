package wecom_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/config"
	"errand/internal/test/testkit/memnet"
)

const user = "1001"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBot(t testing.TB, server http.Handler, secret config.Secret, log io.Writer) *wecom.Channel {
	settings := wecom.Settings{BotID: wecomtest.BotID, Secret: secret, URL: "ws://wecom.test"}
	return wecom.New(settings, memnet.Serve(t, server), slog.New(slog.NewTextHandler(log, nil))).(*wecom.Channel)
}

type fixture struct {
	*wecomtest.Server
	t     *testing.T
	bot   *wecom.Channel
	inbox *channeltest.Listener
	log   *strings.Builder
	to    channel.Address
}

// runConnected runs test on a fake clock, with a bot that has received one message.
func runConnected(t *testing.T, options wecomtest.Options, test func(*testing.T, fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := fixture{Server: wecomtest.New(options), t: t, log: new(strings.Builder)}
		f.bot = newBot(t, f.Server, wecomtest.Secret, f.log)
		f.inbox = channeltest.Listen(t, f.bot)
		f.inbox.WaitConnected()
		f.Say(user, "hello")
		f.to = f.inbox.NextMessage().ReplyTo
		test(t, f)
	})
}

func (f fixture) stream(text string, done bool) error {
	_, err := f.bot.Stream(f.t.Context(), newFrame(f.to, "key", text, done))
	return err
}

func (f fixture) wantBubble(text string, open bool) {
	f.t.Helper()
	if b := f.Bubbles(user); len(b) != 1 || b[0].Text != text || b[0].Open != open {
		f.t.Fatalf("the chat shows %s, want %q with open=%t", b, text, open)
	}
}

func TestLateReceiptIsNotMatchedToNextRequest(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.Intercept(func(call channeltest.Call) channeltest.Fault {
			if call.Open {
				return channeltest.Fault{Delay: 15 * time.Second}
			}
			return channeltest.Refuse(channel.BubbleGone, 0)
		})
		channeltest.WantUnknown(t, f.stream("draft", false))
		_ = channeltest.WantRefusal(t, f.stream("final", true), channel.BubbleGone)
		if f.inbox.Unseen() > 0 {
			t.Error("a late receipt cost the connection")
		}
	})
}

func TestLostReceiptNeedsANewConnection(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
		channeltest.WantUnknown(t, f.stream("draft", false))
		_ = channeltest.WantRefusal(t, f.stream("final", true), channel.Unavailable)
		f.wantBubble("draft", true)
		f.inbox.WaitConnected()
		must(t, f.stream("final", true))
		f.wantBubble("final", false)
	})
}

func TestReceiptsArriveWhileInboxFails(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.inbox.Failing.Store(true)
		for range 3 {
			f.Say(user, "waiting")
		}
		must(t, f.stream("answer", true))
		f.inbox.NextFailedBatch()
		if batch := f.inbox.NextFailedBatch(); len(batch) != 3 {
			t.Errorf("what had gathered came as a batch of %d", len(batch))
		}
	})
}

func TestStoppingStoresQueuedMessages(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.inbox.Failing.Store(true)
		f.Say(user, "last")
		synctest.Wait()
		f.inbox.Failing.Store(false)
		f.inbox.Stop()
		if m := f.inbox.NextMessage(); m.Text != "last" {
			t.Errorf("got %+v", m)
		}
	})
}

func TestStoppingReportsWhatCannotBeStored(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.inbox.Failing.Store(true)
		f.Say(user, "last")
		f.inbox.NextFailedBatch()
		f.inbox.Stop()
		if log := f.log.String(); !strings.Contains(log, "level=ERROR") || !strings.Contains(log, "messages=1") {
			t.Errorf("log:\n%s", log)
		}
	})
}

func TestFullQueueClosesTheConnectionAndKeepsAll(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		const fill, room = 64, 64 << 10
		f.inbox = f.inbox.Restart(f.bot, func() { f.bot.SetQueueBytes(room) })
		f.inbox.WaitConnected()
		f.inbox.Failing.Store(true)
		for range fill {
			f.Say(user, strings.Repeat("x", room/fill))
		}
		for range 2 {
			if err := f.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "wait to be stored") {
				t.Fatalf("Listen ended with %v", err)
			}
		}
		f.inbox.Failing.Store(false)
		for range fill {
			f.inbox.NextMessage()
		}
		f.inbox.WaitConnected()
	})
}

func TestMalformedFramesAreSkipped(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		bad := []string{"{", "{}", `{"cmd":"aibot_msg_callback"}`, `{"cmd":"aibot_msg_callback","body":{"msgid":7}}`, strings.Repeat(" ", 2<<20)}
		for _, frame := range bad {
			f.Inject(frame)
			f.Inject(`{"cmd":"aibot_event_callback","body":{"msgtype":"event","event":{"eventtype":"enter_chat"}}}`)
			if post, m := f.Say(user, "next"), f.inbox.NextMessage(); m.ID != post.ID {
				t.Fatalf("got %+v", m)
			}
		}
		if log := f.log.String(); strings.Count(log, "malformed") != len(bad) || !strings.Contains(log, "larger than") {
			t.Errorf("log:\n%s", log)
		}
	})
}

func TestEvictionIsFatalAfterQueueIsStored(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.inbox.Failing.Store(true)
		f.Say(user, "last")
		channeltest.Listen(t, newBot(t, f.Server, wecomtest.Secret, io.Discard)).WaitConnected()
		time.Sleep(time.Minute)
		f.inbox.Failing.Store(false)
		f.inbox.NextMessage()
		if err, halt := f.inbox.WaitDisconnect(), new(*channel.FatalError); !errors.As(err, halt) {
			t.Errorf("Listen ended with %v", err)
		}
	})
}

func TestWrongSecretNamesTheKeys(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		if err := channeltest.Listen(t, newBot(t, f.Server, "wrong", io.Discard)).WaitDisconnect(); !strings.Contains(err.Error(), "check bot_id and secret") {
			t.Errorf("Listen ended with %v", err)
		}
	})
}

func TestLostSubscriptionEndsListen(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		// The refusal of one request must not be reported for another request, whose message was shown.
		f.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
		shown := make(chan error)
		go func() {
			_, err := f.bot.Send(t.Context(), channel.Post{To: f.to, Content: channel.Content{Markdown: "shown"}})
			shown <- err
		}()
		synctest.Wait()
		f.Unsubscribe()
		_ = channeltest.WantRefusal(t, f.stream("text", true), channel.Unavailable)
		channeltest.WantUnknown(t, <-shown)
		if err := f.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "846609") {
			t.Errorf("Listen ended with %v", err)
		}
	})
}

func TestSendWorksWhenReconnectInvalidatesReply(t *testing.T) {
	runConnected(t, wecomtest.Options{RejectOldRequests: true}, func(t *testing.T, f fixture) {
		f.Drop()
		f.inbox.WaitConnected()
		_ = channeltest.WantRefusal(t, f.stream("text", true), channel.ReplyGone)
		_, err := f.bot.Send(t.Context(), channel.Post{To: f.to, Content: channel.Content{Markdown: "pushed"}})
		must(t, err)
		f.wantBubble("pushed", false)
	})
}

func TestStreamExpiry(t *testing.T) {
	t.Parallel()
	for name, silent := range map[string]bool{"with a code": false, "silently": true} {
		t.Run(name, func(t *testing.T) {
			runConnected(t, wecomtest.Options{SilentExpiry: silent}, func(t *testing.T, f fixture) {
				must(t, f.stream("first", false))
				time.Sleep(f.bot.Limits().StreamTTL)
				must(t, f.stream("in time", false))
				time.Sleep(time.Minute)
				err := f.stream("too late", true)
				if silent {
					must(t, err)
				} else {
					_ = channeltest.WantRefusal(t, err, channel.BubbleGone)
				}
				f.wantBubble("in time", true)
			})
		})
	}
}
