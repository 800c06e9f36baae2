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

// keyMemory is how long a key is remembered after its first request.
const keyMemory = 48 * time.Hour

type order struct {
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

func (o *order) isDraft() bool { return o.Type == "message.draft" }

// shown is what is remembered of a key.
type shown struct {
	bubble, chat string
	final        bool
	since        time.Time
}

var (
	accepted  = answer{Status: http.StatusNoContent}
	keyFormat = regexp.MustCompile(`^[A-Za-z0-9-]{1,40}$`)
)

func unprocessable(detail, code string) answer {
	return answer{Status: http.StatusUnprocessableEntity, Detail: detail, Code: code}
}

func (b *Bridge) take(e exchange, body []byte) answer {
	var o order
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&o); {
	case err != nil:
		return unprocessable(err.Error(), "")
	case o.Type == "ping":
		return accepted
	case len(o.Data.Text) > MaxSize || len(o.Data.Content) > MaxFile:
		return answer{Status: http.StatusRequestEntityTooLarge}
	case o.fault(e.id) != "":
		return unprocessable(o.fault(e.id), "")
	}

	b.mu.Lock()
	bubble := b.shown[o.Data.Key].bubble
	b.mu.Unlock()
	verdict := b.RecordCall(channeltest.Call{Chat: o.Data.Chat, Bubble: bubble, Text: visible(o.Data.Text), Open: o.isDraft()})
	var a answer
	if verdict.Refusal != nil {
		a = refuse(verdict.Refusal)
	} else {
		a = b.show(&o)
	}
	if verdict.NoResponse {
		e.Block(nil)
	}
	e.Block(time.After(verdict.Delay))
	return a
}

// fault says what is wrong with an order, if anything.
func (o *order) fault(id string) string {
	switch d := o.Data; {
	case !keyFormat.MatchString(d.Key) || d.Chat == "":
		return "no key or no chat"
	case (id == d.Key) == o.isDraft():
		return "webhook-id must be the key, except for a draft"
	case o.Type == "file.send":
		if d.Name == "" || d.MediaType == "" || d.Size == 0 || d.Size != len(d.Content) || d.Text != "" {
			return "a malformed file"
		}
	case o.Type != "message.send" && !o.isDraft():
		return "an unknown type"
	case strings.TrimSpace(d.Text) == "" || d.Format != "markdown" && d.Format != "plain":
		return "no text or no format"
	case len(d.Buttons) > channel.MaxButtons || len(d.Buttons) > 0 && o.isDraft():
		return "too many buttons"
	}
	return ""
}

func refuse(refusal *channel.Refusal) answer {
	switch refusal.Reason {
	case channel.Unavailable:
		return answer{Status: http.StatusTooManyRequests, wait: refusal.RetryAfter}
	case channel.BadMarkup:
		return unprocessable("the platform cannot parse it", "bad_markup")
	case channel.BubbleGone, channel.ReplyGone:
		return unprocessable("the draft was deleted", "draft_gone")
	default:
		return unprocessable("no such chat", "")
	}
}

func (b *Bridge) show(o *order) answer {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := o.Data
	group, exists := b.chats[d.Chat]
	s, known := b.shown[d.Key]
	switch {
	case !exists:
		return unprocessable("no such chat", "")
	case !known || time.Since(s.since) > keyMemory:
		if wait := b.Admit(d.Chat, group); wait > 0 {
			return answer{Status: http.StatusTooManyRequests, wait: wait}
		}
		s = shown{bubble: b.newID(), chat: d.Chat, since: time.Now()}
	case s.chat != d.Chat:
		return unprocessable("the key belongs to another chat", "")
	case s.final:
		return accepted
	}
	s.final = !o.isDraft()
	b.shown[d.Key] = s

	bubble := channeltest.Bubble{ID: s.bubble, Thread: d.Thread, Quotes: d.Context}
	if o.Type == "file.send" {
		bubble.File = &channeltest.File{Name: d.Name, MediaType: d.MediaType, Data: d.Content}
	}
	frame := channeltest.Frame{Text: visible(d.Text), Open: o.isDraft(), Buttons: d.Buttons}
	if d.Format == "markdown" {
		frame.Triggered = triggers(d.Text)
	}
	b.Show(d.Chat, bubble, frame)
	return accepted
}

func visible(s string) string { return strings.ReplaceAll(s, "\u200b", "") }

var trigger = regexp.MustCompile(`<[@!/a-zA-Z]|(?:^|[^\w/])@\w+`)

// triggers lists the tags and mentions outside code: what a platform would act on if a bridge passed
// Markdown on as it came.
func triggers(src string) []string {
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
	return trigger.FindAllString(string(source), -1)
}
