package wecom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
)

var errNotListening = errors.New("the channel is not taking messages now")

// An Endpoint is a bot in callback mode. It implements channel.Channel, Streamer and Fetcher, and is the
// http.Handler that WeCom calls.
//
// In this mode a bot can only reply. Each incoming message allows two replies: one stream, which the response
// to the callback must open and which WeCom then polls, and one message to its response_url. So an Endpoint
// has no buttons: their card would use up the response_url, and a click allows no stream.
type Endpoint struct {
	bot
	key    aesKey
	keyErr error
	// state holds the streams and the response URLs. It is nil until Listen is first called.
	state atomic.Pointer[channel.State]
	// lastSignatureWarning is when a bad signature was last logged, in Unix seconds.
	lastSignatureWarning atomic.Int64

	mu            sync.Mutex
	listening     bool
	storedSignals map[string]chan struct{} // by message id; closed when that message is stored
}

func newEndpoint(settings Settings, client *http.Client, log *slog.Logger) *Endpoint {
	e := &Endpoint{bot: newBot(settings, client, log), storedSignals: map[string]chan struct{}{}}
	e.key, e.keyErr = parseKey(string(settings.AESKey))
	return e
}

// Limits implements channel.Channel.
func (*Endpoint) Limits() channel.Limits { return commonLimits }

// Listen implements channel.Channel. It stores the messages that ServeHTTP receives. WeCom retries a callback
// only a few times, so each message also stays in the queue until inbox stores it.
func (e *Endpoint) Listen(ctx context.Context, inbox channel.Inbox) error {
	if e.keyErr != nil {
		return &channel.FatalError{Err: fmt.Errorf("aes_key: %w", e.keyErr)}
	}
	e.state.Store(new(inbox.State()))
	if err := e.moveBookmark(inbox); err != nil {
		return fmt.Errorf("read the stored response URLs: %w", err)
	}

	store := urlSavingInbox{inbox, e}
	e.setListening(true)
	inbox.Connected()
	e.queue.Run(ctx, store, ctx.Done())
	e.setListening(false)
	e.queue.FinalDrain(ctx, store)
	return ctx.Err()
}

// moveBookmark moves the response URLs that earlier releases kept in the bookmark to the state.
func (e *Endpoint) moveBookmark(inbox channel.Inbox) error {
	bookmark, err := inbox.Bookmark()
	if err != nil || bookmark == "" {
		return err
	}
	var saved []responseURL
	e.decryptJSON(bookmark, &saved) // After a change of aes_key, the saved URLs cannot be read.
	if err := e.saveURLs(saved...); err != nil {
		return err
	}
	return inbox.SetBookmark("")
}

func (e *Endpoint) setListening(on bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listening = on
}

// enqueue adds a message to the queue, unless it is there already. The returned channel is closed when the
// message is stored.
func (e *Endpoint) enqueue(m channel.Message) (stored <-chan struct{}, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case !e.listening:
		return nil, errNotListening
	case e.storedSignals[m.ID] != nil:
	case e.queue.Full():
		return nil, errQueueFull
	default:
		e.storedSignals[m.ID] = make(chan struct{})
		e.queue.Add(queue.Entry{Message: &m, OnStored: func() { e.markStored(m.ID) }})
	}
	return e.storedSignals[m.ID], nil
}

// markStored wakes the requests that wait for a message to be stored.
func (e *Endpoint) markStored(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.storedSignals[id])
	delete(e.storedSignals, id)
}

// urlSavingInbox is an inbox that also saves each message's response URL, for any later message to its chat.
type urlSavingInbox struct {
	channel.Receiver
	endpoint *Endpoint
}

func (s urlSavingInbox) Receive(ctx context.Context, messages []channel.Message) error {
	e := s.endpoint
	urls := make([]responseURL, len(messages))
	for i, m := range messages {
		urls[i] = e.responseURLOf(m.ReplyTo)
	}
	// The messages matter more than the URLs, so this error is only logged. A broken inbox fails below too.
	if err := e.saveURLs(urls...); err != nil {
		e.log.Warn("WeCom's response URLs are not stored, so each can only answer its own message", "error", err)
	}
	return s.Receiver.Receive(ctx, messages)
}

// A replyToken holds what the bot needs to reply to one callback. It is stored, encrypted, in the Reply field
// of the message's address.
type replyToken struct {
	Stream string    `json:"stream,omitempty"` // empty for a click
	URL    string    `json:"url,omitempty"`
	At     time.Time `json:"at"`
}

// encryptJSON encodes v as JSON and encrypts it. Stored response URLs are encrypted too, because anyone who
// has one can write as the bot.
func (e *Endpoint) encryptJSON(v any) string { return e.key.encrypt([]byte(channel.EncodeJSON(v))) }

// decryptJSON decrypts JSON into v. It leaves v unchanged if the input is empty, comes from the other mode,
// or was encrypted with an earlier key.
func (e *Endpoint) decryptJSON(ciphertext string, v any) {
	if data, err := e.key.decrypt(ciphertext); err == nil {
		_ = json.Unmarshal(data, v)
	}
}
