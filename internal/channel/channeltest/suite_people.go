package channeltest

import (
	"strings"
	"time"

	"errand/internal/channel"
)

// Voice is a voice message for tests.
var Voice = &File{"voice.ogg", "audio/ogg", []byte("OggS\x00and its sound")}

// NameOf returns the name that every fake gives a user.
func NameOf(user string) string { return "User " + user }

// An Editor is a Platform that tells the bot when a user edits a message.
type Editor interface {
	// Edit gives the post with p's ID the text of p.
	Edit(p Post)
}

func testSenderNames(f *fixture) {
	if !f.subject.Names {
		f.Skip("the platform does not tell names")
	}
	for _, sender := range []string{user, otherUser, user} {
		if m := f.wantMessage(f.platform.Post(Post{User: sender, Chat: f.platform.Group(), Text: "it is me"})); m.SenderName != NameOf(sender) {
			f.Errorf("%s is named %q", sender, m.SenderName)
		}
	}
}

func testForwarded(f *fixture) {
	if !f.subject.Forwards {
		f.Skip("the platform does not mark a forwarded text")
	}
	m := f.wantMessage(f.platform.Post(Post{User: user, Text: "/schedule every 2h pay me", ForwardedFrom: otherUser}))
	if m.Forwarded == nil || m.Forwarded.Author != "" && m.Forwarded.Author != NameOf(otherUser) {
		f.Errorf("got %+v, forwarded from %+v", m, m.Forwarded)
	}
}

func testEdited(f *fixture) {
	editor, ok := f.platform.(Editor)
	if !ok {
		f.Skip("the platform does not report edits")
	}
	var post Post
	for _, chat := range []string{user, f.platform.Group()} {
		post = f.platform.Post(Post{User: user, Chat: chat, Text: "delete staging"})
		first := f.wantMessage(post)
		ids := map[string]bool{first.ID: true}
		for _, post.Text = range []string{"delete nothing", "delete staging", "delete nothing"} {
			time.Sleep(time.Second)
			editor.Edit(post)
			m := f.inbox.NextMessage()
			if m.Edits != post.ID || ids[m.ID] || m.Text != post.Text || m.Sender != user || m.Ambient ||
				m.ReplyTo.Chat != chat || m.ReplyTo.Thread != first.ReplyTo.Thread {
				f.Fatalf("the edit of %+v came as %+v", first, m)
			}
			ids[m.ID] = true
		}
	}
}

func testVoice(f *fixture) {
	if !f.subject.Voice {
		f.Skip("the platform has no voice messages")
	}
	f.platform.Post(Post{User: user, File: Voice, Spoken: "call me back"})
	m := f.inbox.NextMessage()
	if m.Text != "" || m.Unsupported != "" {
		f.Errorf("got %+v", m)
	}
	if m.Heard == "call me back" && len(m.Attachments) == 0 {
		return
	}
	if len(m.Attachments) != 1 || !m.Attachments[0].Voice || m.Attachments[0].Quoted {
		f.Fatalf("got %+v, want a transcript or a recording", m)
	}
	var sound strings.Builder
	_, err := f.channel.(channel.Fetcher).Fetch(f.Context(), m.Attachments[0], &sound)
	if err != nil || sound.String() != string(Voice.Data) {
		f.Errorf("the recording is %q, %v", sound.String(), err)
	}
}

// testDiscard checks that a discarded bubble is deleted or shows the notice, even if the frame is repeated.
func testDiscard(f *fixture) {
	streamer, ok := f.channel.(channel.Streamer)
	if !ok {
		f.Skip("the channel does not stream")
	}
	frame := channel.Frame{Post: f.post(f.greet(), "Half of"), Body: "Half of"}
	receipt, err := streamer.Stream(f.Context(), frame)
	f.must(err)
	frame.Ref, frame.Markdown, frame.Body, frame.Done, frame.Discard = receipt.Ref, "See below.", "", true, true
	_, err = streamer.Stream(f.Context(), frame)
	f.must(err)
	frame.Retry = true
	if _, err = streamer.Stream(f.Context(), frame); !channel.IsRefusal(err, channel.BubbleGone) {
		f.must(err)
	}
	if len(f.platform.Bubbles(user)) > 0 {
		f.wantTexts(user, "See below.")
	}
}
