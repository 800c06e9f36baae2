package channeltest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"errand/internal/channel"
)

// Picture and Document are files that a test can attach. The second spans the chunks of any upload.
var (
	Picture  = &File{"shot.png", "image/png", []byte("\x89PNG\r\n\x1a\n" + "and its pixels")}
	Document = &File{"季度 report \"v2\".pdf", "application/pdf", bytes.Repeat([]byte("%PDF-\x00\xff"), 160_001)}
)

func buttons(b *bench) {
	place := b.channel.Limits().Buttons
	if place == channel.NoButtons {
		b.Skip("the platform has no buttons")
	}
	choices := []channel.Button{{Label: "允许", Value: "/allow 0123456789abcdef-1"}, {Label: "Deny <all>", Value: "/deny 0123456789abcdef-1"}}
	group := b.platform.Group()
	to := b.wantMessage(b.platform.Post(Post{User: user, Chat: group, Text: "ask us"})).ReplyTo
	post := b.post(to, "May I?")
	post.Buttons = choices
	_, err := b.channel.Send(b.Context(), post)
	b.must(err)
	want := []string{"May I?"}
	if streamer, ok := b.channel.(channel.Streamer); ok && place == channel.ButtonsInline {
		frame := channel.Frame{Post: b.post(to, "Let me see"), Body: "Let me see"}
		receipt, err := streamer.Stream(b.Context(), frame)
		b.must(err)
		frame.Ref, frame.Done, frame.Body, frame.Markdown, frame.Buttons = receipt.Ref, true, "And this?", "And this?", choices
		_, err = streamer.Stream(b.Context(), frame)
		b.must(err)
		want = append(want, "And this?")
	}
	b.wantTexts(group, want...)

	// Buttons outlive the process, and each click is a message of its own.
	b.restart(func() {})
	ids := map[string]bool{}
	for _, bubble := range b.platform.Bubbles(group) {
		if !slices.Equal(bubble.Buttons, choices) {
			b.Fatalf("the buttons are %q", bubble.Buttons)
		}
		for i, clicker := range []string{user, other, other} {
			b.platform.Click(clicker, group, bubble, choices[min(i, 1)].Label)
			m := b.inbox.NextMessage()
			for m.Text == "ask us" { // a new process may be given it again
				m = b.inbox.NextMessage()
			}
			if m.Text != choices[min(i, 1)].Value || m.Sender != clicker || m.Ambient || ids[m.ID] || m.ReplyTo.Chat != group || !m.ReplyTo.Group {
				b.Fatalf("click %d came as %+v", i, m)
			}
			ids[m.ID], to = true, m.ReplyTo
		}
	}
	b.must(b.send(to, "Noted."))
	b.wantTexts(group, append(want, "Noted.")...)
}

type fullDisk struct{}

var errFullDisk = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFullDisk }

func inboundFiles(b *bench) {
	posts := []Post{{User: user, File: Picture}, {User: user, File: Picture, Text: "what is this?"}, {User: user, File: Document}}
	var attachments []channel.Attachment
	for _, post := range posts {
		m := b.wantMessage(b.platform.Post(post))
		if len(m.Attachments) != 1 || m.Unsupported != "" {
			b.Fatalf("got %+v", m)
		}
		attachments = append(attachments, m.Attachments[0])
	}

	b.restart(func() {})
	fetcher := b.channel.(channel.Fetcher)
	for i, attachment := range attachments {
		var data bytes.Buffer
		name, err := fetcher.Fetch(b.Context(), attachment, &data)
		b.must(b.discreet(err))
		if file := posts[i].File; !bytes.Equal(data.Bytes(), file.Data) || file == Document && name != file.Name && attachment.Name != file.Name {
			b.Errorf("%s came as %d bytes, named %q and %q", file.Name, data.Len(), attachment.Name, name)
		}
	}
	if _, err := fetcher.Fetch(b.Context(), attachments[2], fullDisk{}); !errors.Is(b.discreet(err), errFullDisk) {
		b.Errorf("got %v, want the writer's error", err)
	}
}

func outboundFiles(b *bench) {
	limits := b.channel.Limits()
	if limits.MaxFile == 0 {
		b.Skip("the platform takes no files")
	}
	to, dir := b.greet(), b.TempDir()
	for i, file := range []*File{Picture, Document} {
		post := b.post(to, "")
		post.File = &channel.File{Name: file.Name, MediaType: file.MediaType, Path: filepath.Join(dir, "file"), Size: int64(len(file.Data))}
		b.must(os.WriteFile(post.File.Path, file.Data, 0o600))
		_, err := b.channel.Send(b.Context(), post)
		b.must(b.discreet(err))
		if limits.KeyedFiles {
			post.Retry = true
			_, err = b.channel.Send(b.Context(), post)
			b.must(err)
		}
		bubbles := b.platform.Bubbles(user)
		if len(bubbles) != i+1 || bubbles[i].File == nil || !bytes.Equal(bubbles[i].File.Data, file.Data) {
			b.Fatalf("after %s the chat shows %s", file.Name, bubbles)
		}
		if name := bubbles[i].File.Name; file == Document && name != file.Name {
			b.Errorf("%q came as %q", file.Name, name)
		}
	}

	gone := b.post(to, "")
	gone.File = &channel.File{Name: "gone.txt", MediaType: "text/plain", Path: filepath.Join(dir, "gone"), Size: 1}
	_, err := b.channel.Send(b.Context(), gone)
	_ = WantRefusal(b, err, channel.Rejected)
}
