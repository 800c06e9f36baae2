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

func TestWhatIsHandedOn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		const person = `"author":{"id":"1001"},`
		for _, c := range []struct {
			fields string
			want   *channel.Message
		}{
			{`"author":{"id":"5","bot":true},"content":"another bot"`, nil},
			{`"author":{"id":"5"},"webhook_id":"5","content":"a webhook"`, nil},
			{person + `"type":6`, nil}, // a pin
			{person + `"guild_id":"1","content":""`, nil},
			{person + `"content":"<@!BOT> /stop"`, &channel.Message{Text: "/stop"}},
			{person + `"content":"ask <@BOT> or <@7> <a:wave:9>, not <@8>","mentions":[{"id":"7","username":"ada"}]`,
				&channel.Message{Text: "ask or @ada :wave:, not <@8>"}},
			{person + `"content":"a \\* b"`, &channel.Message{Text: `a \* b`}},
			{person + `"sticker_items":[{"id":"1"}]`, &channel.Message{Unsupported: "sticker"}},
			{person + `"poll":{"answers":[]}`, &channel.Message{Unsupported: "poll"}},
			{person + `"message_snapshots":[{"message":{"content":"forwarded"}}]`, &channel.Message{Text: "forwarded", Forwarded: &channel.Forward{}}},
			{person + `"content":"why?","message_snapshots":[{"message":{"content":"/stop"}}]`, &channel.Message{Text: "why?", Quote: "/stop"}},
			{person + `"type":19,"content":"why?","referenced_message":{"message_snapshots":[{"message":{"content":"/stop"}}]}`,
				&channel.Message{Text: "why?", Quote: "/stop"}},
			{person + `"type":19,"content":"about the deleted","referenced_message":null`, &channel.Message{Text: "about the deleted"}},
		} {
			w.Dispatch("MESSAGE_CREATE", `{"id":"11","channel_id":"22",`+strings.ReplaceAll(c.fields, "BOT", discordtest.Bot)+`}`)
			if c.want == nil {
				w.hearNoMore()
				continue
			}
			c.want.ID, c.want.Sender, c.want.ReplyTo = "11", user, channel.Address{Chat: user, Reply: "22"}
			if got := w.inbox.NextMessage(); !reflect.DeepEqual(got, *c.want) {
				w.Errorf("%s came as %+v", c.fields, got)
			}
		}
		w.Dispatch("MESSAGE_UPDATE", `{"id":"11","channel_id":"22",`+person+`"content":"edited"}`)
		w.hearNoMore()
	})
}

func TestRepliesToTheBot(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		const said = "a_b < c, `d\\*` @everyone"
		must(w, w.send(channel.Address{Chat: w.Group()}, said))
		bubble := w.Bubbles(w.Group())[0]
		w.Reply(user, bubble, "why?", true)
		if m := w.hear("why?"); m.Ambient || m.Quote != said {
			w.Errorf("got %+v", m)
		}
		w.Reply(user, bubble, "Discord withholds this", false)
		if m := w.hear(""); m.Ambient || m.Unsupported == "" {
			w.Errorf("got %+v", m)
		}
	})
}

func TestThreads(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		w.answer("/channels/"+thread, 1, http.StatusBadGateway, "")
		asked := w.Post(channeltest.Post{User: user, Chat: w.Group(), Thread: thread, Text: "in a thread"})
		to := w.hear("in a thread").ReplyTo
		if to.Chat != w.Group() || to.Thread != thread || !to.Group {
			w.Fatalf("got %+v", to)
		}
		post := w.post(to, "May I?")
		post.Buttons = []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		w.restart(func() {})
		_, err := w.bot.Send(w.Context(), post)
		must(w, err)
		bubble := w.Bubbles(w.Group())[0]
		if bubble.Thread != thread || bubble.Quotes != asked.ID {
			w.Errorf("the answer is in thread %q and quotes %q", bubble.Thread, bubble.Quotes)
		}
		w.Click(other, w.Group(), bubble, "Yes")
		if m := w.hear("/allow 1"); m.ReplyTo.Chat != w.Group() || m.ReplyTo.Thread != thread {
			w.Errorf("got %+v", m)
		}

		// A channel's parent is its category. Having a parent does not make the channel a thread.
		w.Post(channeltest.Post{User: user, Chat: w.Group(), Text: "outside"})
		if m := w.hear("outside"); m.ReplyTo.Chat != w.Group() || m.ReplyTo.Thread != "" {
			w.Errorf("got %+v", m)
		}
	})
}

func TestAClickIsAnsweredOnlyOnceItIsStored(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		post := w.post(channel.Address{Chat: user}, "May I?")
		post.Buttons = []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		_, err := w.bot.Send(w.Context(), post)
		must(w, err)
		synctest.Wait()

		w.inbox.Failing.Store(true)
		w.Click(user, user, w.Bubbles(user)[0], "Yes")
		w.inbox.NextFailedBatch()
		synctest.Wait()
		if w.AcknowledgedClicks() != 0 {
			w.Error("a click that was not stored was answered")
		}
		w.inbox.Failing.Store(false)
		m := w.hear("/allow 1")
		synctest.Wait()
		if w.AcknowledgedClicks() != 1 || m.Sender != user || m.ReplyTo.Chat != user || m.ReplyTo.Group {
			w.Errorf("got %+v, with %d clicks answered", m, w.AcknowledgedClicks())
		}

		w.restart(func() {
			w.Click(user, user, w.Bubbles(user)[0], "Yes")
			time.Sleep(time.Minute)
		})
		if late := w.hear("/allow 1"); late.ID == m.ID {
			w.Errorf("two clicks have the id %s", m.ID)
		}
	})
}

func TestFetch(t *testing.T) {
	inWorld(t, func(w *world) {
		w.listen()
		post := w.Post(channeltest.Post{User: user, File: channeltest.Picture})
		file := w.hear("").Attachments[0]
		fetch := func(file channel.Attachment) (data []byte, err error) {
			var buffer bytes.Buffer
			_, err = w.bot.Fetch(context.Background(), file, &buffer)
			return buffer.Bytes(), err
		}

		w.inbox.Stop()
		time.Sleep(25 * time.Hour)
		if data, err := fetch(file); err != nil || !bytes.Equal(data, channeltest.Picture.Data) {
			w.Errorf("an expired link gave %q, %v", data, err)
		}
		_, err := fetch(channel.Attachment{Ref: strings.Replace(file.Ref, "discord.test", "elsewhere.test", 1)})
		wantError(w, err, "does not lead to Discord")
		w.Delete(post.ID)
		_, err = fetch(file)
		wantError(w, err, "Unknown Message")
	})
}
