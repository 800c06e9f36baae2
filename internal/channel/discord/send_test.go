package discord_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/config"
)

func TestTypedAddresses(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Post(channeltest.Post{User: user, Chat: w.Group(), Thread: thread, Text: "opens the thread"})
		for _, chat := range []string{user, w.Group(), thread} {
			must(w, w.send(channel.Address{Chat: chat}, "to "+chat))
		}
		if direct, group := w.Bubbles(user), w.Bubbles(w.Group()); len(direct) != 1 || len(group) != 2 || group[0].Thread != "" || group[1].Thread != thread {
			w.Errorf("the person has %s and the group %s", direct, group)
		}

		for chat, words := range map[string]string{"#general": "copy the id", "1/../2": "copy the id", "80000000000000999": "check the id"} {
			wantError(w, channeltest.WantRefusal(w, w.send(channel.Address{Chat: chat}, "lost"), channel.Rejected), words)
		}

		w.answer("/users/@me/channels", 100, http.StatusBadGateway, "")
		must(w, w.send(channel.Address{Chat: user}, "the look-up is remembered"))
		_ = channeltest.WantRefusal(w, w.send(channel.Address{Chat: other}, "a look-up shows nothing"), channel.Unavailable)
	})
}

func TestAnswersToASend(t *testing.T) {
	inWorld(t, func(w *world) {
		const unknown = channel.Reason(-1)
		for _, c := range []struct {
			status int
			body   string
			reason channel.Reason
			wait   time.Duration
			words  string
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
			w.answer("/messages", 1, c.status, c.body)
			err := w.send(channel.Address{Chat: w.Group(), Group: true}, "hello")
			wantError(w, err, c.words)
			if c.reason == unknown {
				channeltest.WantUnknown(w, err)
			} else if wait := channeltest.WantRefusal(w, err, c.reason).RetryAfter; wait != c.wait {
				w.Errorf("%s asks for %s", c.body, wait)
			}
		}
	})
}

func TestAnAnswerNeedsNoQuote(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		asked := w.Post(channeltest.Post{User: user, Chat: w.Group(), Text: "hello"})
		to := w.hear("hello").ReplyTo
		w.SetOptions(discordtest.Options{NoHistory: true})
		must(w, w.send(to, "may not quote"))
		w.SetOptions(discordtest.Options{})
		w.Delete(asked.ID)
		must(w, w.send(to, "nothing to quote"))
		if bubbles := w.Bubbles(w.Group()); len(bubbles) != 2 || bubbles[0].Quotes+bubbles[1].Quotes != "" {
			w.Errorf("the group shows %s", bubbles)
		}
	})
}

func TestARepeatedFirstFrame(t *testing.T) {
	inWorld(t, func(w *world) {
		frame := channel.Frame{Post: w.post(channel.Address{Chat: user}, "May I?")}
		stream := func(wantFrames int) (receipt channel.Receipt) {
			w.Helper()
			receipt, err := w.bot.Stream(w.Context(), frame)
			must(w, err)
			bubbles := w.Bubbles(user)
			if len(bubbles) != 1 || len(bubbles[0].Frames) != wantFrames || !slices.Equal(bubbles[0].Buttons, frame.Buttons) || receipt.Ref != bubbles[0].ID {
				w.Fatalf("the chat shows %s, and the receipt is %q", bubbles, receipt.Ref)
			}
			return receipt
		}
		frame.Retry = true // though Discord never saw the first attempt
		stream(1)
		stream(1)
		frame.Done, frame.Buttons = true, []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		frame.Ref = stream(2).Ref

		w.Delete(frame.Ref)
		_, err := w.bot.Stream(w.Context(), frame)
		_ = channeltest.WantRefusal(w, err, channel.BubbleGone)
	})
}

func TestProbe(t *testing.T) {
	inWorld(t, func(w *world) {
		probe := func(rules discordtest.Options) error {
			w.SetOptions(rules)
			w.renew()
			confirmed, err := w.bot.Probe(w.Context())
			if err == nil && confirmed != "the token is accepted, for @errand" {
				return errors.New(confirmed)
			}
			return err
		}
		must(w, probe(discordtest.Options{NoContentIntent: true}))
		wantError(w, probe(discordtest.Options{HasInteractionsURL: true}), "Interactions Endpoint URL")
		w.settings.MessageContent = true
		must(w, probe(discordtest.Options{}))
		wantError(w, probe(discordtest.Options{NoContentIntent: true}), "Message Content Intent")
		w.settings.Token = wrongToken
		wantError(w, probe(discordtest.Options{}), "check token")
		w.wantStarts(0)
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
