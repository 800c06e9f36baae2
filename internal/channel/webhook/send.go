package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"errand/internal/channel"
)

const sendTimeout = 30 * time.Second

const (
	typeSend  = "message.send"
	typeDraft = "message.draft"
	typeFile  = "file.send"
	typePing  = "ping"
)

// A heading is what all that is sent to a chat begins with.
type heading struct {
	Key     string `json:"key"`
	Chat    string `json:"chat"`
	Thread  string `json:"thread,omitempty"`
	Context string `json:"context,omitempty"`
}

func headingOf(post channel.Post) heading {
	// Posts with no key would otherwise all be taken for repeats of the first.
	return heading{Key: cmp.Or(post.Key, rand.Text()), Chat: post.To.Chat, Thread: post.To.Thread, Context: post.To.Reply}
}

type text struct {
	heading
	Format  string   `json:"format"`
	Text    string   `json:"text"`
	Buttons []button `json:"buttons,omitempty"`
}

type button struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

func textOf(post channel.Post) text {
	t := text{heading: headingOf(post), Format: "markdown", Text: render(post.Content)}
	if post.Plain {
		t.Format = "plain"
	}
	for _, b := range post.Buttons {
		t.Buttons = append(t.Buttons, button(b))
	}
	return t
}

func (b *bridge) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	if post.File != nil {
		return channel.Receipt{}, b.sendFile(ctx, headingOf(post), post.File)
	}
	t := textOf(post)
	return channel.Receipt{}, b.post(ctx, t.Key, encode(typeSend, t))
}

type streamingBridge struct{ *bridge }

// Stream closes a bubble with an ordinary message, which replaces the drafts that have its key.
func (b streamingBridge) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	if frame.Done {
		return b.Send(ctx, frame.Post)
	}
	t := textOf(frame.Post)
	return channel.Receipt{}, b.post(ctx, t.Key+"_"+rand.Text(), encode(typeDraft, t))
}

func (b *bridge) Probe(ctx context.Context) (confirmed string, err error) {
	if err := b.post(ctx, "ping_"+rand.Text(), encode(typePing, struct{}{})); err != nil {
		return "", err
	}
	return "the bridge takes a signed ping", nil
}

func encode[Data any](kind string, data Data) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(event[Data]{kind, data}) // strings and whole numbers cannot fail
	return bytes.TrimSpace(body.Bytes())        // a shell would lose the newline, and with it the signature
}

func (b *bridge) post(ctx context.Context, id string, body []byte) error {
	signer := b.key.begin(id)
	signer.Write(body)
	return b.attempt(ctx, signer, bytes.NewReader(body), int64(len(body)), sendTimeout)
}

// attempt posts a body that signer has been written.
func (b *bridge) attempt(ctx context.Context, signer signer, body io.Reader, length int64, timeout time.Duration) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.url.String(), body)
	if err != nil {
		return channel.Refuse(channel.Unavailable, errors.New("the bridge's url is not a URL"))
	}
	request.ContentLength = length
	request.Header.Set("Content-Type", "application/json")
	signer.sign(request.Header)
	answer, err := b.caller.Do(request, timeout)
	if err != nil {
		return err
	}
	return outcome(answer)
}

// outcome reads an answer. Only a status that a bridge gives on purpose ends a message, since a wrong
// url, secret or proxy can be put right.
func outcome(answer channel.Response) error {
	status := answer.Status
	if status >= http.StatusOK && status < http.StatusMultipleChoices {
		return nil
	}
	var p problem
	_ = json.Unmarshal(answer.Body, &p) // the body is optional
	err := fmt.Errorf("the bridge answered HTTP %d", status)
	if p.Detail != "" {
		err = fmt.Errorf("%w: %.300q", err, p.Detail)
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
	return &channel.Refusal{Reason: reason, RetryAfter: answer.RetryAfter(), Err: err}
}
