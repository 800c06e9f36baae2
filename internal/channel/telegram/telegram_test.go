package telegram_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/telegram"
	"errand/internal/channel/telegram/telegramtest"
	"errand/internal/config"
	"errand/internal/test/testkit/memnet"
)

const user = "1001"

var hello = channel.Content{Markdown: "hello"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBot(t *testing.T, server http.Handler, log io.Writer) *telegram.Channel {
	settings := telegram.Settings{Token: telegramtest.Token, URL: "http://telegram.test/"}
	return telegram.New(settings, memnet.Serve(t, server), slog.New(slog.NewTextHandler(log, nil)))
}

type fixture struct {
	*telegramtest.Server
	bot   *telegram.Channel
	inbox *channeltest.Listener
	log   *strings.Builder
}

// runConnected runs the test on a fake clock, with a bot that is listening.
func runConnected(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := fixture{Server: telegramtest.New(), log: new(strings.Builder)}
		f.bot = newBot(t, f.Server, f.log)
		began := time.Now()
		f.inbox = channeltest.Listen(t, f.bot)
		f.inbox.WaitConnected()
		if time.Since(began) > 0 {
			t.Errorf("connecting took %s", time.Since(began))
		}
		test(t, f)
	})
}

func TestUpdateIsAcknowledgedOnlyAfterStoring(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.inbox.Failing.Store(true)
		f.Say(user, "keep me")
		time.Sleep(time.Minute)
		if n := f.Unconfirmed(); n != 1 {
			t.Fatalf("%d updates are unconfirmed, want 1", n)
		}
		f.inbox.Failing.Store(false)
		f.inbox.NextMessage()
		synctest.Wait()
		if n := f.Unconfirmed(); n != 0 {
			t.Fatalf("%d updates are unconfirmed, want 0", n)
		}
	})
}

func TestClickIsAnsweredOnlyAfterStoring(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Post(channeltest.Post{User: user, Chat: f.Group(), Thread: "42", Text: "hi"})
		post := channel.Post{To: f.inbox.NextMessage().ReplyTo, Content: hello}
		post.Buttons = []channel.Button{{Label: "1", Value: "one"}, {Label: "2", Value: "two"}, {Label: "3", Value: "three"}}
		_, err := f.bot.Send(t.Context(), post)
		must(t, err)

		f.inbox.Failing.Store(true)
		f.Click(user, f.Group(), f.Bubbles(f.Group())[0], "3")
		time.Sleep(time.Minute)
		if f.Unanswered() != 1 {
			t.Error("a click was answered before it was stored")
		}
		f.inbox.Failing.Store(false)
		m := f.inbox.NextMessage()
		synctest.Wait()
		if m.Text != "three" || m.ReplyTo.Thread != "42" || f.Unanswered() > 0 {
			t.Errorf("got %+v, with %d unanswered", m, f.Unanswered())
		}
	})
}

func TestProbe(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		if confirmed, err := f.bot.Probe(t.Context()); err != nil || !strings.HasSuffix(confirmed, "@"+telegramtest.Username) {
			t.Errorf("got %q, %v", confirmed, err)
		}
		f.SetWebhook(true)
		if _, err := f.bot.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "deleteWebhook") {
			t.Errorf("a webhook gave %v", err)
		}
	})
}

func TestUpdateIDsMayRestart(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Say(user, "before")
		f.inbox.NextMessage()
		time.Sleep(time.Minute)
		f.RestartIDs()
		f.Say(user, "after")
		if m := f.inbox.NextMessage(); m.Text != "after" {
			t.Errorf("got %+v", m)
		}
	})
}

func TestMalformedUpdatesAreSkipped(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Say(user, "before")
		f.Inject(`{"message_id":"seven"}`)
		f.Inject(`{"message_id":8,"chat":{"id":-5,"type":"group"},"from":{"id":1},"new_chat_members":[]}`)
		f.Say(user, "after")
		f.Inject(`{"text":"from nowhere"}`)
		if a, b := f.inbox.NextMessage(), f.inbox.NextMessage(); a.Text != "before" || b.Text != "after" {
			t.Errorf("got %+v and %+v", a, b)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		if log := f.log.String(); strings.Count(log, "malformed") != 2 || !strings.Contains(log, "message_id") {
			t.Errorf("log:\n%s", log)
		}
		if f.Unconfirmed() > 0 || f.inbox.Unseen() > 0 {
			t.Errorf("%d unconfirmed, %d unseen", f.Unconfirmed(), f.inbox.Unseen())
		}
	})
}

func TestTopicsAndQuotes(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		for _, post := range []channeltest.Post{{User: user, Chat: "-7", Thread: "42", Text: "hi"}, {User: user, Text: "hi"}} {
			post = f.Post(post)
			_, err := f.bot.Send(t.Context(), channel.Post{To: f.inbox.NextMessage().ReplyTo, Content: hello})
			must(t, err)
			if b := f.Bubbles(post.Chat)[0]; b.Thread != post.Thread || (b.Quotes == post.ID) != (post.Chat != user) {
				t.Errorf("the answer to %+v is in thread %q and quotes %q", post, b.Thread, b.Quotes)
			}
		}
		f.Inject(`{"message_id":9,"chat":{"id":-7,"type":"supergroup"},"from":{"id":1087968824,"is_bot":true},"sender_chat":{"id":-7},"message_thread_id":3,"text":"a reply"}`)
		if m := f.inbox.NextMessage(); m.ReplyTo.Thread != "" || m.Sender != "-7" {
			t.Errorf("an anonymous reply outside any topic gave %+v", m)
		}
	})
}

func TestConflictsAreExplained(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		synctest.Wait()
		secondPoller := channeltest.Listen(t, newBot(t, f.Server, io.Discard))
		if err := f.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "another program is polling") {
			t.Errorf("a second poller gave %v", err)
		}
		secondPoller.Stop()
		f.SetWebhook(true)
		if err := f.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "deleteWebhook") {
			t.Errorf("a webhook gave %v", err)
		}
	})
}

func TestRefusalsOfAnEdit(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Say(user, "hi")
		frame := channel.Frame{Post: channel.Post{To: f.inbox.NextMessage().ReplyTo, Content: hello}, Ref: "99"}
		_, err := f.bot.Stream(t.Context(), frame)
		_ = channeltest.WantRefusal(t, err, channel.BubbleGone)
		for reason := channel.Unavailable; reason <= channel.Rejected; reason++ {
			f.Intercept(channeltest.Once(channeltest.Refuse(reason, 20*time.Second), nil))
			_, err := f.bot.Stream(t.Context(), frame)
			if wait := channeltest.WantRefusal(t, err, reason).RetryAfter; (wait == 20*time.Second) != (reason == channel.Unavailable) {
				t.Errorf("reason %d asks to wait %s", reason, wait)
			}
		}
	})
}

func TestUnexpectedResponses(t *testing.T) {
	t.Parallel()
	const unknown = channel.Reason(-1)
	for _, test := range []struct {
		status int
		body   string
		want   channel.Reason
	}{
		{502, "<html>Bad Gateway</html>", unknown},
		{500, `{"ok":false,"error_code":500,"description":"Internal Server Error"}`, unknown},
		{200, `{"ok":true,"result":`, unknown},
		{200, `{"ok":true,"result":{}}`, unknown},
		{200, `{"ok":true,"result":{"message_id":1}}` + strings.Repeat(" ", 32<<20), unknown},
		{407, "who are you?", channel.Unavailable},
		{307, "", channel.Unavailable},
		{404, `{"ok":false,"error_code":404,"description":"no /bot` + telegramtest.Token + `"}`, channel.Unavailable},
		{403, `{"ok":false,"error_code":403,"description":"Forbidden: bot was blocked by the user"}`, channel.Rejected},
		{413, `{"ok":false,"error_code":413,"description":"Request Entity Too Large"}`, channel.Rejected},
	} {
		t.Run(fmt.Sprint(test.status), func(t *testing.T) {
			var calls atomic.Int32
			bot := newBot(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls.Add(1)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(test.status)
				_, _ = io.WriteString(w, test.body)
			}), io.Discard)
			_, err := bot.Send(t.Context(), channel.Post{To: channel.Address{Chat: user}, Content: hello})
			if test.want == unknown {
				channeltest.WantUnknown(t, err)
			} else {
				_ = channeltest.WantRefusal(t, err, test.want)
			}
			if calls.Load() != 1 || strings.Contains(err.Error(), telegramtest.Token) {
				t.Errorf("after %d calls: %v", calls.Load(), err)
			}
		})
	}
}

func TestPollsObeyRetryAfterAndNeverSpin(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var polls atomic.Int32
		began := time.Now()
		inbox := channeltest.Listen(t, newBot(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/getMe") {
				_, _ = io.WriteString(w, `{"ok":true,"result":{"id":1}}`)
				return
			}
			if polls.Add(1) == 1 {
				w.WriteHeader(http.StatusTooManyRequests)
				_, _ = io.WriteString(w, `{"ok":false,"error_code":429,"parameters":{"retry_after":17}}`)
				return
			}
			_, _ = io.WriteString(w, `{"ok":true,"result":[]}`)
		}), io.Discard))
		inbox.WaitConnected()
		if time.Since(began) != 17*time.Second {
			t.Errorf("connected after %s", time.Since(began))
		}
		time.Sleep(10 * time.Second)
		if polls.Load() > 50 {
			t.Errorf("%d polls in ten seconds", polls.Load())
		}
	})
}

func TestCheck(t *testing.T) {
	t.Parallel()
	var faults []error
	var keys []string
	fault := func(key, problem string) { keys, faults = append(keys, key), append(faults, errors.New(problem)) }
	var good config.Checker = &telegram.Settings{Token: telegramtest.Token, URL: telegram.Defaults().URL}
	good.Check(fault)
	(&telegram.Settings{Token: "1:hunter2/x", URL: "ftp://telegram.test"}).Check(fault)
	if err := errors.Join(faults...); !slices.Equal(keys, []string{"token", "url"}) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("faults in %q: %v", keys, err)
	}
}

func TestGroupKeepsItsIDWhenItBecomesASupergroup(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		const user, group, supergroup = "1001", "-50", "-10050"
		f.Post(channeltest.Post{User: user, Chat: group, Text: "before"})
		before := f.inbox.NextMessage()
		f.Upgrade(group, supergroup)
		f.Post(channeltest.Post{User: user, Chat: supergroup, Text: "after"})
		if after := f.inbox.NextMessage(); after.ReplyTo.Chat != group || after.ID == before.ID {
			t.Errorf("got %+v after %+v", after, before)
		}

		bot := newBot(t, f.Server, io.Discard)
		inbox := f.inbox.Restart(bot, func() {})
		f.Post(channeltest.Post{User: user, Chat: supergroup, Text: "after a restart"})
		for m := inbox.NextMessage(); ; m = inbox.NextMessage() {
			if m.ReplyTo.Chat != group {
				t.Errorf("got %+v", m)
			}
			if m.Text == "after a restart" {
				break
			}
		}
		frame := channel.Frame{Post: channel.Post{To: channel.Address{Chat: group}, Content: channel.Content{Markdown: "A schedule's"}}}
		receipt, err := bot.Stream(t.Context(), frame)
		must(t, err)
		frame.Ref, frame.Markdown = receipt.Ref, "A schedule's result"
		_, err = newBot(t, f.Server, io.Discard).Stream(t.Context(), frame)
		must(t, err)
		if bubbles := f.Bubbles(supergroup); len(bubbles) != 1 || bubbles[0].Text != frame.Markdown {
			t.Errorf("the supergroup shows %s", bubbles)
		}
	})
}
