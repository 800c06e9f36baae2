package feishu

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"errand/internal/channel"
)

const (
	maxImageBytes = 10_000_000
	maxFileBytes  = 30_000_000
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp"}

// A fileKeys has one of its two keys set. It is both the response to an upload and the content of the
// message that shows the file.
type fileKeys struct {
	Image string `json:"image_key,omitempty"`
	File  string `json:"file_key,omitempty"`
}

// upload sends a file to Feishu, and returns the message that shows it: as an image if Feishu accepts it as
// one. The upload itself shows nothing in the chat, so every error is a Refusal.
func (c *Channel) upload(ctx context.Context, file *channel.File) (outgoingMessage, error) {
	if file.Size <= maxImageBytes && slices.Contains(imageTypes, file.MediaType) {
		if out, err := c.uploadAs(ctx, "image", file, map[string]string{"image_type": "message"}); !channel.IsPermanent(err) {
			return out, err
		}
	}
	return c.uploadAs(ctx, "file", file, map[string]string{"file_type": "stream", "file_name": file.Name})
}

func (c *Channel) uploadAs(ctx context.Context, kind string, file *channel.File, fields map[string]string) (outgoingMessage, error) {
	var response struct{ Data fileKeys }
	err := c.api.withToken(ctx, func(bearer string) error {
		return c.api.do(ctx, apiPrefix+"/im/v1/"+kind+"s", channel.Request{Authorization: bearer, Form: fields, File: file, FileField: kind}, &response)
	})
	if err != nil {
		return outgoingMessage{}, channel.AsRefusal(fmt.Errorf("upload %s: %w", file.Name, err))
	}
	return outgoingMessage{Kind: kind, Content: channel.EncodeJSON(response.Data)}, nil
}

// resourceRef returns the Ref of an image or a file in a message.
func resourceRef(kind, message, key string) string { return kind + "/" + message + "/" + key }

// Fetch implements channel.Fetcher. It sends requests only to the configured url.
func (c *Channel) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	parts := strings.Split(attachment.Ref, "/")
	if len(parts) != 3 || slices.ContainsFunc(parts, func(part string) bool { return !isValidID(part) }) {
		return "", fmt.Errorf("%.100q names no file of Feishu's", attachment.Ref)
	}
	path := apiPrefix + "/im/v1/messages/" + parts[1] + "/resources/" + parts[2] + "?type=" + parts[0]
	var response channel.Response
	err = c.api.withToken(ctx, func(bearer string) (err error) {
		response, err = c.api.httpClient.Download(ctx, channel.Request{URL: c.api.baseURL + path, Authorization: bearer}, w)
		if len(response.Body) > 0 {
			return cmp.Or(c.api.responseError(response), err)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("download from Feishu: %w", err)
	}
	return response.FileName(), nil
}
