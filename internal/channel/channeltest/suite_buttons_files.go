package channeltest

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"errand/internal/channel"
)

// Picture and Document are files for tests. Document is large enough to need several chunks in any chunked
// upload.
var (
	Picture  = &File{"shot.png", "image/png", []byte("\x89PNG\r\n\x1a\n" + "and its pixels")}
	Document = &File{"季度 report \"v2\".pdf", "application/pdf", bytes.Repeat([]byte("%PDF-\x00\xff"), 160_001)}
)

func testButtons(f *fixture) {
	support := f.channel.Limits().Buttons
	if support == channel.NoButtons {
		f.Skip("the platform has no buttons")
	}
	choices := []channel.Button{{Label: "允许", Value: "/allow 0123456789abcdef-1"}, {Label: "Deny <all>", Value: "/deny 0123456789abcdef-1"}}
	group := f.platform.Group()
	to := f.wantMessage(f.platform.Post(Post{User: user, Chat: group, Text: "ask us"})).ReplyTo
	post := f.post(to, "May I?")
	post.Buttons = choices
	_, err := f.channel.Send(f.Context(), post)
	f.must(err)
	want := []string{"May I?"}
	if streamer, ok := f.channel.(channel.Streamer); ok && support == channel.ButtonsInline {
		frame := channel.Frame{Post: f.post(to, "Let me see"), Body: "Let me see"}
		receipt, err := streamer.Stream(f.Context(), frame)
		f.must(err)
		frame.Ref, frame.Done, frame.Body, frame.Markdown, frame.Buttons = receipt.Ref, true, "And this?", "And this?", choices
		_, err = streamer.Stream(f.Context(), frame)
		f.must(err)
		want = append(want, "And this?")
	}
	f.wantTexts(group, want...)

	// Buttons still work after a restart, and each click is a separate message.
	f.restart(func() {})
	ids := map[string]bool{}
	for _, bubble := range f.platform.Bubbles(group) {
		if !slices.Equal(bubble.Buttons, choices) {
			f.Fatalf("the buttons are %q", bubble.Buttons)
		}
		for i, clicker := range []string{user, otherUser, otherUser} {
			f.platform.Click(clicker, group, bubble, choices[min(i, 1)].Label)
			m := f.inbox.NextMessage()
			for m.Text == "ask us" { // The platform may deliver this message again after the restart.
				m = f.inbox.NextMessage()
			}
			if m.Text != choices[min(i, 1)].Value || m.Sender != clicker || m.Ambient || ids[m.ID] || m.ReplyTo.Chat != group || !m.ReplyTo.Group {
				f.Fatalf("click %d came as %+v", i, m)
			}
			ids[m.ID], to = true, m.ReplyTo
		}
	}
	f.must(f.send(to, "Noted."))
	f.wantTexts(group, append(want, "Noted.")...)
}

func testEditsSent(f *fixture) {
	if !f.channel.Limits().EditsSent {
		f.Skip("the platform cannot edit a finished message")
	}
	streamer, group := f.channel.(channel.Streamer), f.platform.Group()
	to := f.wantMessage(f.platform.Post(Post{User: user, Chat: group, Text: "ask us"})).ReplyTo
	var refs []string
	for _, withDraft := range []bool{false, true} {
		frame := channel.Frame{Post: f.post(to, "Let me see"), Body: "Let me see"}
		if withDraft {
			receipt, err := streamer.Stream(f.Context(), frame)
			f.must(err)
			frame.Ref = receipt.Ref
		}
		frame.Done, frame.Body, frame.Markdown, frame.Buttons = true, "May I?", "May I?", []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		receipt, err := streamer.Stream(f.Context(), frame)
		f.must(err)
		refs = append(refs, cmp.Or(frame.Ref, receipt.Ref))
	}
	f.restart(func() {})
	for _, ref := range refs {
		_, err := streamer.Stream(f.Context(), channel.Frame{Post: f.post(to, "Allowed."), Ref: ref, Body: "Allowed.", Done: true})
		f.must(err)
	}
	f.wantTexts(group, "Allowed.", "Allowed.")
	for _, bubble := range f.platform.Bubbles(group) {
		if len(bubble.Buttons) > 0 {
			f.Errorf("the buttons %q are left", bubble.Buttons)
		}
	}
}

type fullDisk struct{}

var errFullDisk = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFullDisk }

func testInboundFiles(f *fixture) {
	posts := []Post{{User: user, File: Picture}, {User: user, File: Picture, Text: "what is this?"}, {User: user, File: Document}}
	var attachments []channel.Attachment
	for _, post := range posts {
		m := f.wantMessage(f.platform.Post(post))
		if len(m.Attachments) != 1 || m.Unsupported != "" {
			f.Fatalf("got %+v", m)
		}
		attachments = append(attachments, m.Attachments[0])
	}

	f.restart(func() {})
	fetcher := f.channel.(channel.Fetcher)
	for i, attachment := range attachments {
		var data bytes.Buffer
		name, err := fetcher.Fetch(f.Context(), attachment, &data)
		f.must(f.checkNoSecret(err))
		if file := posts[i].File; !bytes.Equal(data.Bytes(), file.Data) || file == Document && name != file.Name && attachment.Name != file.Name {
			f.Errorf("%s came as %d bytes, named %q and %q", file.Name, data.Len(), attachment.Name, name)
		}
	}
	if _, err := fetcher.Fetch(f.Context(), attachments[2], fullDisk{}); !errors.Is(f.checkNoSecret(err), errFullDisk) {
		f.Errorf("got %v, want the writer's error", err)
	}
}

func testOutboundFiles(f *fixture) {
	limits := f.channel.Limits()
	if limits.MaxFile == 0 {
		f.Skip("the platform takes no files")
	}
	to, dir := f.greet(), f.TempDir()
	for i, file := range []*File{Picture, Document} {
		post := f.post(to, "")
		post.File = &channel.File{Name: file.Name, MediaType: file.MediaType, Path: filepath.Join(dir, "file"), Size: int64(len(file.Data))}
		f.must(os.WriteFile(post.File.Path, file.Data, 0o600))
		_, err := f.channel.Send(f.Context(), post)
		f.must(f.checkNoSecret(err))
		if limits.KeyedFiles {
			post.Retry = true
			_, err = f.channel.Send(f.Context(), post)
			f.must(err)
		}
		bubbles := f.platform.Bubbles(user)
		if len(bubbles) != i+1 || bubbles[i].File == nil || !bytes.Equal(bubbles[i].File.Data, file.Data) {
			f.Fatalf("after %s the chat shows %s", file.Name, bubbles)
		}
		if name := bubbles[i].File.Name; file == Document && name != file.Name {
			f.Errorf("%q came as %q", file.Name, name)
		}
	}

	gone := f.post(to, "")
	gone.File = &channel.File{Name: "gone.txt", MediaType: "text/plain", Path: filepath.Join(dir, "gone"), Size: 1}
	_, err := f.channel.Send(f.Context(), gone)
	_ = WantRefusal(f, err, channel.Rejected)
}
