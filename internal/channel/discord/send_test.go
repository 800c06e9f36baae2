package discord_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/config"
)

func TestTypedAddresses(t *testing.T) {
	run(t, func(f *fixture) {
		f.Post(channeltest.Post{User: user, Chat: f.Group(), Thread: thread, Text: "opens the thread"})
		for _, chat := range []string{user, f.Group(), thread} {
			must(f, f.send(channel.Address{Chat: chat}, "to "+chat))
		}
		if direct, group := f.Bubbles(user), f.Bubbles(f.Group()); len(direct) != 1 || len(group) != 2 || group[0].Thread != "" || group[1].Thread != thread {
			f.Errorf("the person has %s and the group %s", direct, group)
		}

		for chat, text := range map[string]string{"#general": "copy the id", "1/../2": "copy the id", "80000000000000999": "check the id"} {
			wantError(f, channeltest.WantRefusal(f, f.send(channel.Address{Chat: chat}, "lost"), channel.Rejected), text)
		}

		f.respondWith("/users/@me/channels", 100, http.StatusBadGateway, "")
		must(f, f.send(channel.Address{Chat: user}, "the look-up is remembered"))
		_ = channeltest.WantRefusal(f, f.send(channel.Address{Chat: other}, "a look-up shows nothing"), channel.Unavailable)
	})
}

func TestErrorResponsesAreClassified(t *testing.T) {
	run(t, func(f *fixture) {
		const unknown = channel.Reason(-1)
		for _, c := range []struct {
			status int
			body   string
			reason channel.Reason
			wait   time.Duration
			text   string
		}{
			{429, `{"message":"Slow down.","retry_after":1.25,"global":true}`, channel.Unavailable, 1250 * time.Millisecond, "Slow down"},
			{429, `{"message":"Slow mode.","retry_after":1e99,"code":20016}`, channel.Unavailable, 24 * time.Hour, "20016"},
			{429, `<html>banned</html>`, channel.Unavailable, 0, "check url and any proxy"},
			{401, `{"message":"Bad ` + discordtest.Token + `","code":0}`, channel.Unavailable, 0, "check token"},
			{404, `{"message":"404: Not Found","code":0}`, channel.Unavailable, 0, "check url"},
			{400, `{"message":"Too fast.","code":40003}`, channel.Unavailable, 0, "Too fast"},
			{403, `{"message":"Missing Permissions","code":50013}`, channel.Rejected, 0, "let the bot view"},
			{403, `{"message":"Cannot send","code":50007}`, channel.Rejected, 0, "allow direct messages"},
			{413, `{"message":"Too large","code":40005}`, channel.Rejected, 0, "Too large"},
			{500, `{"message":"Oops","code":0}`, unknown, 0, "Oops"},
			{502, `Bad Gateway`, unknown, 0, "502"},
			{200, `<html>sign in</html>`, unknown, 0, "check url and any proxy"},
			{200, `{}`, unknown, 0, "names no message"},
		} {
			f.respondWith("/messages", 1, c.status, c.body)
			err := f.send(channel.Address{Chat: f.Group(), Group: true}, "hello")
			wantError(f, err, c.text)
			if c.reason == unknown {
				channeltest.WantUnknown(f, err)
			} else if wait := channeltest.WantRefusal(f, err, c.reason).RetryAfter; wait != c.wait {
				f.Errorf("%s asks for %s", c.body, wait)
			}
		}
	})
}

func TestAnswerIsSentIfQuotingFails(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		asked := f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "hello"})
		to := f.wantReceived("hello").ReplyTo
		f.SetOptions(discordtest.Options{NoHistory: true})
		must(f, f.send(to, "may not quote"))
		f.SetOptions(discordtest.Options{})
		f.Delete(asked.ID)
		must(f, f.send(to, "nothing to quote"))
		if bubbles := f.Bubbles(f.Group()); len(bubbles) != 2 || bubbles[0].Quotes+bubbles[1].Quotes != "" {
			f.Errorf("the group shows %s", bubbles)
		}
	})
}

func TestRepeatedFirstFrame(t *testing.T) {
	run(t, func(f *fixture) {
		frame := channel.Frame{Post: f.newPost(channel.Address{Chat: user}, "May I?")}
		stream := func(wantFrames int) (receipt channel.Receipt) {
			f.Helper()
			receipt, err := f.bot.Stream(f.Context(), frame)
			must(f, err)
			bubbles := f.Bubbles(user)
			if len(bubbles) != 1 || len(bubbles[0].Frames) != wantFrames || !slices.Equal(bubbles[0].Buttons, frame.Buttons) || receipt.Ref != bubbles[0].ID {
				f.Fatalf("the chat shows %s, and the receipt is %q", bubbles, receipt.Ref)
			}
			return receipt
		}
		frame.Retry = true // though Discord never saw the first attempt
		stream(1)
		stream(1)
		frame.Done, frame.Buttons = true, []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		frame.Ref = stream(2).Ref

		f.Delete(frame.Ref)
		_, err := f.bot.Stream(f.Context(), frame)
		_ = channeltest.WantRefusal(f, err, channel.BubbleGone)
	})
}

func TestRefusedEditOfRepeatedFirstFrame(t *testing.T) {
	run(t, func(f *fixture) {
		f.Intercept(func(call channeltest.Call) channeltest.Fault {
			if call.Bubble == "" {
				return channeltest.Fault{}
			}
			return channeltest.Refuse(channel.BubbleGone, 0)
		})
		frame := channel.Frame{Post: f.newPost(channel.Address{Chat: user}, "The answer."), Done: true}
		frame.Retry = true // though Discord never saw the first attempt
		_, err := f.bot.Stream(f.Context(), frame)
		must(f, err) // The text is as it was sent, so it needs no edit.

		// A server that changes the text makes a new message look like an earlier one.
		f.override.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), "answer", "Answer")))
			return false
		}))
		frame.Key = "another"
		_, err = f.bot.Stream(f.Context(), frame)
		channeltest.WantUnknown(f, err)

		time.Sleep(time.Minute)
		_, err = f.bot.Stream(f.Context(), frame)
		_ = channeltest.WantRefusal(f, err, channel.BubbleGone)
		if bubbles := f.Bubbles(user); len(bubbles) != 2 {
			f.Errorf("two keys made %s", bubbles)
		}
	})
}

func TestProbe(t *testing.T) {
	run(t, func(f *fixture) {
		probe := func(rules discordtest.Options) error {
			f.SetOptions(rules)
			f.newBot()
			confirmed, err := f.bot.Probe(f.Context())
			if err == nil && confirmed != "the token is accepted, for @errand" {
				return errors.New(confirmed)
			}
			return err
		}
		must(f, probe(discordtest.Options{NoContentIntent: true}))
		wantError(f, probe(discordtest.Options{HasInteractionsURL: true}), "Interactions Endpoint URL")
		f.settings.MessageContent = true
		must(f, probe(discordtest.Options{}))
		wantError(f, probe(discordtest.Options{NoContentIntent: true}), "Message Content Intent")
		f.settings.Token = wrongToken
		wantError(f, probe(discordtest.Options{}), "check token")
		f.wantStarts(0)
	})
}

func TestSettings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ token, url, faulty string }{
		{discordtest.Token, fakeURL, ""},
		{"MTIzNDU2Nzg5MDEyMzQ1Njc4OQ==.a.b", fakeURL + "/", ""},
		{"Bot " + discordtest.Token, fakeURL, "token"},
		{"aClientSecretHasNoDots", fakeURL, "token"},
		{"bm90IGFuIGlk.a.b", fakeURL, "token"},
		{discordtest.Token + "\n", fakeURL, "token"},
		{discordtest.Token, "discord.test", "url"},
		{discordtest.Token, fakeURL + "/api/v10/", "url"},
	} {
		faulty, settings := "", discord.Settings{Token: config.Secret(c.token), URL: c.url}
		settings.Check(func(key, _ string) { faulty += key })
		if faulty != c.faulty {
			t.Errorf("%q at %q: faults in %q, want %q", c.token, c.url, faulty, c.faulty)
		}
	}
	bot := discord.New(discord.Settings{Token: discordtest.Token, URL: fakeURL}, &http.Client{}, nil)
	if got := bot.Account(); got != "discord:"+discordtest.Bot {
		t.Errorf("Account = %q", got)
	}
}
