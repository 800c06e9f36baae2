package dingtalk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"errand/internal/channel"
)

const maxFileBytes = 20_000_000

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/bmp"}

// sendFile uploads a file, which shows nothing in the chat, and then sends it.
func (c *Channel) sendFile(ctx context.Context, to channel.Address, file *channel.File) error {
	if slices.Contains(imageTypes, file.MediaType) {
		if id, err := c.upload(ctx, "image", file); err == nil {
			return c.sendAsRobot(ctx, to, "sampleImageMsg", map[string]string{"photoURL": id})
		} else if !channel.IsPermanent(err) {
			return err
		}
	}
	id, err := c.upload(ctx, "file", file)
	if err != nil {
		return err
	}
	extension := cmp.Or(strings.TrimPrefix(path.Ext(file.Name), "."), "file")
	return c.sendAsRobot(ctx, to, "sampleFile", map[string]string{"mediaId": id, "fileName": file.Name, "fileType": extension})
}

func (c *Channel) upload(ctx context.Context, kind string, file *channel.File) (id string, err error) {
	var response struct {
		ID string `json:"media_id"`
	}
	err = c.api.withToken(ctx, func(token string) error {
		address := c.api.uploadURL + "/media/upload?" + url.Values{"access_token": {token}, "type": {kind}}.Encode()
		return c.api.do(ctx, channel.Request{URL: address, File: file, FileField: "media"}, &response)
	})
	if err == nil && response.ID == "" {
		err = errors.New("the answer from DingTalk names no file")
	}
	if err != nil {
		return "", channel.AsRefusal(fmt.Errorf("upload %s: %w", file.Name, err))
	}
	return response.ID, nil
}

// Fetch implements channel.Fetcher. The attachment's Ref is a code, for which DingTalk gives a short-lived link.
func (c *Channel) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	var response struct{ DownloadURL string }
	params := map[string]string{"downloadCode": attachment.Ref, "robotCode": c.api.clientID}
	if err := c.api.call(ctx, http.MethodPost, "/v1.0/robot/messageFiles/download", params, &response); err != nil {
		return "", err
	}
	link := response.DownloadURL
	if rest, isPlain := strings.CutPrefix(link, "http://"); isPlain && c.api.usesTLS() {
		link = "https://" + rest // DingTalk's file store has both.
	}
	if _, err := c.api.Download(ctx, channel.Request{URL: link}, w); err != nil {
		return "", fmt.Errorf("download from DingTalk: %w", err)
	}
	return "", nil
}
