package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"time"

	"errand/internal/channel"
)

const (
	// The Bot API reference gives these limits in "MB", which is read here as the smaller, decimal unit.
	maxUpload = 50_000_000
	maxPhoto  = 10_000_000

	transferTimeout = 5 * time.Minute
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
		encoded, err := json.Marshal(quoted)
		if err != nil {
			return sendResult{}, channel.Refuse(channel.Rejected, fmt.Errorf("%s: %w", method, err))
		}
		fields["reply_parameters"] = string(encoded)
	}
	request, err := channel.NewUploadRequest(ctx, file, c.api.methodURL+method, fields, field)
	if err != nil {
		return sendResult{}, err
	}
	return do[sendResult](c.api, method, request, transferTimeout)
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

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.api.fileURL+(&url.URL{Path: file.Path}).EscapedPath(), nil)
	if err != nil {
		return "", errBadURL
	}
	if _, err := c.api.Download(request, transferTimeout, w); err != nil {
		return "", fmt.Errorf("download a file: %w", c.api.redactError(err))
	}
	if attachment.Name == "" {
		name = path.Base(file.Path) // Telegram generates this name, but its extension is correct.
	}
	return name, nil
}
