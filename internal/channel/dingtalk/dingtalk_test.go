package dingtalk_test

import (
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/dingtalk"
	"errand/internal/channel/dingtalk/dingtalktest"
	"errand/internal/config"
	"errand/internal/test/testkit/memnet"
)

const user, fakeURL = "1001", "http://dingtalk.test"

func newBot(url, secret string, client *http.Client) *dingtalk.Channel {
	return dingtalk.New(dingtalk.Settings{ClientID: dingtalktest.ClientID, ClientSecret: config.Secret(secret), URL: url}, client, slog.New(slog.DiscardHandler))
}

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, channeltest.Subject{
		NewPlatform: func() channeltest.Platform { return dingtalktest.New() },
		NewChannel:  func(url, secret string, client *http.Client) channel.Channel { return newBot(url, secret, client) },
		Secret:      dingtalktest.ClientSecret,
		WrongSecret: "dingtalk-revoked-5Gm1Py0Ue2Ka7Wf4",
		Names:       true, Voice: true,
	})
}

type fixture struct {
	*testing.T
	*dingtalktest.Server
	client *http.Client
	bot    *dingtalk.Channel
	inbox  *channeltest.Listener
}

func runConnected(t *testing.T, test func(fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := fixture{T: t, Server: dingtalktest.New()}
		f.client = memnet.Serve(t, f.Server)
		f.bot = newBot(fakeURL, dingtalktest.ClientSecret, f.client)
		f.inbox = channeltest.Listen(t, f.bot)
		f.inbox.WaitConnected()
		test(f)
	})
}

func (f fixture) greet(sender string) channel.Address {
	f.Say(sender, "hello")
	return f.inbox.NextMessage().ReplyTo
}

func (f fixture) send(to channel.Address, text string) error {
	_, err := f.bot.Send(f.Context(), channel.Post{To: to, Content: channel.Content{Markdown: text}})
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantTexts(t testing.TB, server *dingtalktest.Server, chat string, want ...string) {
	t.Helper()
	bubbles := server.Bubbles(chat)
	if !slices.EqualFunc(bubbles, want, func(b channeltest.Bubble, text string) bool { return b.Text == text && !b.Open }) {
		t.Errorf("the chat shows %s, want %q", bubbles, want)
	}
}

func TestPushesAreAcknowledgedOnceStored(t *testing.T) {
	runConnected(t, func(f fixture) {
		f.inbox.Failing.Store(true)
		f.Ping()
		f.Inject("not JSON")
		f.Say(user, "hello")
		synctest.Wait()
		if n := f.Unacknowledged(); n != 1 {
			f.Errorf("%d pushes are unacknowledged, want only the message", n)
		}
		f.inbox.Failing.Store(false)
		f.inbox.NextMessage()
		synctest.Wait()
		if n := f.Unacknowledged(); n != 0 {
			f.Errorf("%d pushes are unacknowledged", n)
		}
	})
}

func TestRenewalLeavesNoWait(t *testing.T) {
	runConnected(t, func(f fixture) {
		time.Sleep(time.Minute)
		f.Renew()
		synctest.Wait()
		f.greet(user)
		time.Sleep(time.Minute)
	})
}

func TestContent(t *testing.T) {
	runConnected(t, func(f fixture) {
		forwarded := &channel.Forward{}
		for fields, want := range map[string]channel.Message{
			`"msgtype":"audio","content":{"downloadCode":"c"}`:                         {Attachments: []channel.Attachment{{Ref: "c", Voice: true}}},
			`"msgtype":"file","content":"{\"downloadCode\":\"c\",\"fileName\":\"a\"}"`: {Attachments: []channel.Attachment{{Ref: "c", Name: "a"}}},
			`"msgtype":"actionCard","content":{"title":"Pay","text":"/new"}`:           {Text: "Pay\n/new", Forwarded: forwarded},
			`"msgtype":"interactiveCard","content":{"biz_custom_action_url":"u"}`:      {Text: "u", Forwarded: forwarded},
			`"msgtype":"chatRecord","content":{}`:                                      {Unsupported: "chatRecord", Forwarded: forwarded},
			`"msgtype":"text","text":{"content":" why?","repliedMsg":{"msgType":"richText","senderNick":"李雷",` +
				`"content":{"richText":[{"text":"see"},{"downloadCode":"c"}]}}}`: {Text: "why?", Quote: "see", QuoteAuthor: "李雷", Attachments: []channel.Attachment{{Ref: "c"}}},
		} {
			f.Inject(`{"msgId":"m","senderStaffId":"u","conversationType":"1",` + fields + `}`)
			got := f.inbox.NextMessage()
			if want.ID, want.Sender, want.ReplyTo = "m", "u", got.ReplyTo; !reflect.DeepEqual(got, want) {
				f.Errorf("%s gave %+v", fields, got)
			}
		}
	})
}

func TestTypedAddressesAndExpiredTokens(t *testing.T) {
	runConnected(t, func(f fixture) {
		must(f, f.send(channel.Address{Chat: f.Group()}, "one\ntwo"))
		f.ExpireTokens()
		must(f, f.send(channel.Address{Chat: f.Group()}, "three"))
		wantTexts(f, f.Server, f.Group(), "one\ntwo", "three")
		_ = channeltest.WantRefusal(f, f.send(channel.Address{Chat: "cidney"}, "hello"), channel.Rejected)
	})
}

func TestRepliesOutlastTheQuota(t *testing.T) {
	runConnected(t, func(f fixture) {
		f.SpendQuota(true)
		to := f.greet(user)
		_, err := f.bot.Stream(f.Context(), channel.Frame{Post: channel.Post{To: to, Content: channel.Content{Markdown: "Working"}}})
		_ = channeltest.WantRefusal(f, err, channel.ReplyGone)
		must(f, f.send(to, "still here"))
		time.Sleep(2 * time.Hour)
		if err := channeltest.WantRefusal(f, f.send(to, "late"), channel.Unavailable); !strings.Contains(err.Error(), "this month's API calls") {
			f.Errorf("got %v", err)
		}
		wantTexts(f, f.Server, user, "still here")
	})
}

func TestOutsiderGetsOnlyReplies(t *testing.T) {
	runConnected(t, func(f fixture) {
		const outsider = "$:LWCP_v1:$abc"
		to := f.greet(outsider)
		must(f, f.send(to, "welcome"))
		wantTexts(f, f.Server, outsider, "welcome")
		to.Reply = strings.Replace(to.Reply, "dingtalk.test", "other.test", 1)
		_ = channeltest.WantRefusal(f, f.send(to, "elsewhere"), channel.Rejected)
	})
}

func TestProbeDoesNotConnect(t *testing.T) {
	runConnected(t, func(f fixture) {
		_, err := newBot(fakeURL, dingtalktest.ClientSecret, f.client).Probe(f.Context())
		must(f, err)
		f.greet(user)
		if _, err := newBot(fakeURL, "wrong", f.client).Probe(f.Context()); err == nil || !strings.Contains(err.Error(), "check client_id") {
			f.Errorf("got %v", err)
		}
	})
}

func TestSplitting(t *testing.T) {
	runConnected(t, func(f fixture) {
		to, limits := f.greet(user), f.bot.Limits()
		channeltest.CheckSplitting(f.T, limits, func(content channel.Content) (string, int) {
			_, err := f.bot.Send(f.Context(), channel.Post{To: to, Content: content})
			must(f, err)
			bubbles := f.Bubbles(user)
			text := bubbles[len(bubbles)-1].Text
			return text, len(text)
		})
	})
}
