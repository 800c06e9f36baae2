package wecomtest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"errand/internal/channel/channeltest"
)

const (
	responsePath = "/cgi-bin/aibot/response"
	urlLifetime  = time.Hour
)

// A CallbackServer is the fake for callback mode. It is a channeltest.Platform that makes HTTP requests to
// the bot. It must be closed, which channeltest.Serve does.
//
// A polled frame is reported to the test as a Call if it changes anything. It has no receipt that could be
// withheld or delayed, and a refusal simulates a lost response.
type CallbackServer struct {
	baseServer

	mu     sync.Mutex
	origin string // the URL at which the bot reaches this fake
	botURL string
	client *http.Client
	// requestsCtx is cancelled and replaced by each Drop, which ends the requests in progress.
	requestsCtx    context.Context
	cancelRequests context.CancelFunc
	closed         bool

	queues       map[string][]*delivery  // by chat: the callbacks still to be made, in order
	deliveries   map[string]*delivery    // by msgid
	openStreams  map[string]int          // by user: their streams that are being polled
	responseURLs map[string]*responseURL // by response_code
}

// A responseURL is an unused response_url.
type responseURL struct {
	chat  string
	group bool
	at    time.Time
}

// NewCallbackServer returns a fake that the bot reaches at origin, such as http://wecom.test. A fake on
// loopback gets its origin from Keys instead.
func NewCallbackServer(origin string) *CallbackServer {
	c := &CallbackServer{
		baseServer: baseServer{Recorder: channeltest.NewRecorder()}, origin: origin,
		queues: map[string][]*delivery{}, deliveries: map[string]*delivery{}, openStreams: map[string]int{}, responseURLs: map[string]*responseURL{},
	}
	c.requestsCtx, c.cancelRequests = context.WithCancel(context.Background())
	return c
}

// Keys sets the fake's loopback address, and returns inline YAML that configures a channel to use it.
func (c *CallbackServer) Keys(hostPort string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin = "http://" + hostPort
	return fmt.Sprintf("kind: wecom, mode: callback, bot_id: %s, token: %s, aes_key: %s, url: %q", BotID, Token, AESKey, c.origin)
}

// CallBack sets the bot's URL. Like WeCom's console, it accepts the URL only if the bot echoes a challenge.
// That counts as a connection.
func (c *CallbackServer) CallBack(url string, client *http.Client) {
	challenge := rand.Text()
	if echo, _, err := c.sendSigned(client, http.MethodGet, url, []byte(challenge)); err != nil || string(echo) != challenge {
		return
	}
	c.mu.Lock()
	c.botURL, c.client = url, client
	c.mu.Unlock()
	c.Connected()
}

// Drop implements channeltest.Platform.
func (c *CallbackServer) Drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancelRequests()
	if !c.closed {
		c.requestsCtx, c.cancelRequests = context.WithCancel(context.Background())
	}
}

// Close ends all calls to the bot.
func (c *CallbackServer) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.cancelRequests()
	return nil
}

// requestContext returns a context that ends with parent, or at the next Drop.
func (c *CallbackServer) requestContext(parent context.Context) (context.Context, context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithCancel(c.requestsCtx)
	context.AfterFunc(parent, cancel)
	return ctx, cancel
}

// newResponseURL returns a URL that accepts one message for the chat. The caller holds mu.
func (c *CallbackServer) newResponseURL(chat string, group bool) string {
	code := rand.Text()
	c.responseURLs[code] = &responseURL{chat, group, time.Now()}
	return c.origin + responsePath + "?response_code=" + code
}

// ServeHTTP accepts a message at a response_url, or serves a file that a user posted.
func (c *CallbackServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasPrefix(r.URL.Path, mediaPath):
		c.serveMedia(w, r)
		return
	case r.URL.Path != responsePath || r.Method != http.MethodPost:
		http.NotFound(w, r)
		return
	}
	ctx, cancel := c.requestContext(r.Context())
	defer cancel()
	data, _ := io.ReadAll(r.Body)
	res, fault := success, channeltest.Fault{NoResponse: true}
	if !c.Muted() {
		res, fault = c.acceptMessage(r.URL.Query().Get("response_code"), data)
	}
	confirm := time.After(fault.Delay)
	if fault.NoResponse {
		confirm = nil
	}
	select {
	case <-confirm:
		_ = json.NewEncoder(w).Encode(res)
	case <-ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

func (c *CallbackServer) acceptMessage(code string, data []byte) (result, channeltest.Fault) {
	var req request
	err := json.Unmarshal(data, &req.Body)
	text := req.Body.Markdown.Content
	c.mu.Lock()
	g := c.responseURLs[code]
	c.mu.Unlock()
	switch {
	case g == nil || time.Since(g.at) > urlLifetime:
		return urlUsed, channeltest.Fault{}
	case err != nil || req.Body.MsgType != "markdown" || text == "":
		return badParameter, channeltest.Fault{}
	case len(text) > maxContent:
		return tooLong, channeltest.Fault{}
	}
	shown := display(text, false)
	fault := c.RecordCall(channeltest.Call{Chat: g.chat, Text: shown.Text})

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case fault.Refusal != nil:
		return refusals[fault.Refusal.Reason], fault
	case c.responseURLs[code] == nil:
		return urlUsed, fault
	case c.Admit(g.chat, g.group) > 0:
		return sendLimited, fault
	}
	delete(c.responseURLs, code)
	c.Show(g.chat, channeltest.Bubble{ID: c.newID("response")}, shown)
	return success, fault
}
