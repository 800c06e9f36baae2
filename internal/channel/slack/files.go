package slack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"errand/internal/channel"
)

// A file is a file object from a message or from files.info.
type file struct {
	ID, Name, Mimetype, Mode string
	Size                     int64
	// External marks a link to another service, such as Google Drive.
	External bool   `json:"is_external"`
	URL      string `json:"url_private"`
	// A voice message has the Subtype slack_audio, and may have a transcript or the start of one.
	Subtype       string
	Transcription struct {
		Preview struct {
			Content string
			HasMore bool `json:"has_more"`
		}
	}
}

// upload shares a file in three steps. Only the last step shows anything in the chat.
func (c *Channel) upload(ctx context.Context, at destination, f *channel.File) error {
	var slot struct {
		URL string `json:"upload_url"`
		ID  string `json:"file_id"`
	}
	if err := c.botAPI.call(ctx, "files.getUploadURLExternal", params{"filename": f.Name, "length": strconv.FormatInt(f.Size, 10)}, &slot); err != nil {
		return channel.AsRefusal(err)
	}
	// Slack already has the real name, and some form parsers reject a name with a quotation mark.
	part := *f
	part.Name = strings.ReplaceAll(f.Name, `"`, "'")
	response, err := c.botAPI.Do(ctx, channel.Request{URL: slot.URL, File: &part, FileField: "filename"}) // The upload URL needs no token.
	if err == nil && response.Status != http.StatusOK {
		err = c.botAPI.UnexpectedResponse(response)
	}
	if err != nil {
		return channel.AsRefusal(fmt.Errorf("upload %s: %w", f.Name, err))
	}
	files := []params{{"id": slot.ID, "title": f.Name}}
	return c.botAPI.call(ctx, "files.completeUploadExternal", params{"files": channel.EncodeJSON(files), "channel_id": at.conversation, "thread_ts": at.thread}, nil)
}

// Fetch implements channel.Fetcher. The attachment's Ref is the file's id, because in a channel that is
// shared between workspaces the event holds nothing else.
func (c *Channel) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	var info struct{ File file }
	if err := c.botAPI.call(ctx, "files.info", params{"file": attachment.Ref}, &info); err != nil {
		return "", err
	}
	link, err := url.Parse(info.File.URL)
	if err != nil || info.File.External || !isSlackFileURL(c.botAPI.baseURL, link) {
		return "", errors.New("the file is not stored on Slack; upload a copy of it instead")
	}
	if _, err := c.botAPI.Download(ctx, channel.Request{URL: info.File.URL, Authorization: "Bearer " + c.botAPI.token}, w); err != nil {
		return "", fmt.Errorf("download the file: %w", err)
	}
	return info.File.Name, nil
}

// isSlackFileURL reports whether u points to Slack's own file storage, and so may receive the token. The
// check is needed because whoever adds an external file chooses its URL.
func isSlackFileURL(base string, u *url.URL) bool {
	service, err := url.Parse(base)
	return err == nil && u.Scheme == service.Scheme && (u.Host == service.Host || u.Host == "files."+service.Host) &&
		strings.HasPrefix(path.Clean(u.Path), "/files-pri/")
}
