// Package transcribe turns speech into text, with any server that has OpenAI's route /audio/transcriptions.
package transcribe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/text/redact"
)

const (
	defaultModel = "whisper-1"
	route        = "/audio/transcriptions"
	checkTimeout = 15 * time.Second
	// maxText is the length of the longest transcript, in bytes. An hour of speech has about 60 kB.
	maxText = 512 << 10
)

// A Client uses one server. It is safe for concurrent use.
type Client struct {
	settings config.Transcribe
	http     channel.HTTPClient
}

// New returns a Client that connects through client. It does no I/O.
func New(settings config.Transcribe, client *http.Client) Client {
	return Client{settings, channel.NewHTTPClient("the transcribe server", client)}
}

func (c Client) newRequest() channel.Request {
	request := channel.Request{Method: http.MethodPost, URL: strings.TrimSuffix(strings.TrimRight(c.settings.URL, "/"), route) + route}
	if c.settings.Key != "" {
		request.Authorization = "Bearer " + string(c.settings.Key)
	}
	return request
}

// Check tries the address and the key. It sends no recording, so a server that works refuses the request as invalid.
func (c Client) Check(ctx context.Context) error {
	request := c.newRequest()
	request.Timeout = checkTimeout
	response, err := c.http.Do(ctx, request)
	if err != nil {
		return err
	}
	switch status := response.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("the server answered HTTP %d; check key under transcribe", status)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3, status > http.StatusInternalServerError:
		return fmt.Errorf("the server answered HTTP %d; check url under transcribe", status)
	}
	return nil
}

// Transcribe returns the words of a recording. It fails if there are none.
func (c Client) Transcribe(ctx context.Context, voice channel.File) (string, error) {
	if voice.MediaType == "application/ogg" { // Servers go by the extension, and many do not know .oga or .opus.
		voice.Name, voice.MediaType = strings.TrimSuffix(voice.Name, path.Ext(voice.Name))+".ogg", "audio/ogg"
	}
	request := c.newRequest()
	request.Form = map[string]string{"model": cmp.Or(c.settings.Model, defaultModel), "response_format": "json"}
	request.File, request.FileField = &voice, "file"
	if c.settings.Language != "" {
		request.Form["language"] = c.settings.Language
	}
	response, err := c.http.Do(ctx, request)
	if err != nil {
		return "", err
	}
	var result struct{ Text *string }
	if response.Status != http.StatusOK || json.Unmarshal(response.Body, &result) != nil || result.Text == nil {
		detail := redact.Excerpt(channel.MaskSecret(string(response.Body), string(c.settings.Key)), 200)
		return "", fmt.Errorf("the server answered HTTP %d with no text (%s); check url, model and key under transcribe", response.Status, detail)
	}
	switch text := strings.TrimSpace(*result.Text); {
	case text == "":
		return "", errors.New("no words were heard in it; say it again, or type it")
	case len(text) > maxText:
		return "", fmt.Errorf("its text is over the limit of %d KiB; send a shorter recording", maxText>>10)
	default:
		return text, nil
	}
}
