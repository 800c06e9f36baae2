package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/channel"
)

const (
	// These limits are in bytes. maxLabel applies to a file's name, its media type and the name of
	// unsupported content.
	maxID      = 256
	maxLabel   = 1 << 10
	maxContext = 4 << 10
	maxURL     = 4 << 10

	maxAttachments = 32
)

// An event is the body of a request to or from the bridge.
type event[Data any] struct {
	Type string `json:"type"`
	Data Data   `json:"data"`
}

const typeReceived = "message.received"

type receivedData struct {
	ID          string       `json:"id"`
	Sender      string       `json:"sender"`
	SenderName  string       `json:"sender_name"`
	Edits       string       `json:"edits"`
	Transcript  string       `json:"transcript"`
	Group       string       `json:"group"`
	Thread      string       `json:"thread"`
	Context     string       `json:"context"`
	Text        string       `json:"text"`
	Quote       string       `json:"quote"`
	Forwarded   *forward     `json:"forwarded"`
	Ambient     bool         `json:"ambient"`
	Attachments []attachment `json:"attachments"`
	Unsupported string       `json:"unsupported"`
}

// forward marks the text as another person's message that the sender has passed on.
type forward struct {
	Author string `json:"author"`
}

type attachment struct {
	URL       string `json:"url"`
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	Voice     bool   `json:"voice"`
}

// parseMessage parses a request body from the bridge at base. Its errors are written for the bridge's author.
func parseMessage(body []byte, base *url.URL) (channel.Message, error) {
	var e event[receivedData]
	err := json.Unmarshal(body, &e) // If a field has the wrong type, the other fields are still decoded.
	typeErr, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !utf8.Valid(body):
		err = errors.New("the body is not UTF-8")
	case err != nil && typeErr == nil:
		err = fmt.Errorf("the body is not JSON: %w", err)
	case e.Type != typeReceived:
		err = fmt.Errorf("the body must be an object whose type is %q", typeReceived)
	case typeErr != nil:
		err = fmt.Errorf("%s must be %s", typeErr.Field, jsonKinds[typeErr.Type.Kind()])
	default:
		err = e.Data.check(base)
	}
	if err != nil {
		return channel.Message{}, err
	}
	return e.Data.message(), nil
}

var jsonKinds = [...]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Int64: "a whole number", reflect.Slice: "a list", reflect.Struct: "an object",
}

func (r *receivedData) check(base *url.URL) error {
	for _, field := range [...]struct{ name, problem string }{
		{"id", checkID(r.ID)}, {"sender", checkID(r.Sender)}, {"group", checkID(r.Group)}, {"thread", checkID(r.Thread)},
		{"edits", checkID(r.Edits)}, {"sender_name", checkLength(r.SenderName, maxLabel)},
		{"context", checkLength(r.Context, maxContext)}, {"unsupported", checkLength(r.Unsupported, maxLabel)},
	} {
		if field.problem != "" {
			return fmt.Errorf("data.%s %s", field.name, field.problem)
		}
	}
	switch {
	case r.ID == "" || r.Sender == "":
		return errors.New("data.id and data.sender are required")
	case r.Group == r.Sender:
		return errors.New("data.group must differ from data.sender; leave it out for a direct chat")
	case r.Edits == r.ID:
		return errors.New("data.edits must differ from data.id; each version of a message has its own id")
	case r.Text+r.Transcript == "" && r.Quote == "" && len(r.Attachments) == 0 && r.Unsupported == "":
		return errors.New("data needs one of text, transcript, quote, attachments and unsupported")
	case r.Forwarded != nil && checkID(r.Forwarded.Author) != "":
		return errors.New("data.forwarded.author " + checkID(r.Forwarded.Author))
	case len(r.Attachments) > maxAttachments:
		return fmt.Errorf("data.attachments may have at most %d items", maxAttachments)
	}
	for i, a := range r.Attachments {
		if _, err := resolveAttachmentURL(base, a.URL); err != nil {
			return fmt.Errorf("data.attachments[%d]: %w", i, err)
		}
		if len(a.Name) > maxLabel || len(a.MediaType) > maxLabel || a.Size < 0 {
			return fmt.Errorf("data.attachments[%d]: name and media_type may have at most %d bytes, and size must not be negative", i, maxLabel)
		}
	}
	return nil
}

func checkID(id string) (problem string) {
	if strings.ContainsFunc(id, unicode.IsControl) {
		return "must have no control character"
	}
	return checkLength(id, maxID)
}

func checkLength(s string, limit int) (problem string) {
	if len(s) > limit {
		return fmt.Sprintf("may have at most %d bytes", limit)
	}
	return ""
}

func (r *receivedData) message() channel.Message {
	m := channel.Message{
		ID: r.ID, Sender: r.Sender, Text: r.Text, Quote: r.Quote, Ambient: r.Ambient && r.Group != "", Unsupported: r.Unsupported,
		Forwarded: (*channel.Forward)(r.Forwarded), SenderName: r.SenderName, Edits: r.Edits, Heard: r.Transcript,
		ReplyTo: channel.Address{Chat: cmp.Or(r.Group, r.Sender), Thread: r.Thread, Group: r.Group != "", Reply: cmp.Or(r.Context, r.Edits, r.ID)},
	}
	for _, a := range r.Attachments {
		m.Attachments = append(m.Attachments, channel.Attachment{Ref: a.URL, Name: a.Name, MediaType: a.MediaType, Size: a.Size, Voice: a.Voice})
	}
	return m
}
