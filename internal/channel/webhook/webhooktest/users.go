package webhooktest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const (
	callTimeout   = 30 * time.Second
	retryInterval = 250 * time.Millisecond
)

type message struct {
	ID          string       `json:"id"`
	Sender      string       `json:"sender"`
	SenderName  string       `json:"sender_name"`
	Edits       string       `json:"edits,omitempty"`
	Forwarded   *forward     `json:"forwarded,omitempty"`
	Group       string       `json:"group,omitempty"`
	Thread      string       `json:"thread,omitempty"`
	Text        string       `json:"text,omitempty"`
	Quote       string       `json:"quote,omitempty"`
	Ambient     bool         `json:"ambient,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"`
}

type attachment struct {
	URL       string `json:"url"`
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
	Voice     bool   `json:"voice,omitempty"`
}

type forward struct {
	Author string `json:"author"`
}

type queuedEvent struct {
	id   string
	body []byte
}

// Group implements channeltest.Platform.
func (*Bridge) Group() string { return "room-2002" }

// Say implements channeltest.Platform.
func (b *Bridge) Say(user, text string) channeltest.Post {
	return b.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform.
func (b *Bridge) Post(p channeltest.Post) channeltest.Post {
	b.mu.Lock()
	p.ID, p.Chat = b.newID(), cmp.Or(p.Chat, p.User)
	b.chats[p.Chat] = p.Chat != p.User
	b.mu.Unlock()
	b.Repeat(p)
	return p
}

// Click implements channeltest.Platform.
func (b *Bridge) Click(user, chat string, bubble channeltest.Bubble, label string) {
	i := slices.IndexFunc(bubble.Buttons, func(button channel.Button) bool { return button.Label == label })
	if i < 0 {
		panic("webhooktest: the bubble has no button " + strconv.Quote(label))
	}
	b.Post(channeltest.Post{User: user, Chat: chat, Thread: bubble.Thread, Text: bubble.Buttons[i].Value})
}

// Repeat implements channeltest.Platform.
func (b *Bridge) Repeat(p channeltest.Post) { b.deliver(p, false) }

// Edit implements channeltest.Editor.
func (b *Bridge) Edit(p channeltest.Post) { b.deliver(p, true) }

func (b *Bridge) deliver(p channeltest.Post, edited bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := message{ID: p.ID, Sender: p.User, Thread: p.Thread, Text: p.Text, Quote: p.Quote, Ambient: p.Ambient}
	if m.SenderName = channeltest.NameOf(p.User); edited {
		m.ID, m.Edits = b.newID(), p.ID
	}
	if p.ForwardedFrom != "" {
		m.Forwarded = &forward{channeltest.NameOf(p.ForwardedFrom)}
	}
	if p.Chat != p.User {
		m.Group = p.Chat
	}
	if f := p.File; f != nil {
		url := "/files?message=" + p.ID
		b.files[url], m.Attachments = f, []attachment{{url, f.Name, f.MediaType, len(f.Data), p.Spoken != ""}}
	}
	body, _ := json.Marshal(struct { // Encoding strings and integers cannot fail.
		Type string  `json:"type"`
		Data message `json:"data"`
	}{"message.received", m})
	b.queue = append(b.queue, queuedEvent{"event_" + b.newID(), body})
	b.startSending()
}

func (b *Bridge) newID() string {
	b.lastID++
	return "m" + strconv.Itoa(b.lastID)
}

// CallBack implements channeltest.CallbackPlatform.
func (b *Bridge) CallBack(url string, client *http.Client) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.botURL, b.botClient = url, client
	b.Connected()
	b.startSending()
}

// Refused returns the bot's responses to the messages that it rejected permanently.
func (b *Bridge) Refused() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refused)
}

func (b *Bridge) startSending() {
	if !b.sending && b.botURL != "" {
		b.sending = true
		go b.sendQueued()
	}
}

// sendQueued posts the queued messages in order, and retries each until it is accepted. It retries from a
// timer, because a sleeping goroutine would outlive a synctest test.
func (b *Bridge) sendQueued() {
	for {
		b.mu.Lock()
		b.sending = len(b.queue) > 0 && !b.closed
		if !b.sending {
			b.mu.Unlock()
			return
		}
		next, ctx, url, client := b.queue[0], b.ctx, b.botURL, b.botClient
		b.mu.Unlock()

		status, body := 0, ""
		if !b.Muted() {
			status, body = next.post(ctx, url, client)
		}
		refused := status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
		if status/100 != 2 && !refused {
			time.AfterFunc(retryInterval, b.sendQueued)
			return
		}
		b.mu.Lock()
		b.queue = b.queue[1:]
		if refused {
			b.refused = append(b.refused, body)
		}
		b.mu.Unlock()
	}
}

// post makes one attempt. The status is zero if there was no response.
func (p queuedEvent) post(ctx context.Context, url string, client *http.Client) (status int, body string) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	httpRequest, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(p.body))
	if err != nil {
		panic("webhooktest: " + err.Error())
	}
	httpRequest.Header.Set("Content-Type", "application/json")
	Sign(httpRequest.Header, p.id, time.Now(), p.body)
	httpResponse, err := client.Do(httpRequest)
	if err != nil {
		return 0, ""
	}
	defer httpResponse.Body.Close()
	answer, _ := io.ReadAll(httpResponse.Body)
	return httpResponse.StatusCode, string(answer)
}
