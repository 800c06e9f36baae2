package wecomtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"errand/internal/channel/channeltest"
)

// PollInterval is how often the fake polls for an open stream's text. WeCom's real interval is not known.
const PollInterval = 200 * time.Millisecond

const (
	responseTimeout = 5 * time.Second
	// maxOpenStreams is how many open streams a user may have. At the limit, their next message waits.
	maxOpenStreams = 3
)

// retryDelays holds the delays before each retry of a message. A click is not retried.
var retryDelays = []time.Duration{time.Second, 4 * time.Second, 10 * time.Second}

// A delivery is a message or a click, and the stream that answers it. Its steps run on timers, so that no
// waiting goroutine is left over at the end of a synctest test.
type delivery struct {
	body       body
	user, chat string
	at         time.Time
	// stream is the last frame shown. It has an ID after the first response. The fake's mutex guards it.
	stream frame
}

// Say implements channeltest.Platform.
func (c *CallbackServer) Say(user, text string) channeltest.Post {
	return c.Post(channeltest.Post{User: user, Text: text})
}

// Post implements channeltest.Platform. A chat's callbacks are made one after another.
func (c *CallbackServer) Post(p channeltest.Post) channeltest.Post {
	p = c.withDefaults(p)
	c.Repeat(p)
	return p
}

// Repeat implements channeltest.Platform. A repeat shares the stream of the original message.
func (c *CallbackServer) Repeat(p channeltest.Post) {
	if p.Ambient {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deliveries[p.ID] == nil {
		c.deliveries[p.ID] = c.newDelivery(c.callbackBody(p, c.origin, botKey()), p.Chat)
	}
	c.enqueue(c.deliveries[p.ID])
}

// Click implements channeltest.Platform. The card must come from elsewhere, because callback mode cannot send
// one.
func (c *CallbackServer) Click(user, chat string, bubble channeltest.Bubble, label string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueue(c.newDelivery(c.clickEvent(user, chat, bubble, label), chat))
}

func (c *CallbackServer) newDelivery(b body, chat string) *delivery {
	b.ResponseURL = c.newResponseURL(chat, b.ChatID != "")
	return &delivery{body: b, user: b.From.UserID, chat: chat, at: time.Now()}
}

func (c *CallbackServer) enqueue(d *delivery) {
	c.queues[d.chat] = append(c.queues[d.chat], d)
	if len(c.queues[d.chat]) == 1 {
		go c.deliver(d, 0)
	}
}

// deliver makes one attempt at the first callback in a chat's queue.
func (c *CallbackServer) deliver(d *delivery, attempt int) {
	c.mu.Lock()
	closed, atLimit := c.closed, c.openStreams[d.user] >= maxOpenStreams && d.stream.ID == ""
	c.mu.Unlock()
	switch {
	case closed:
	case atLimit:
		time.AfterFunc(PollInterval, func() { c.deliver(d, attempt) })
	case c.call(d, d.body) != nil && d.body.MsgType != "event" && attempt < len(retryDelays):
		time.AfterFunc(retryDelays[attempt], func() { c.deliver(d, attempt+1) })
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.queues[d.chat] = c.queues[d.chat][1:]
		if len(c.queues[d.chat]) > 0 {
			go c.deliver(c.queues[d.chat][0], 0)
		}
	}
}

// poll asks for a stream's text until the stream is finished or too old. It ignores errors.
func (c *CallbackServer) poll(d *delivery) {
	b := newBody(c.newID("poll"), d.user, d.chat)
	c.mu.Lock()
	b.MsgType, b.Stream.ID = "stream", d.stream.ID
	over := c.closed || d.stream.Finish || time.Since(d.at) > streamLifetime
	if over {
		c.openStreams[d.user]--
	}
	c.mu.Unlock()
	if !over {
		_ = c.call(d, b)
		time.AfterFunc(PollInterval, func() { c.poll(d) })
	}
}

// call posts a callback, and shows the frame in the response, if there is one.
func (c *CallbackServer) call(d *delivery, b body) error {
	c.mu.Lock()
	bot, client := c.botURL, c.client
	c.mu.Unlock()
	if client == nil || c.Muted() {
		return errors.New("no call is made")
	}
	plain, _ := json.Marshal(b)
	data, nonce, err := c.sendSigned(client, http.MethodPost, bot, plain)
	if err != nil || len(data) == 0 {
		return err
	}
	next, valid := readResponse(data, nonce)
	if !valid || b.MsgType == "event" {
		return errors.New("the response is not one that the callback allows")
	}
	return c.showFrame(d, next)
}

func (c *CallbackServer) showFrame(d *delivery, next frame) error {
	id, shown := d.body.MsgID+"/"+next.ID, display(next.Content, !next.Finish)
	c.mu.Lock()
	last := d.stream
	c.mu.Unlock()
	call := channeltest.Call{Chat: d.chat, Bubble: id, Text: shown.Text, Open: shown.Open}
	switch {
	case last.ID == "":
		call.Bubble = ""
	case next.ID != last.ID:
		return errors.New("the response is for another stream")
	case last.Finish || next == last || next.Content == "" && !next.Finish:
		return nil
	}
	if c.RecordCall(call).Refusal != nil || last.ID == "" && c.Admit(d.chat, d.chat != d.user) > 0 {
		return errors.New("the response was lost")
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if d.stream != last { // A concurrent request has already updated the stream.
		return nil
	}
	d.stream = next
	if last.ID == "" && !next.Finish {
		c.openStreams[d.user]++
		time.AfterFunc(PollInterval, func() { c.poll(d) })
	}
	// A blank final frame ends the polling, but the message still shows as in progress.
	shown.Open = shown.Open || strings.TrimSpace(shown.Text) == ""
	c.Show(d.chat, channeltest.Bubble{ID: id}, shown)
	return nil
}

// sendSigned makes one signed request, and returns the response body if the status is 200.
func (c *CallbackServer) sendSigned(client *http.Client, method, bot string, plain []byte) (data []byte, nonce string, err error) {
	ciphertext, now := encryptMessage(plain), time.Now().Unix()
	nonce = rand.Text()
	query := url.Values{"msg_signature": {signature(now, nonce, ciphertext)}, "timestamp": {fmt.Sprint(now)}, "nonce": {nonce}}
	var payload []byte
	if method == http.MethodGet {
		query.Set("echostr", ciphertext)
	} else {
		payload = fmt.Appendf(nil, `{"encrypt":%q}`, ciphertext)
	}

	limit, release := context.WithTimeout(context.Background(), responseTimeout)
	defer release()
	ctx, cancel := c.requestContext(limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, bot+"?"+query.Encode(), bytes.NewReader(payload))
	if err != nil {
		return nil, nonce, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, nonce, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return data, nonce, err
}

func readResponse(data []byte, nonce string) (next frame, valid bool) {
	var outer struct {
		Encrypt   string `json:"encrypt"`
		Signature string `json:"msgsignature"`
		Timestamp int64  `json:"timestamp"`
		Nonce     string `json:"nonce"`
	}
	if json.Unmarshal(data, &outer) != nil || outer.Nonce != nonce || outer.Signature != signature(outer.Timestamp, nonce, outer.Encrypt) {
		return frame{}, false
	}
	var inner body
	if plain, valid := decryptMessage(outer.Encrypt); !valid || json.Unmarshal(plain, &inner) != nil {
		return frame{}, false
	}
	fresh := time.Since(time.Unix(outer.Timestamp, 0)).Abs() < time.Minute
	return inner.Stream, fresh && inner.MsgType == "stream" && inner.Stream.ID != "" && len(inner.Stream.Content) <= maxContent
}
