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

func TestRetrySearchesTheThread(t *testing.T) {
	runConnected(t, func(f *fixture) {
		post := channel.Post{To: f.mention(ann, "", "go").ReplyTo, Key: "key", Content: channel.Content{Markdown: "once"}}
		for range 250 {
			f.postAmbient(bob, post.To.Thread, "a full page and more")
		}
		first, err := f.bot.Send(f.Context(), post)
		must(f, err)
		post.Retry = true
		second, err := newBot(fakeURL, slacktest.BotToken, f.client).Send(f.Context(), post)
		must(f, err)
		if second != first || len(f.Bubbles(general)) != 1 {
			f.Errorf("the receipts are %v and %v, and the chat shows %s", first, second, f.Bubbles(general))
		}
	})
}

func TestRetryDoesNotMistakeDraftForAnswer(t *testing.T) {
	runOffline(t, func(f *fixture) {
		frame := channel.Frame{Post: channel.Post{To: channel.Address{Chat: ann}, Key: "key", Content: channel.Content{Markdown: "draft"}}}
		_, err := f.bot.Stream(f.Context(), frame)
		must(f, err)
		frame.Markdown, frame.Done, frame.Retry = "answer", true, true
		for range 2 {
			_, err = f.bot.Stream(f.Context(), frame)
			must(f, err)
		}
		if bubbles := f.Bubbles(ann); len(bubbles) != 2 || bubbles[1].Text != "answer" {
			f.Errorf("the chat shows %s", bubbles)
		}
	})
}

func TestRetrySendsNothingIfSearchFails(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*fixture){
		"no scope": func(f *fixture) { f.Revoke("channels:history") },
		"too busy": func(f *fixture) {
			for range 1001 {
				f.postAmbient(bob, "", "noise")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			runOffline(t, func(f *fixture) {
				arrange(f)
				_, err := f.bot.Send(f.Context(), channel.Post{To: channel.Address{Chat: general}, Key: "key", Retry: true, Content: channel.Content{Markdown: "x"}})
				_ = channeltest.WantRefusal(f, err, channel.Unavailable)
				f.wantCount("chat.postMessage", 0)
			})
		})
	}
}

func TestTypedAddresses(t *testing.T) {
	runOffline(t, func(f *fixture) {
		f.send(channel.Address{Chat: general}, "to a channel")
		f.send(channel.Address{Chat: ann}, "to a person")
		for chat, reason := range map[string]string{"D" + ann: "", "#general": "not a name", "C0NOWHERE": "not a name", ann + "," + bob: "one person"} {
			_, err := f.bot.Send(f.Context(), channel.Post{To: channel.Address{Chat: chat}, Content: channel.Content{Markdown: "x"}})
			if reason == "" {
				must(f, err)
			} else if !strings.Contains(channeltest.WantRefusal(f, err, channel.Rejected).Error(), reason) {
				f.Errorf("%s: got %v", chat, err)
			}
		}
	})
}

func TestErrorResponsesAreClassified(t *testing.T) {
	const unknown = channel.Reason(-1)
	runOffline(t, func(f *fixture) {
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
			bot := newBot(fakeURL, slacktest.BotToken, memnet.Serve(f, http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
				rw.WriteHeader(test.status)
				_, _ = io.WriteString(rw, test.body)
			})))
			_, err := bot.Send(f.Context(), channel.Post{To: channel.Address{Chat: general}, Content: channel.Content{Markdown: "x"}})
			got := unknown
			if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
				got = refusal.Reason
			}
			if err == nil || got != test.want || strings.Contains(err.Error(), slacktest.BotToken) {
				f.Errorf("%d %s: got %v, for reason %d", test.status, test.body, err, got)
			}
		}
	})
}

// All hosts in this test lead to the same in-memory fake.
func TestTokenGoesOnlyToSlacksFiles(t *testing.T) {
	runOffline(t, func(f *fixture) {
		var fetched []string
		f.bot = newBot(fakeURL, slacktest.BotToken, memnet.Serve(f, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fetched = append(fetched, r.Host+r.URL.Path)
				return
			}
			f.ServeHTTP(rw, r)
		})))
		for _, address := range []string{
			"http://other.test/files-pri/F1/a", "http://files.slack.test.other.test/files-pri/F1/a", "http://slack.test@other.test/files-pri/F1/a",
			"http://slack.test:81/files-pri/F1/a", "http://slack.test/api/auth.test", "http://slack.test/files-pri/../api/auth.test", "%",
		} {
			if _, err := f.bot.Fetch(f.Context(), channel.Attachment{Ref: f.AddRemoteFile(address)}, io.Discard); err == nil {
				f.Errorf("%s was fetched", address)
			}
		}
		_, err := f.bot.Fetch(f.Context(), channel.Attachment{Ref: f.AddRemoteFile("http://files.slack.test/files-pri/F1/a")}, io.Discard)
		must(f, err)
		if !slices.Equal(fetched, []string{"files.slack.test/files-pri/F1/a"}) {
			f.Errorf("fetched %q", fetched)
		}
	})
}

func TestProbe(t *testing.T) {
	runOffline(t, func(f *fixture) {
		if confirmed, err := f.bot.Probe(f.Context()); err != nil || !strings.Contains(confirmed, "Acme") {
			f.Errorf("got %q, %v", confirmed, err)
		}
		renewed := slack.New(slack.Settings{BotToken: slacktest.BotToken, AppToken: "xapp-1-A0ERRAND-2-other", URL: fakeURL}, f.client, nil)
		if _, err := renewed.Probe(f.Context()); err == nil || !strings.Contains(err.Error(), "check app_token") || renewed.Account() != f.bot.Account() {
			f.Errorf("with another app token the account is %s, and Probe says %v", renewed.Account(), err)
		}
		f.Revoke("files:read")
		if _, err := f.bot.Probe(f.Context()); err == nil || !strings.Contains(err.Error(), "lacks files:read;") {
			f.Errorf("got %v", err)
		}
	})
}

func TestSettings(t *testing.T) {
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
