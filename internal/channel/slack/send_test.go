package slack_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack"
	"errand/internal/channel/slack/slacktest"
	"errand/internal/test/testkit/memnet"
)

func TestAgainLooksInTheThread(t *testing.T) {
	connected(t, func(w *world) {
		post := channel.Post{To: w.mention(ann, "", "go").ReplyTo, Key: "key", Content: channel.Content{Markdown: "once"}}
		for range 250 {
			w.chat(bob, post.To.Thread, "a full page and more")
		}
		first, err := w.bot.Send(w.Context(), post)
		must(w, err)
		post.Retry = true
		second, err := newBot(fakeURL, slacktest.BotToken, w.client).Send(w.Context(), post)
		must(w, err)
		if second != first || len(w.Bubbles(general)) != 1 {
			w.Errorf("the receipts are %v and %v, and the chat shows %s", first, second, w.Bubbles(general))
		}
	})
}

func TestAgainDoesNotTakeADraftForTheAnswer(t *testing.T) {
	unconnected(t, func(w *world) {
		frame := channel.Frame{Post: channel.Post{To: channel.Address{Chat: ann}, Key: "key", Content: channel.Content{Markdown: "draft"}}}
		_, err := w.bot.Stream(w.Context(), frame)
		must(w, err)
		frame.Markdown, frame.Done, frame.Retry = "answer", true, true
		for range 2 {
			_, err = w.bot.Stream(w.Context(), frame)
			must(w, err)
		}
		if bubbles := w.Bubbles(ann); len(bubbles) != 2 || bubbles[1].Text != "answer" {
			w.Errorf("the chat shows %s", bubbles)
		}
	})
}

func TestAgainSendsNothingIfItCannotTell(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(*world){
		"no scope": func(w *world) { w.Revoke("channels:history") },
		"too busy": func(w *world) {
			for range 1001 {
				w.chat(bob, "", "noise")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			unconnected(t, func(w *world) {
				obstruct(w)
				_, err := w.bot.Send(w.Context(), channel.Post{To: channel.Address{Chat: general}, Key: "key", Retry: true, Content: channel.Content{Markdown: "x"}})
				_ = channeltest.WantRefusal(w, err, channel.Unavailable)
				w.wantCount("chat.postMessage", 0)
			})
		})
	}
}

func TestTypedAddresses(t *testing.T) {
	unconnected(t, func(w *world) {
		w.send(channel.Address{Chat: general}, "to a channel")
		w.send(channel.Address{Chat: ann}, "to a person")
		for chat, reason := range map[string]string{"D" + ann: "", "#general": "not a name", "C0NOWHERE": "not a name", ann + "," + bob: "one person"} {
			_, err := w.bot.Send(w.Context(), channel.Post{To: channel.Address{Chat: chat}, Content: channel.Content{Markdown: "x"}})
			if reason == "" {
				must(w, err)
			} else if !strings.Contains(channeltest.WantRefusal(w, err, channel.Rejected).Error(), reason) {
				w.Errorf("%s: got %v", chat, err)
			}
		}
	})
}

func TestAnswers(t *testing.T) {
	const unknown = channel.Reason(-1)
	unconnected(t, func(w *world) {
		for _, test := range []struct {
			status int
			body   string
			want   channel.Reason
		}{
			{200, `{"ok": false, "error": "internal_error"}`, unknown},
			{503, `{"ok": false, "error": "overloaded"}`, unknown},
			{502, `<html>`, unknown},
			{200, `{"ok": true}`, unknown},
			{200, `[]`, unknown},
			{404, `<html>`, channel.Unavailable},
			{429, ``, channel.Unavailable},
			{200, `{"ok": false, "error": "token_revoked"}`, channel.Unavailable},
			{200, `{"ok": false, "error": "invalid_blocks"}`, channel.BadMarkup},
			{200, `{"ok": false, "error": "bad ` + slacktest.BotToken + `"}`, channel.Rejected},
		} {
			bot := newBot(fakeURL, slacktest.BotToken, memnet.Serve(w, http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
				rw.WriteHeader(test.status)
				_, _ = io.WriteString(rw, test.body)
			})))
			_, err := bot.Send(w.Context(), channel.Post{To: channel.Address{Chat: general}, Content: channel.Content{Markdown: "x"}})
			got := unknown
			if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
				got = refusal.Reason
			}
			if err == nil || got != test.want || strings.Contains(err.Error(), slacktest.BotToken) {
				w.Errorf("%d %s: got %v, for reason %d", test.status, test.body, err, got)
			}
		}
	})
}

// All hosts in this test lead to the same in-memory fake.
func TestTokenGoesOnlyToSlacksFiles(t *testing.T) {
	unconnected(t, func(w *world) {
		var fetched []string
		w.bot = newBot(fakeURL, slacktest.BotToken, memnet.Serve(w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fetched = append(fetched, r.Host+r.URL.Path)
				return
			}
			w.ServeHTTP(rw, r)
		})))
		for _, address := range []string{
			"http://other.test/files-pri/F1/a", "http://files.slack.test.other.test/files-pri/F1/a", "http://slack.test@other.test/files-pri/F1/a",
			"http://slack.test:81/files-pri/F1/a", "http://slack.test/api/auth.test", "http://slack.test/files-pri/../api/auth.test", "%",
		} {
			if _, err := w.bot.Fetch(w.Context(), channel.Attachment{Ref: w.AddRemoteFile(address)}, io.Discard); err == nil {
				w.Errorf("%s was fetched", address)
			}
		}
		_, err := w.bot.Fetch(w.Context(), channel.Attachment{Ref: w.AddRemoteFile("http://files.slack.test/files-pri/F1/a")}, io.Discard)
		must(w, err)
		if !slices.Equal(fetched, []string{"files.slack.test/files-pri/F1/a"}) {
			w.Errorf("fetched %q", fetched)
		}
	})
}

func TestProbe(t *testing.T) {
	unconnected(t, func(w *world) {
		if confirmed, err := w.bot.Probe(w.Context()); err != nil || !strings.Contains(confirmed, "Acme") {
			w.Errorf("got %q, %v", confirmed, err)
		}
		renewed := slack.New(slack.Settings{BotToken: slacktest.BotToken, AppToken: "xapp-1-A0ERRAND-2-other", URL: fakeURL}, w.client, nil)
		if _, err := renewed.Probe(w.Context()); err == nil || !strings.Contains(err.Error(), "check app_token") || renewed.Account() != w.bot.Account() {
			w.Errorf("with another app token the account is %s, and Probe says %v", renewed.Account(), err)
		}
		w.Revoke("files:read")
		if _, err := w.bot.Probe(w.Context()); err == nil || !strings.Contains(err.Error(), "lacks files:read;") {
			w.Errorf("got %v", err)
		}
	})
}

func TestCheck(t *testing.T) {
	t.Parallel()
	for want, settings := range map[string]slack.Settings{
		"":                        {BotToken: slacktest.BotToken, AppToken: slacktest.AppToken, URL: slack.Defaults().URL},
		"bot_token app_token":     {BotToken: slacktest.AppToken, AppToken: slacktest.BotToken, URL: fakeURL},
		"bot_token app_token url": {BotToken: slacktest.BotToken + "\n", AppToken: "xapp-1-A0ERRAND", URL: "slack.test"},
	} {
		var keys []string
		settings.Check(func(key, _ string) { keys = append(keys, key) })
		if got := strings.Join(keys, " "); got != want {
			t.Errorf("the faults are in %q, want %q", got, want)
		}
	}
}
