package wecom_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/wecom/wecomtest"
)

var choices = []channel.Button{{Label: "Allow", Value: "/allow 1"}, {Label: "Deny", Value: "/deny 1"}}

func (f fixture) send(post channel.Post) error {
	_, err := f.bot.Send(f.t.Context(), post)
	return err
}

func (f fixture) sendFile(mediaType string, size int) error {
	file := &channel.File{Name: "file", MediaType: mediaType, Path: filepath.Join(f.t.TempDir(), "file"), Size: int64(size)}
	must(f.t, os.WriteFile(file.Path, slices.Concat(channeltest.Picture.Data, make([]byte, size))[:size], 0o600))
	return f.send(channel.Post{To: f.to, File: file})
}

func TestCardIsShownOnce(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		post := channel.Post{To: f.to, Key: "key-1", Content: channel.Content{Markdown: strings.Repeat("问", 100), Buttons: choices}}
		f.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
		channeltest.WantUnknown(t, f.send(post))
		_ = channeltest.WantRefusal(t, f.send(post), channel.Rejected)
		post.Retry = true
		must(t, f.send(post))
		f.wantBubble(post.Markdown, false)
	})
}

func TestClickIsAnsweredWithTheSameCard(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		must(t, f.send(channel.Post{To: f.to, Key: "key-1", Content: channel.Content{Markdown: "May I?", Buttons: choices}}))
		f.inbox.Failing.Store(true) // The click must be answered even if it cannot be stored.
		f.Click(user, user, f.Bubbles(user)[0], "Deny")
		synctest.Wait()
		if b := f.Bubbles(user)[0]; len(b.Frames) != 2 || b.Text != "May I?" || !slices.Equal(b.Buttons, choices) {
			t.Errorf("the card is now %+v", b)
		}
		f.inbox.Failing.Store(false)
		if m := f.inbox.NextMessage(); m.Text != "/deny 1" || m.ReplyTo != (channel.Address{Chat: user}) {
			t.Errorf("got %+v", m)
		}
	})
}

func TestTypedAddressMayBeAGroup(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "hello"})
		must(t, f.send(channel.Post{To: channel.Address{Chat: f.Group()}, Content: channel.Content{Markdown: "news"}}))
		if bubbles := f.Bubbles(f.Group()); len(bubbles) != 1 {
			t.Errorf("the group shows %s", bubbles)
		}
	})
}

func TestUploads(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		for i, test := range []struct {
			mediaType string
			size      int
			shownAs   string
		}{{"image/png", 100, "image/png"}, {"image/svg+xml", 100, ""}, {"text/plain", 512 << 10, ""}} {
			must(t, f.sendFile(test.mediaType, test.size))
			if file := f.Bubbles(user)[i].File; len(file.Data) != test.size || file.MediaType != test.shownAs {
				t.Errorf("%+v came as %d bytes of %q", test, len(file.Data), file.MediaType)
			}
		}
		_ = channeltest.WantRefusal(t, f.sendFile("text/plain", 4), channel.Rejected)
		shrunk := &channel.File{Name: "file", Path: "send_test.go", Size: 1 << 20}
		_ = channeltest.WantRefusal(t, f.send(channel.Post{To: f.to, File: shrunk}), channel.Rejected)

		f.Mute(true) // an upload that is not confirmed has shown nothing
		_ = channeltest.WantRefusal(t, f.sendFile("text/plain", 100), channel.Unavailable)
		f.Mute(false)
		f.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
		channeltest.WantUnknown(t, f.sendFile("text/plain", 100))
	})
}

func TestFilesThatAreQuotedOrOld(t *testing.T) {
	runConnected(t, wecomtest.Options{}, func(t *testing.T, f fixture) {
		clip := &channeltest.File{Name: "a+b 100%.mp4", MediaType: "video/mp4", Data: bytes.Repeat([]byte{32}, 64)}
		f.Post(channeltest.Post{User: user, Chat: f.Group(), Text: "what is this?", File: clip})
		m := f.inbox.NextMessage()
		var data bytes.Buffer
		name, err := f.bot.Fetch(t.Context(), m.Attachments[0], &data)
		must(t, err)
		if m.Text != "what is this?" || name != clip.Name || !bytes.Equal(data.Bytes(), clip.Data) {
			t.Errorf("got %+v, and %q with %q", m, name, &data)
		}
		time.Sleep(6 * time.Minute)
		if _, err := f.bot.Fetch(t.Context(), m.Attachments[0], io.Discard); err == nil || !strings.Contains(err.Error(), "send the file again") {
			t.Errorf("got %v", err)
		}
	})
}
