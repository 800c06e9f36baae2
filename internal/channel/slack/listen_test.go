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

// deliverEvent delivers a message event in Ann's direct chat. fields adds to the event's JSON fields, or
// overrides them.
func (f *fixture) deliverEvent(fields string) {
	time.Sleep(time.Second)
	f.Deliver("events_api", fmt.Sprintf(`{"event": {"type": "message", "channel": "D1001", "user": "1001", "text": "words", "ts": "%d.000100", %s}}`,
		time.Now().Unix(), fields))
}

func TestAcknowledgesOnlyWhatIsStored(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.Say(ann, "stored")
		f.wantReceived("stored")
		f.inbox.Failing.Store(true)
		f.Say(ann, "not stored")
		f.inbox.NextFailedBatch()
		synctest.Wait()
		if f.Unacknowledged() != 1 {
			f.Errorf("%d envelopes are unacknowledged, want 1", f.Unacknowledged())
		}
	})
}

func TestAcknowledgesWhatItIgnores(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.Inject("not JSON")
		f.Inject(`{"type": "unheard of"}`)
		f.Deliver("slash_commands", `{"command": "/errand", "user_id": "1001", "text": "status"}`)
		f.Deliver("interactive", `{"type": "view_submission", "user": {"id": "1001"}}`)
		f.Deliver("events_api", `{"event": {"type": "channel_created", "channel": {"id": "C2"}}}`)
		for _, fields := range []string{
			`"subtype": "message_changed"`, `"subtype": "channel_join"`, `"bot_id": "B0OTHER"`, `"user": "USLACKBOT"`,
			`"user": "` + slacktest.BotUser + `"`, `"type": "app_mention", "edited": {"user": "1001"}`, `"ts": "soon"`,
		} {
			f.deliverEvent(fields)
		}
		f.deliverEvent(`"subtype": "thread_broadcast"`)
		f.wantReceived("words")
		if f.Unacknowledged() > 0 {
			f.Errorf("%d envelopes are unacknowledged", f.Unacknowledged())
		}
	})
}

func TestOversizedFrameEndsTheConnection(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.Inject(strings.Repeat(" ", 4<<20+1))
		if err := f.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "too big") {
			f.Errorf("Listen ended with %v", err)
		}
	})
}

func TestMentionArrivesOnce(t *testing.T) {
	runConnected(t, func(f *fixture) {
		m := f.mention(ann, "", "!status")
		if m.Text != "!status" || m.ReplyTo.Thread != m.ID {
			f.Errorf("got %+v", m)
		}
		time.Sleep(retryPeriod)
		f.wantReceived()
	})
}

func TestRoutineDisconnect(t *testing.T) {
	runConnected(t, func(f *fixture) {
		time.Sleep(time.Minute)
		f.Disconnect("refresh_requested")
		f.Say(ann, "in the gap")
		f.inbox.WaitConnected()
		f.wantReceived("in the gap") // and Listen has not returned

		f.Disconnect("refresh_requested")
		_ = f.inbox.WaitDisconnect() // A second disconnect so soon is not routine.
		f.inbox.WaitConnected()
		f.Disconnect("link_disabled")
		if err := f.inbox.WaitDisconnect(); !strings.Contains(err.Error(), "Socket Mode") {
			f.Errorf("Listen ended with %v", err)
		}
	})
}

// Slack neither repeats a click nor keeps it in history, so a gap between connections would lose it.
func TestNoClickIsLostAfterDisconnectWarning(t *testing.T) {
	runConnected(t, func(f *fixture) {
		content := channel.Content{Markdown: "May I?", Buttons: []channel.Button{{Label: "Yes", Value: "/allow 1"}}}
		_, err := f.bot.Send(f.Context(), channel.Post{To: channel.Address{Chat: ann}, Content: content})
		must(f, err)
		for range 2 {
			time.Sleep(time.Minute)
			f.Disconnect("warning")
			for range 4 { // The last click comes after the old connection has ended.
				f.Click(ann, ann, f.Bubbles(ann)[0], "Yes")
				f.wantReceived("/allow 1")
				time.Sleep(4 * time.Second)
			}
		}
		f.wantCount("apps.connections.open", 3)
		if f.Unacknowledged() > 0 {
			f.Errorf("%d envelopes are unacknowledged", f.Unacknowledged())
		}
	})
}

func TestThreads(t *testing.T) {
	runConnected(t, func(f *fixture) {
		want := func(m channel.Message, thread, quote string, ambient bool) {
			f.Helper()
			if m.ReplyTo.Thread != thread || m.Quote != quote || m.Ambient != ambient {
				f.Errorf("got %+v, want thread %q, quote %q, ambient %t", m, thread, quote, ambient)
			}
		}
		theirs := f.Post(channeltest.Post{User: bob, Chat: general, Text: "a < b", Ambient: true, File: channeltest.Picture}).ID
		want(f.inbox.NextMessage(), theirs, "", true)
		f.postAmbient(ann, theirs, "hm")
		want(f.inbox.NextMessage(), theirs, "", true)
		called := f.mention(ann, theirs, "why?")
		want(called, theirs, "a < b", false)
		if len(called.Attachments) != 1 {
			f.Errorf("the parent's file is not in %+v", called)
		}
		want(f.mention(bob, theirs, "and?"), theirs, "", false)

		digest := strings.Repeat("A long digest. ", 100) + "<end>"
		bots := f.send(channel.Address{Chat: general}, digest)
		f.postAmbient(ann, bots, "explain")
		want(f.inbox.NextMessage(), bots, digest, false)

		begun := f.mention(ann, "", "start").ID
		want(f.mention(ann, begun, "go on"), begun, "", false)
		f.wantCount("conversations.replies", 2)

		direct := f.Say(ann, "top").ID
		want(f.inbox.NextMessage(), "", "", false)
		f.Post(channeltest.Post{User: ann, Thread: direct, Text: "aside"})
		want(f.inbox.NextMessage(), direct, "top", false)

		f.restart(func() {})
		f.received()
		for _, thread := range []string{theirs, bots, begun} {
			want(f.mention(ann, thread, "again"), thread, "", false)
		}
	})
}

func TestClickKeepsItsThread(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.Say(ann, "hello")
		for _, to := range []channel.Address{f.inbox.NextMessage().ReplyTo, f.mention(ann, "", "hello").ReplyTo} {
			content := channel.Content{Markdown: "May I?", Buttons: []channel.Button{{Label: "Yes", Value: "/allow 1"}}}
			_, err := f.bot.Send(f.Context(), channel.Post{To: to, Content: content})
			must(f, err)
			f.Click(ann, to.Chat, f.Bubbles(to.Chat)[0], "Yes")
			if m := f.inbox.NextMessage(); m.ReplyTo != to {
				f.Errorf("a click came from %+v, want %+v", m.ReplyTo, to)
			}
		}
	})
}

func TestUnusualAttachments(t *testing.T) {
	runConnected(t, func(f *fixture) {
		f.deliverEvent(`"files": [{"id": "F1", "is_external": true}, {"id": "F2", "mode": "tombstone"}, {"id": "F3", "file_access": "check_file_info"}],
			"attachments": [{"text": "a link's preview"}, {"is_share": true, "text": "shared", "files": [{"id": "F4"}]}]`)
		m := f.inbox.NextMessage()
		if m.Unsupported == "" || m.Quote != "shared" || len(m.Attachments) != 2 || m.Attachments[0].Ref != "F3" || m.Attachments[1].Ref != "F4" {
			f.Errorf("got %+v", m)
		}
	})
}

func TestSharedMessageIsNeverTheSendersText(t *testing.T) {
	runConnected(t, func(f *fixture) {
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
			f.deliverEvent(fields)
			if m := f.inbox.NextMessage(); !reflect.DeepEqual(channel.Message{Text: m.Text, Quote: m.Quote, Forwarded: m.Forwarded}, want) {
				f.Errorf("%s came as %+v", fields, m)
			}
		}
	})
}
