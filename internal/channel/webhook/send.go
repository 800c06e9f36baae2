package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

const (
	typeSend  = "message.send"
	typeDraft = "message.draft"
	typeFile  = "file.send"
	typePing  = "ping"
)

// A destination has the fields that every event for a chat includes.
type destination struct {
	Key     string `json:"key"`
	Chat    string `json:"chat"`
	Thread  string `json:"thread,omitempty"`
	Context string `json:"context,omitempty"`
}

func newDestination(post channel.Post) destination {
	// A post without a key gets a random key. Otherwise the bridge would treat all such posts as duplicates.
	return destination{Key: cmp.Or(post.Key, rand.Text()), Chat: post.To.Chat, Thread: post.To.Thread, Context: post.To.Reply}
}

type textData struct {
	destination
	Format  string   `json:"format"`
	Text    string   `json:"text"`
	Buttons []button `json:"buttons,omitempty"`
}

type button struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

func newTextData(post channel.Post) textData {
	t := textData{destination: newDestination(post), Format: "markdown", Text: render(post.Content)}
	if post.Plain {
		t.Format = "plain"
	}
	for _, b := range post.Buttons {
		t.Buttons = append(t.Buttons, button(b))
	}
	return t
}

func (a *adapter) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	if post.File != nil {
		return channel.Receipt{}, a.sendFile(ctx, newDestination(post), post.File)
	}
	t := newTextData(post)
	return channel.Receipt{}, a.post(ctx, t.Key, encodeEvent(typeSend, t))
}

type streamingAdapter struct{ *adapter }

// Stream sends a draft. It closes a bubble with an ordinary message, which replaces the drafts with the same
// key.
func (a streamingAdapter) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	if frame.Done {
		return a.Send(ctx, frame.Post)
	}
	t := newTextData(frame.Post)
	return channel.Receipt{}, a.post(ctx, t.Key+"_"+rand.Text(), encodeEvent(typeDraft, t))
}

func (a *adapter) Probe(ctx context.Context) (confirmed string, err error) {
	if err := a.post(ctx, "ping_"+rand.Text(), encodeEvent(typePing, struct{}{})); err != nil {
		return "", err
	}
	return "the bridge takes a signed ping", nil
}

// encodeEvent returns JSON without a final newline. A shell would strip that, which would break the signature.
func encodeEvent[Data any](kind string, data Data) []byte {
	return []byte(channel.EncodeJSON(event[Data]{kind, data}))
}

func (a *adapter) post(ctx context.Context, id string, body []byte) error {
	signer := a.key.signerForNow(id)
	signer.Write(body)
	return a.postSigned(ctx, signer, channel.Request{Body: bytes.NewReader(body)})
}

// postSigned posts a request to the bridge. The bytes of its body must already have been written to signer.
func (a *adapter) postSigned(ctx context.Context, signer signer, request channel.Request) error {
	request.URL, request.Header = a.url.String(), signer.header()
	response, err := a.client.Do(ctx, request)
	if err != nil {
		return err
	}
	return responseError(response)
}

// responseError converts the bridge's response to an error. A message is rejected permanently only for a
// status that a bridge returns on purpose, because a wrong url, secret or proxy can be fixed.
func responseError(response channel.Response) error {
	status := response.Status
	if status >= http.StatusOK && status < http.StatusMultipleChoices {
		return nil
	}
	var p problem
	_ = json.Unmarshal(response.Body, &p) // The body is optional.
	err := fmt.Errorf("the bridge answered HTTP %d", status)
	if p.Detail != "" {
		err = fmt.Errorf("%w: %q", err, redact.Truncate(p.Detail, 300))
	}

	reason := channel.Unavailable
	switch {
	case status == http.StatusUnprocessableEntity && p.Code == "bad_markup":
		reason = channel.BadMarkup
	case status == http.StatusUnprocessableEntity && p.Code == "draft_gone":
		reason = channel.BubbleGone
	case status == http.StatusUnprocessableEntity, status == http.StatusGone, status == http.StatusRequestEntityTooLarge:
		reason = channel.Rejected
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		err = fmt.Errorf("%w; check that it has the same secret, and the right time", err)
	case status < http.StatusBadRequest, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		err = fmt.Errorf("%w; check url", err)
	case status >= http.StatusInternalServerError && status != http.StatusServiceUnavailable:
		return &channel.ServerError{Err: err}
	}
	return &channel.Refusal{Reason: reason, RetryAfter: response.RetryAfter(), Err: err}
}

// render disables tags and mentions as far as possible without knowing the platform, so that even a minimal
// bridge is safe. Plain text is not escaped. A bridge gets it only after it has asked for it.
func render(content channel.Content) string {
	src := decode.Repair(content.Markdown)
	if content.Plain {
		return src
	}
	return markdown.EscapeTags(markdown.MapOutsideCode(src, breakMentions))
}

// size returns the rendered length in UTF-8 bytes, which is at least the length in any platform's characters.
// Plain text is never longer, because rendering only adds characters.
func size(src string) int { return len(render(channel.Content{Markdown: src})) }

// breakMentions puts a zero-width space after each "@" that begins a word. E-mail addresses and links such as
// https://example.com/@name are not changed.
func breakMentions(text string) string {
	var out strings.Builder
	for i := range len(text) {
		out.WriteByte(text[i])
		if text[i] == '@' && i+1 < len(text) && text[i+1] > ' ' && (i == 0 || text[i-1] != '/' && !markdown.IsAlnum(rune(text[i-1]))) {
			out.WriteString(markdown.ZeroWidthSpace)
		}
	}
	return out.String()
}
