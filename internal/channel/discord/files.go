package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"errand/internal/channel"
)

type attachment struct {
	ID       snowflake `json:"id"`
	Filename string    `json:"filename"`
	// Title is the original name without its extension. It is set if Discord had to simplify the name.
	Title     string `json:"title"`
	MediaType string `json:"content_type"`
	Size      int64  `json:"size"`
	URL       string `json:"url"`
	// Waveform is set only for a voice message.
	Waveform string `json:"waveform"`
}

// A fileRef is the content of an Attachment's Ref. The URL expires, so the ids are kept to fetch a new URL.
type fileRef struct {
	ChannelID snowflake `json:"channel"`
	MessageID snowflake `json:"message"`
	ID        snowflake `json:"id"`
	URL       string    `json:"url"`
}

// files returns the attachments of m, and of the messages that it replies to or forwards.
func (m *message) files() []attachment {
	files := slices.Concat(m.Attachments, m.parent().Attachments)
	for _, snapshot := range slices.Concat(m.Forwards, m.parent().Forwards) {
		files = append(files, snapshot.Message.Attachments...)
	}
	return files
}

func (m *message) attachments() (attachments []channel.Attachment) {
	for i, a := range m.files() {
		name := a.Filename
		if a.Title != "" {
			extension := path.Ext(name)
			name = strings.TrimSuffix(a.Title, extension) + extension
		}
		ref := channel.EncodeJSON(fileRef{m.ChannelID, m.ID, a.ID, a.URL})
		isOwn := i < len(m.Attachments)
		isVoice := a.Waveform != "" || isOwn && m.Flags&voiceFlag != 0
		attachments = append(attachments, channel.Attachment{Ref: ref, Name: name, MediaType: a.MediaType, Size: a.Size, Voice: isVoice, Quoted: isVoice && !isOwn})
	}
	return attachments
}

// Fetch implements channel.Fetcher.
func (c *Channel) Fetch(ctx context.Context, file channel.Attachment, w io.Writer) (name string, err error) {
	var ref fileRef
	if json.Unmarshal([]byte(file.Ref), &ref) != nil {
		return "", errors.New("this attachment is not one of Discord's")
	}
	status, err := c.download(ctx, ref.URL, w)
	if status != http.StatusNotFound && status != http.StatusForbidden {
		return "", err
	}
	var m message
	if err := c.api.call(ctx, http.MethodGet, ref.ChannelID.channelPath()+"/messages/"+ref.MessageID.String(), nil, &m); err != nil {
		return "", fmt.Errorf("renew the link to a file: %w", err)
	}
	for _, a := range m.files() {
		if a.ID == ref.ID {
			_, err = c.download(ctx, a.URL, w)
			return "", err
		}
	}
	return "", errors.New("the file has been removed from its message; send it again")
}

// download fetches a signed link. It sends no credentials.
func (c *Channel) download(ctx context.Context, link string, w io.Writer) (status int, err error) {
	if !c.api.isTrustedURL(link, "discordapp.com", "discordapp.net") {
		return 0, errors.New("the file's link does not lead to Discord, so it was not followed")
	}
	response, err := c.api.httpClient.Download(ctx, channel.Request{URL: link, Header: commonHeader}, w)
	if err != nil {
		err = fmt.Errorf("download a file: %w", err)
	}
	return response.Status, err
}
