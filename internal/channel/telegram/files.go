package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"time"

	"errand/internal/channel"
)

const (
	// The Bot API reference gives these limits in "MB", which is read here as the smaller, decimal unit.
	maxUpload = 50_000_000
	maxPhoto  = 10_000_000
)

// sendFile sends a picture as a photo. It sends other files as documents, and also pictures that Telegram
// rejects as photos.
func (c *Channel) sendFile(ctx context.Context, to channel.Address, file *channel.File) (sendResult, error) {
	if (file.MediaType == "image/png" || file.MediaType == "image/jpeg") && file.Size <= maxPhoto {
		message, err := c.upload(ctx, "sendPhoto", "photo", to, file)
		if !channel.IsRefusal(err) || !errorMentions(err, "photo", "image") {
			return message, err
		}
	}
	return c.upload(ctx, "sendDocument", "document", to, file)
}

func (c *Channel) upload(ctx context.Context, method, field string, to channel.Address, file *channel.File) (sendResult, error) {
	fields := map[string]string{"chat_id": to.Chat}
	if to.Thread != "" {
		fields["message_thread_id"] = to.Thread
	}
	if quoted := replyParamsFor(to); quoted != nil {
		fields["reply_parameters"] = channel.EncodeJSON(quoted)
	}
	return do[sendResult](ctx, c.api, method, channel.Request{Form: fields, File: file, FileField: field})
}

// Fetch implements channel.Fetcher. The attachment's Ref is a file id, which stays valid longer than a
// download link.
func (c *Channel) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	file, err := call[struct {
		Path string `json:"file_path"`
	}](ctx, c.api, "getFile", map[string]string{"file_id": attachment.Ref}, time.Minute) // The server downloads the file before it responds.
	switch {
	case errorMentions(err, "file is too big"):
		return "", errors.New("the file is larger than the 20 MB that Telegram lets a bot download; send a smaller one, or a link to it")
	case err != nil:
		return "", err
	case !fs.ValidPath(file.Path):
		return "", errors.New("getFile gave no path to download; if url is your own Bot API server, run it without --local")
	}

	link := c.api.fileURL + (&url.URL{Path: file.Path}).EscapedPath()
	if _, err := c.api.Download(ctx, channel.Request{URL: link}, w); err != nil {
		return "", fmt.Errorf("download a file: %w", c.api.redactError(err))
	}
	if attachment.Name == "" {
		name = path.Base(file.Path) // Telegram generates this name, but its extension is correct.
	}
	return name, nil
}

// media has the fields of a message other than text. An animation also has its Document set.
type media struct {
	Photo                         []remoteFile // These are the sizes of one picture.
	Document, Voice, Audio, Video *remoteFile
	VideoNote                     *remoteFile `json:"video_note"`

	card
	Story       present
	RichMessage present `json:"rich_message"`
}

type remoteFile struct {
	ID        string `json:"file_id"`
	Name      string `json:"file_name"`
	MediaType string `json:"mime_type"`
	Size      int64  `json:"file_size"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
}

func (m *media) attachments() (found []channel.Attachment) {
	add := func(f *remoteFile, defaultType string) {
		if f != nil && f.ID != "" {
			found = append(found, channel.Attachment{Ref: f.ID, Name: f.Name, MediaType: cmp.Or(f.MediaType, defaultType), Size: f.Size, Voice: f == m.Voice})
		}
	}
	if len(m.Photo) > 0 {
		largest := slices.MaxFunc(m.Photo, func(a, b remoteFile) int { return cmp.Compare(a.Width+a.Height, b.Width+b.Height) })
		add(&largest, "image/jpeg")
	}
	add(m.Document, "")
	add(m.Voice, "audio/ogg")
	add(m.Audio, "")
	add(m.Video, "video/mp4")
	add(m.VideoNote, "video/mp4")
	return found
}

func (m *media) unsupported() string {
	if m.Story {
		return "story"
	}
	if m.RichMessage {
		return "rich message"
	}
	return ""
}
