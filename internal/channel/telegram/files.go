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
	// These are in bytes, by the smaller meaning of the reference's "MB".
	maxUpload = 50_000_000
	maxPhoto  = 10_000_000

	transferTimeout = 5 * time.Minute
)

// sendFile sends a picture as a photo, unless Telegram refuses its shape or cannot read it.
func (c *Channel) sendFile(ctx context.Context, to channel.Address, file *channel.File) (sent, error) {
	if (file.MediaType == "image/png" || file.MediaType == "image/jpeg") && file.Size <= maxPhoto {
		message, err := c.upload(ctx, "sendPhoto", "photo", to, file)
		if _, refused := errors.AsType[*channel.Refusal](err); !refused || !answered(err, "photo", "image") {
			return message, err
		}
	}
	return c.upload(ctx, "sendDocument", "document", to, file)
}

func (c *Channel) upload(ctx context.Context, method, field string, to channel.Address, file *channel.File) (sent, error) {
	fields := map[string]string{"chat_id": to.Chat}
	if to.Thread != "" {
		fields["message_thread_id"] = to.Thread
	}
	if quoted := replyAt(to); quoted != nil {
		encoded, err := json.Marshal(quoted)
		if err != nil {
			return sent{}, channel.Refuse(channel.Rejected, fmt.Errorf("%s: %w", method, err))
		}
		fields["reply_parameters"] = string(encoded)
	}
	request, err := channel.NewUploadRequest(ctx, file, c.api.methods+method, fields, field)
	if err != nil {
		return sent{}, err
	}
	return do[sent](c.api, method, request, transferTimeout)
}

// Fetch implements channel.Fetcher. A Ref is a file's id, which outlasts any link to the file.
func (c *Channel) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	file, err := call[struct {
		Path string `json:"file_path"`
	}](ctx, c.api, "getFile", map[string]string{"file_id": attachment.Ref}, time.Minute) // the server first fetches it itself
	switch {
	case answered(err, "file is too big"):
		return "", errors.New("the file is larger than the 20 MB that Telegram lets a bot download; send a smaller one, or a link to it")
	case err != nil:
		return "", err
	case !fs.ValidPath(file.Path):
		return "", errors.New("getFile gave no path to download; if url is your own Bot API server, run it without --local")
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.api.files+(&url.URL{Path: file.Path}).EscapedPath(), nil)
	if err != nil {
		return "", errBadURL
	}
	if _, err := c.api.Download(request, transferTimeout, w); err != nil {
		return "", fmt.Errorf("download a file: %w", c.api.withoutToken(err))
	}
	if attachment.Name == "" {
		name = path.Base(file.Path) // made up by Telegram, but with the right extension
	}
	return name, nil
}
