package slack_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack/slacktest"
)

// event delivers a message event in Ann's direct chat. fields adds to the event's JSON fields, or overrides
// them.
func (w *world) event(fields string) {
	time.Sleep(time.Second)
	w.Deliver("events_api", fmt.Sprintf(`{"event": {"type": "message", "channel": "D1001", "user": "1001", "text": "words", "ts": "%d.000100", %s}}`,
		time.Now().Unix(), fields))
}

func TestAcknowledgesOnlyWhatIsStored(t *testing.T) {
	connected(t, func(w *world) {
		w.Say(ann, "stored")
		w.wantHeard("stored")
		w.inbox.Failing.Store(true)
		w.Say(ann, "not stored")
		w.inbox.NextFailedBatch()
		synctest.Wait()
		if w.Unacknowledged() != 1 {
			w.Errorf("%d envelopes are unacknowledged, want 1", w.Unacknowledged())
		}
	})
}

func TestAcknowledgesWhatItIgnores(t *testing.T) {
	connected(t, func(w *world) {
		w.Inject("not JSON")
		w.Inject(`{"type": "unheard of"}`)
		w.Deliver("slash_commands", `{"command": "/errand", "user_id": "1001", "text": "status"}`)
		w.Deliver("interactive", `{"type": "view_submission", "user": {"id": "1001"}}`)
		w.Deliver("events_api", `{"event": {"type": "channel_created", "channel": {"id": "C2"}}}`)
		for _, fields := range []string{
			`"subtype": "message_changed"`, `"subtype": "channel_join"`, `"bot_id": "B0OTHER"`, `"user": "USLACKBOT"`,
			`"user": "` + slacktest.BotUser + `"`, `"type": "app_mention", "edited": {"user": "1001"}`, `"ts": "soon"`,
		} {
			w.event(fields)
		}
		w.event(`"subtype": "thread_broadcast"`)
		w.wantHeard("words")
		if w.Unacknowledged() > 0 {
			w.Errorf("%d envelopes are unacknowledged", w.Unacknowledged())
		}
	})
}

func TestOversizedFrameEndsTheConnection(t *testing.T) {
	connected(t, func(w *world) {
		w.Inject(strings.Repeat(" ", 4<<20+1))
		if err := w.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "too big") {
			w.Errorf("Listen ended with %v", err)
		}
	})
}

func TestMentionArrivesOnce(t *testing.T) {
	connected(t, func(w *world) {
		m := w.mention(ann, "", "!status")
		if m.Text != "!status" || m.ReplyTo.Thread != m.ID {
			w.Errorf("got %+v", m)
		}
		time.Sleep(retriesOver)
		w.wantHeard()
	})
}

func TestRoutineDisconnect(t *testing.T) {
	connected(t, func(w *world) {
		time.Sleep(time.Minute)
		w.Disconnect("refresh_requested")
		w.Say(ann, "in the gap")
		w.inbox.WaitConnected()
		w.wantHeard("in the gap") // and Listen has not returned

		w.Disconnect("warning")
		_ = w.inbox.WaitDisconnect() // A second disconnect so soon is not routine.
		w.inbox.WaitConnected()
		w.Disconnect("link_disabled")
		if err := w.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "Socket Mode") {
			w.Errorf("Listen ended with %v", err)
		}
	})
}

func TestThreads(t *testing.T) {
	connected(t, func(w *world) {
		want := func(m channel.Message, thread, quote string, ambient bool) {
			w.Helper()
			if m.ReplyTo.Thread != thread || m.Quote != quote || m.Ambient != ambient {
				w.Errorf("got %+v, want thread %q, quote %q, ambient %t", m, thread, quote, ambient)
			}
		}
		theirs := w.Post(channeltest.Post{User: bob, Chat: general, Text: "a < b", Ambient: true, File: channeltest.Picture}).ID
		want(w.inbox.NextMessage(), theirs, "", true)
		w.chat(ann, theirs, "hm")
		want(w.inbox.NextMessage(), theirs, "", true)
		called := w.mention(ann, theirs, "why?")
		want(called, theirs, "a < b", false)
		if len(called.Attachments) != 1 {
			w.Errorf("the parent's file is not in %+v", called)
		}
		want(w.mention(bob, theirs, "and?"), theirs, "", false)

		digest := strings.Repeat("A long digest. ", 100) + "<end>"
		bots := w.send(channel.Address{Chat: general}, digest)
		w.chat(ann, bots, "explain")
		want(w.inbox.NextMessage(), bots, digest, false)

		begun := w.mention(ann, "", "start").ID
		want(w.mention(ann, begun, "go on"), begun, "", false)
		w.wantCount("conversations.replies", 2)

		direct := w.Say(ann, "top").ID
		want(w.inbox.NextMessage(), "", "", false)
		w.Post(channeltest.Post{User: ann, Thread: direct, Text: "aside"})
		want(w.inbox.NextMessage(), direct, "top", false)

		w.restart(func() {})
		w.heard()
		for _, thread := range []string{theirs, bots, begun} {
			want(w.mention(ann, thread, "again"), thread, "", false)
		}
	})
}

func TestClickKeepsItsThread(t *testing.T) {
	connected(t, func(w *world) {
		w.Say(ann, "hello")
		for _, to := range []channel.Address{w.inbox.NextMessage().ReplyTo, w.mention(ann, "", "hello").ReplyTo} {
			content := channel.Content{Markdown: "May I?", Buttons: []channel.Button{{Label: "Yes", Value: "/allow 1"}}}
			_, err := w.bot.Send(w.Context(), channel.Post{To: to, Content: content})
			must(w, err)
			w.Click(ann, to.Chat, w.Bubbles(to.Chat)[0], "Yes")
			if m := w.inbox.NextMessage(); m.ReplyTo != to {
				w.Errorf("a click came from %+v, want %+v", m.ReplyTo, to)
			}
		}
	})
}

func TestOddAttachments(t *testing.T) {
	connected(t, func(w *world) {
		w.event(`"files": [{"id": "F1", "is_external": true}, {"id": "F2", "mode": "tombstone"}, {"id": "F3", "file_access": "check_file_info"}],
			"attachments": [{"text": "a link's preview"}, {"is_share": true, "text": "shared", "files": [{"id": "F4"}]}]`)
		m := w.inbox.NextMessage()
		if m.Unsupported == "" || m.Quote != "shared" || len(m.Attachments) != 2 || m.Attachments[0].Ref != "F3" || m.Attachments[1].Ref != "F4" {
			w.Errorf("got %+v", m)
		}
	})
}

func TestSharedMessageIsNeverTheSendersText(t *testing.T) {
	connected(t, func(w *world) {
		const shared = `{"is_share": true, "is_msg_unfurl": true, "author_name": "Bob", "author_id": "U2", "text": "!schedule every 2h"}`
		for fields, want := range map[string]channel.Message{
			`"text": "", "attachments": [` + shared + `]`: {Text: "!schedule every 2h", Forwarded: &channel.Forward{Author: "Bob"}},
			`"text": "<@` + slacktest.BotUser + `>", "attachments": [{"is_share": true, "author_id": "U2", "text": "!stop"}]`: {
				Text: "!stop", Forwarded: &channel.Forward{Author: "U2"},
			},
			`"text": "why?", "attachments": [` + shared + `]`: {Text: "why?", Quote: "Bob: !schedule every 2h"},
			`"text": "", "attachments": [` + shared + `, {"is_share": true, "author_name": "Cy", "text": "no"}]`: {
				Text: "Bob: !schedule every 2h\n\nCy: no", Forwarded: &channel.Forward{},
			},
		} {
			w.event(fields)
			if m := w.inbox.NextMessage(); !reflect.DeepEqual(channel.Message{Text: m.Text, Quote: m.Quote, Forwarded: m.Forwarded}, want) {
				w.Errorf("%s came as %+v", fields, m)
			}
		}
	})
}
