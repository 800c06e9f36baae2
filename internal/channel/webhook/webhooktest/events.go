package webhooktest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// keyTTL is how long a key is remembered after its first request.
const keyTTL = 48 * time.Hour

type botEvent struct {
	Type string `json:"type"`
	Data struct {
		Key     string `json:"key"`
		Chat    string `json:"chat"`
		Thread  string `json:"thread"`
		Context string `json:"context"`

		Format  string           `json:"format"`
		Text    string           `json:"text"`
		Buttons []channel.Button `json:"buttons"`

		Name      string `json:"name"`
		MediaType string `json:"media_type"`
		Size      int    `json:"size"`
		Content   []byte `json:"content"`
	} `json:"data"`
}

func (event *botEvent) isDraft() bool { return event.Type == "message.draft" }

// A keyRecord is what the bridge remembers about a key.
type keyRecord struct {
	bubble, chat string
	final        bool
	since        time.Time
}

var (
	accepted  = response{Status: http.StatusNoContent}
	keyFormat = regexp.MustCompile(`^[A-Za-z0-9-]{1,40}$`)
)

func unprocessable(detail, code string) response {
	return response{Status: http.StatusUnprocessableEntity, Detail: detail, Code: code}
}

func (b *Bridge) handleEvent(e request, body []byte) response {
	var event botEvent
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&event); {
	case err != nil:
		return unprocessable(err.Error(), "")
	case event.Type == "ping":
		return accepted
	case len(event.Data.Text) > MaxSize || len(event.Data.Content) > MaxFile:
		return response{Status: http.StatusRequestEntityTooLarge}
	case event.validate(e.id) != "":
		return unprocessable(event.validate(e.id), "")
	}

	b.mu.Lock()
	bubble := b.keys[event.Data.Key].bubble
	b.mu.Unlock()
	fault := b.RecordCall(channeltest.Call{Chat: event.Data.Chat, Bubble: bubble, Text: visible(event.Data.Text), Open: event.isDraft()})
	var result response
	if fault.Refusal != nil {
		result = refuse(fault.Refusal)
	} else {
		result = b.show(&event)
	}
	if fault.NoResponse {
		e.Block(nil)
	}
	e.Block(time.After(fault.Delay))
	return result
}

// validate describes what is wrong with an event, or returns "".
func (event *botEvent) validate(id string) string {
	switch d := event.Data; {
	case !keyFormat.MatchString(d.Key) || d.Chat == "":
		return "no key or no chat"
	case (id == d.Key) == event.isDraft():
		return "webhook-id must be the key, except for a draft"
	case event.Type == "file.send":
		if d.Name == "" || d.MediaType == "" || d.Size == 0 || d.Size != len(d.Content) || d.Text != "" {
			return "a malformed file"
		}
	case event.Type != "message.send" && !event.isDraft():
		return "an unknown type"
	case strings.TrimSpace(d.Text) == "" || d.Format != "markdown" && d.Format != "plain":
		return "no text or no format"
	case len(d.Buttons) > channel.MaxButtons || len(d.Buttons) > 0 && event.isDraft():
		return "too many buttons"
	}
	return ""
}

func refuse(refusal *channel.Refusal) response {
	switch refusal.Reason {
	case channel.Unavailable:
		return response{Status: http.StatusTooManyRequests, wait: refusal.RetryAfter}
	case channel.BadMarkup:
		return unprocessable("the platform cannot parse it", "bad_markup")
	case channel.BubbleGone, channel.ReplyGone:
		return unprocessable("the draft was deleted", "draft_gone")
	default:
		return unprocessable("no such chat", "")
	}
}

func (b *Bridge) show(event *botEvent) response {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := event.Data
	group, exists := b.chats[d.Chat]
	s, known := b.keys[d.Key]
	switch {
	case !exists:
		return unprocessable("no such chat", "")
	case !known || time.Since(s.since) > keyTTL:
		if wait := b.Admit(d.Chat, group); wait > 0 {
			return response{Status: http.StatusTooManyRequests, wait: wait}
		}
		s = keyRecord{bubble: b.newID(), chat: d.Chat, since: time.Now()}
	case s.chat != d.Chat:
		return unprocessable("the key belongs to another chat", "")
	case s.final:
		return accepted
	}
	s.final = !event.isDraft()
	b.keys[d.Key] = s

	bubble := channeltest.Bubble{ID: s.bubble, Thread: d.Thread, Quotes: d.Context}
	if event.Type == "file.send" {
		bubble.File = &channeltest.File{Name: d.Name, MediaType: d.MediaType, Data: d.Content}
	}
	frame := channeltest.Frame{Text: visible(d.Text), Open: event.isDraft(), Buttons: d.Buttons}
	if d.Format == "markdown" {
		frame.Triggered = activeTags(d.Text)
	}
	b.Show(d.Chat, bubble, frame)
	return accepted
}

func visible(s string) string { return strings.ReplaceAll(s, "\u200b", "") }

var activeTagPattern = regexp.MustCompile(`<[@!/a-zA-Z]|(?:^|[^\w/])@\w+`)

// activeTags lists the tags and mentions outside code. A platform would act on them if a bridge passed the
// Markdown on unchanged.
func activeTags(src string) []string {
	source := []byte(src)
	blank := func(s text.Segment) { copy(source[s.Start:s.Stop], strings.Repeat(" ", s.Stop-s.Start)) }
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader([]byte(src))), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		if words, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			blank(words.Segment)
		} else if n.Kind() == ast.KindCodeBlock || n.Kind() == ast.KindFencedCodeBlock {
			for i := range n.Lines().Len() {
				blank(n.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	return activeTagPattern.FindAllString(string(source), -1)
}
