// Package webhooktest is a bridge that keeps strictly to docs/webhook.md, and shares no code with the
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

// Secret is the one that a Bridge signs and checks with.
const Secret = "whsec_YSBicmlkZ2UncyBrZXksIG9ubHkgZm9yIHRlc3RzLiE="

// MaxSize and MaxFile are a Bridge's limits, in bytes.
const (
	MaxSize = 8000
	MaxFile = 5 << 20
)

// Rates is empty, since a bridge states none.
var Rates []channel.Rate

// Keys returns the inline YAML keys that lead a channel to a Bridge, and say all that it can do.
func Keys(hostPort string) string {
	return fmt.Sprintf("kind: webhook, secret: %q, url: %q, stream: true, buttons: true, max_size: %d, max_file: %d",
		Secret, "http://"+hostPort, MaxSize, MaxFile)
}

// A Bridge is a channeltest.Platform and a channeltest.Caller. Each CallBack counts as a connection.
// It keeps a message until the bot has taken it, so it must be closed.
type Bridge struct {
	*channeltest.Recorder

	mu     sync.Mutex
	lastID int
	chats  map[string]bool // whether each is a group
	files  map[string]*channeltest.File
	shown  map[string]shown // by key
	// link is done, and replaced, at each Drop.
	link context.Context
	cut  context.CancelFunc

	botURL    string
	botClient *http.Client
	queue     []pending
	refused   []string
	// pumping means that a goroutine or a timer is at work on the queue.
	pumping, closed bool
}

// New returns a Bridge with no chats.
func New() *Bridge {
	b := &Bridge{Recorder: channeltest.NewRecorder(), chats: map[string]bool{}, files: map[string]*channeltest.File{}, shown: map[string]shown{}}
	b.link, b.cut = context.WithCancel(context.Background())
	return b
}

// Drop implements channeltest.Platform.
func (b *Bridge) Drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cut()
	b.link, b.cut = context.WithCancel(context.Background())
}

// Close ends the calls to the bot.
func (b *Bridge) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.cut()
	return nil
}

// Sign sets the headers of a request with that id and payload, made at that time.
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

func signed(header http.Header, payload []byte) bool {
	id, timestamp := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= 5*time.Minute && id != "" && !strings.Contains(id, ".") &&
		slices.Contains(strings.Fields(header.Get("Webhook-Signature")), signature(id, timestamp, payload))
}

// An exchange is one request in progress.
type exchange struct {
	id string
	channeltest.Conn
}

// An answer is a status, with the body of an error.
type answer struct {
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
	Code   string `json:"code,omitempty"`
	wait   time.Duration
}

// ServeHTTP takes events by POST at any path, and serves attachments by GET.
func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	e, file := exchange{r.Header.Get("Webhook-Id"), channeltest.Conn{Gone: r.Context().Done(), Dropped: b.link.Done()}}, b.files[r.URL.RequestURI()]
	b.mu.Unlock()
	payload, _ := io.ReadAll(r.Body)
	if r.Method == http.MethodGet {
		payload = []byte(r.URL.RequestURI())
	}
	if b.Muted() {
		e.Block(nil)
	}

	var a answer
	switch {
	case !signed(r.Header, payload):
		a = answer{Status: http.StatusUnauthorized, Detail: "bad signature"}
	case r.Method == http.MethodGet && file != nil:
		_, _ = w.Write(file.Data)
		return
	case r.Method != http.MethodPost:
		a = answer{Status: http.StatusNotFound}
	case r.Header.Get("Content-Type") != "application/json":
		a = answer{Status: http.StatusUnsupportedMediaType}
	default:
		a = b.take(e, payload)
	}
	if a.wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((a.wait+time.Second-1)/time.Second)))
	}
	if w.WriteHeader(a.Status); a.Status != http.StatusNoContent {
		_ = json.NewEncoder(w).Encode(a)
	}
}
