package discord_test

import (
	"bytes"
	"context"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord/discordtest"
)

func TestMessageConversion(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		const userID = `"author":{"id":"1001"},`
		for _, c := range []struct {
			fields string
			want   *channel.Message
		}{
			{`"author":{"id":"5","bot":true},"content":"another bot"`, nil},
			{`"author":{"id":"5"},"webhook_id":"5","content":"a webhook"`, nil},
			{userID + `"type":6`, nil}, // a pin
			{userID + `"guild_id":"1","content":""`, nil},
			{userID + `"content":"<@!BOT> /stop"`, &channel.Message{Text: "/stop"}},
			{userID + `"content":"ask <@BOT> or <@7> <a:wave:9>, not <@8>","mentions":[{"id":"7","username":"ada"}]`,
				&channel.Message{Text: "ask or @ada :wave:, not <@8>"}},
			{userID + `"content":"a \\* b"`, &channel.Message{Text: `a \* b`}},
			{userID + `"message_snapshots":[{"message":{"content":"forwarded"}}]`, &channel.Message{Text: "forwarded", Forwarded: &channel.Forward{}}},
			{userID + `"content":"why?","message_snapshots":[{"message":{"content":"/stop"}}]`, &channel.Message{Text: "why?", Quote: "/stop"}},
			{userID + `"type":19,"content":"why?","referenced_message":{"message_snapshots":[{"message":{"content":"/stop"}}]}`,
				&channel.Message{Text: "why?", Quote: "/stop"}},
			{userID + `"type":19,"content":"about the deleted","referenced_message":null`, &channel.Message{Text: "about the deleted"}},
		} {
			f.Dispatch("MESSAGE_CREATE", `{"id":"11","channel_id":"22",`+strings.ReplaceAll(c.fields, "BOT", discordtest.Bot)+`}`)
			if c.want == nil {
				f.wantNoMore()
				continue
			}
			c.want.ID, c.want.Sender, c.want.ReplyTo = "11", user, channel.Address{Chat: user, Reply: "22"}
			if got := f.inbox.NextMessage(); !reflect.DeepEqual(got, *c.want) {
				f.Errorf("%s came as %+v", c.fields, got)
			}
		}
		f.Dispatch("MESSAGE_UPDATE", `{"id":"11","channel_id":"22",`+userID+`"content":"edited"}`)
		f.wantNoMore()
	})
}

func TestMentionOfTheBotsRole(t *testing.T) {
	run(t, func(f *fixture) {
		const botRole, teamRole = "<@&" + discordtest.BotRole + ">", "<@&" + discordtest.TeamRole + ">"
		post := func(text string) { f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: text, Ambient: true}) }
		f.listen()
		post(teamRole + " lunch?")
		post(botRole + " hidden")
		f.Say(other, "the end")
		if m := f.wantReceived(""); m.Ambient || !strings.Contains(m.Unsupported, "role") {
			f.Errorf("without the content intent, got %+v", m)
		}
		f.wantReceived("the end")

		f.settings.MessageContent = true
		f.restart(func() {})
		post(teamRole + " lunch?")
		if m := f.wantReceived(teamRole + " lunch?"); !m.Ambient {
			f.Errorf("a shared role addressed the bot: %+v", m)
		}
		f.restart(func() { expireSession(); post(botRole + " /status") })
		if m := f.wantReceived("/status"); m.Ambient {
			f.Errorf("got %+v", m)
		}
	})
}

func TestRepliesToTheBot(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		const said = "a_b < c, `d\\*` @everyone"
		must(f, f.send(channel.Address{Chat: f.Group()}, said))
		bubble := f.Bubbles(f.Group())[0]
		f.Reply(user, bubble, "why?", true)
		if m := f.wantReceived("why?"); m.Ambient || m.Quote != said {
			f.Errorf("got %+v", m)
		}
		f.Reply(user, bubble, "Discord withholds this", false)
		if m := f.wantReceived(""); m.Ambient || m.Unsupported == "" {
			f.Errorf("got %+v", m)
		}
	})
}

func TestThreads(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		f.respondWith("/channels/"+thread, 1, http.StatusBadGateway, "")
		asked := f.Post(channeltest.Post{User: user, Chat: f.Group(), Thread: thread, Text: "in a thread"})
		to := f.wantReceived("in a thread").ReplyTo
		if to.Chat != f.Group() || to.Thread != thread || !to.Group {
			f.Fatalf("got %+v", to)
		}
		post := f.newPost(to, "May I?")
		post.Buttons = []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		f.restart(func() {})
		_, err := f.bot.Send(f.Context(), post)
		must(f, err)
		bubble := f.Bubbles(f.Group())[0]
		if bubble.Thread != thread || bubble.Quotes != asked.ID {
			f.Errorf("the answer is in thread %q and quotes %q", bubble.Thread, bubble.Quotes)
		}
		f.Click(other, f.Group(), bubble, "Yes")
		if m := f.wantReceived("/allow 1"); m.ReplyTo.Chat != f.Group() || m.ReplyTo.Thread != thread {
			f.Errorf("got %+v", m)
		}

		// A channel's parent is its category. Having a parent does not make the channel a thread.
		f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "outside"})
		if m := f.wantReceived("outside"); m.ReplyTo.Chat != f.Group() || m.ReplyTo.Thread != "" {
			f.Errorf("got %+v", m)
		}
	})
}

func TestClickIsAnsweredOnlyOnceItIsStored(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		post := f.newPost(channel.Address{Chat: user}, "May I?")
		post.Buttons = []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		_, err := f.bot.Send(f.Context(), post)
		must(f, err)
		synctest.Wait()

		f.inbox.Failing.Store(true)
		f.Click(user, user, f.Bubbles(user)[0], "Yes")
		f.inbox.NextFailedBatch()
		synctest.Wait()
		if f.AcknowledgedClicks() != 0 {
			f.Error("a click that was not stored was answered")
		}
		f.inbox.Failing.Store(false)
		m := f.wantReceived("/allow 1")
		synctest.Wait()
		if f.AcknowledgedClicks() != 1 || m.Sender != user || m.ReplyTo.Chat != user || m.ReplyTo.Group {
			f.Errorf("got %+v, with %d clicks answered", m, f.AcknowledgedClicks())
		}

		f.restart(func() {
			f.Click(user, user, f.Bubbles(user)[0], "Yes")
			time.Sleep(time.Minute)
		})
		if late := f.wantReceived("/allow 1"); late.ID == m.ID {
			f.Errorf("two clicks have the id %s", m.ID)
		}
	})
}

func TestFetch(t *testing.T) {
	run(t, func(f *fixture) {
		f.listen()
		post := f.Post(channeltest.Post{User: user, File: channeltest.Picture})
		file := f.wantReceived("").Attachments[0]
		fetch := func(file channel.Attachment) (data []byte, err error) {
			var buffer bytes.Buffer
			_, err = f.bot.Fetch(context.Background(), file, &buffer)
			return buffer.Bytes(), err
		}

		f.inbox.Stop()
		time.Sleep(25 * time.Hour)
		if data, err := fetch(file); err != nil || !bytes.Equal(data, channeltest.Picture.Data) {
			f.Errorf("an expired link gave %q, %v", data, err)
		}
		_, err := fetch(channel.Attachment{Ref: strings.Replace(file.Ref, "discord.test", "elsewhere.test", 1)})
		wantError(f, err, "does not lead to Discord")
		f.Delete(post.ID)
		_, err = fetch(file)
		wantError(f, err, "Unknown Message")
	})
}
