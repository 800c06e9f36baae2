// Package webhooktest has a fake bridge that strictly follows docs/reference/webhook.md. It shares no code with the
// adapter.
package webhooktest

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// Secret is the secret with which a Bridge signs and verifies requests.
const Secret = "whsec_YSBicmlkZ2UncyBrZXksIG9ubHkgZm9yIHRlc3RzLiE="

// MaxSize and MaxFile are a Bridge's limits, in bytes.
const (
	MaxSize = 8000
	MaxFile = 5 << 20
)

// Rates is empty, because a bridge declares no rate limits.
var Rates []channel.Rate

// Keys returns the inline YAML keys that connect a channel to a Bridge, with all features on.
func Keys(hostPort string) string {
	return fmt.Sprintf("kind: webhook, secret: %q, url: %q, stream: true, buttons: true, max_size: %d, max_file: %d",
		Secret, "http://"+hostPort, MaxSize, MaxFile)
}

// A Bridge implements channeltest.Platform and channeltest.CallbackPlatform. Each call of CallBack counts as
// a connection. It retries each message until the bot accepts it, so it must be closed.
type Bridge struct {
	*channeltest.Recorder

	mu     sync.Mutex
	lastID int
	chats  map[string]bool // The value is true for a group.
	files  map[string]*channeltest.File
	keys   map[string]keyRecord // by key
	// Drop cancels ctx and replaces it.
	ctx    context.Context
	cancel context.CancelFunc

	botURL    string
	botClient *http.Client
	queue     []queuedEvent
	refused   []string
	// sending means that a goroutine or a timer is working on the queue.
	sending, closed bool
}

// New returns a Bridge with no chats.
func New() *Bridge {
	b := &Bridge{Recorder: channeltest.NewRecorder(), chats: map[string]bool{}, files: map[string]*channeltest.File{}, keys: map[string]keyRecord{}}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// Drop implements channeltest.Platform.
func (b *Bridge) Drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancel()
	b.ctx, b.cancel = context.WithCancel(context.Background())
}

// Close stops the requests to the bot.
func (b *Bridge) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.cancel()
	return nil
}

// Sign sets the signature headers for a request with this id, time and payload.
func Sign(header http.Header, id string, at time.Time, payload []byte) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", signature(id, timestamp, payload))
}

func signature(id, timestamp string, payload []byte) string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(Secret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(payload)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func hasValidSignature(header http.Header, payload []byte) bool {
	id, timestamp := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= 5*time.Minute && id != "" && !strings.Contains(id, ".") &&
		slices.Contains(strings.Fields(header.Get("Webhook-Signature")), signature(id, timestamp, payload))
}

// A request is a request from the bot that is being served.
type request struct {
	id string
	channeltest.Conn
}

// A response is an HTTP status. For an error it is also the JSON body.
type response struct {
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
	Code   string `json:"code,omitempty"`
	wait   time.Duration
}

// ServeHTTP accepts events by POST at any path, and serves attachments by GET.
func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	e, file := request{r.Header.Get("Webhook-Id"), channeltest.Conn{Gone: r.Context().Done(), Dropped: b.ctx.Done()}}, b.files[r.URL.RequestURI()]
	b.mu.Unlock()
	payload, _ := io.ReadAll(r.Body)
	if r.Method == http.MethodGet {
		payload = []byte(r.URL.RequestURI())
	}
	if b.Muted() {
		e.Block(nil)
	}

	var result response
	switch {
	case !hasValidSignature(r.Header, payload):
		result = response{Status: http.StatusUnauthorized, Detail: "bad signature"}
	case r.Method == http.MethodGet && file != nil:
		_, _ = w.Write(file.Data)
		return
	case r.Method != http.MethodPost:
		result = response{Status: http.StatusNotFound}
	case r.Header.Get("Content-Type") != "application/json":
		result = response{Status: http.StatusUnsupportedMediaType}
	default:
		result = b.handleEvent(e, payload)
	}
	if result.wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((result.wait+time.Second-1)/time.Second)))
	}
	w.WriteHeader(result.Status)
	if result.Status != http.StatusNoContent {
		_ = json.NewEncoder(w).Encode(result)
	}
}
