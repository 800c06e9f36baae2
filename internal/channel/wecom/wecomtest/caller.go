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
	urlLife      = time.Hour
)

// A Caller is the fake for callback mode. It is a channeltest.Platform that makes HTTP requests to the bot.
// It must be closed, which channeltest.Serve does.
//
// A polled frame is reported to the test as a Call if it changes anything. It has no receipt that could be
// withheld or delayed, and a refusal simulates a lost response.
type Caller struct {
	service

	mu     sync.Mutex
	origin string // the URL at which the bot reaches this fake
	bot    string
	client *http.Client
	// spell is cancelled and replaced by each Drop, which ends the requests in progress.
	spell    context.Context
	endSpell context.CancelFunc
	closed   bool

	lines     map[string][]*exchange // by chat: the callbacks still to be made, in order
	exchanges map[string]*exchange   // by msgid
	active    map[string]int         // by user: their streams that are being polled
	grants    map[string]*grant      // by response_code
}

// A grant is an unused response_url.
type grant struct {
	chat  string
	group bool
	at    time.Time
}

// NewCaller returns a fake that the bot reaches at origin, such as http://wecom.test. A fake on loopback gets
// its origin from Keys instead.
func NewCaller(origin string) *Caller {
	c := &Caller{
		service: service{Recorder: channeltest.NewRecorder()}, origin: origin,
		lines: map[string][]*exchange{}, exchanges: map[string]*exchange{}, active: map[string]int{}, grants: map[string]*grant{},
	}
	c.spell, c.endSpell = context.WithCancel(context.Background())
	return c
}

// Keys sets the fake's loopback address, and returns inline YAML that configures a channel to use it.
func (c *Caller) Keys(hostPort string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin = "http://" + hostPort
	return fmt.Sprintf("kind: wecom, mode: callback, bot_id: %s, token: %s, aes_key: %s, url: %q", BotID, Token, AESKey, c.origin)
}

// CallBack sets the bot's URL. Like WeCom's console, it accepts the URL only if the bot echoes a challenge.
// That counts as a connection.
func (c *Caller) CallBack(url string, client *http.Client) {
	challenge := rand.Text()
	if echo, _, err := c.request(client, http.MethodGet, url, []byte(challenge)); err != nil || string(echo) != challenge {
		return
	}
	c.mu.Lock()
	c.bot, c.client = url, client
	c.mu.Unlock()
	c.Connected()
}

// Drop implements channeltest.Platform.
func (c *Caller) Drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endSpell()
	if !c.closed {
		c.spell, c.endSpell = context.WithCancel(context.Background())
	}
}

// Close ends all calls to the bot.
func (c *Caller) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.endSpell()
	return nil
}

// during returns a context that ends with parent, or at the next Drop.
func (c *Caller) during(parent context.Context) (context.Context, context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithCancel(c.spell)
	context.AfterFunc(parent, cancel)
	return ctx, cancel
}

// newResponseURL returns a URL that accepts one message for the chat. The caller holds mu.
func (c *Caller) newResponseURL(chat string, group bool) string {
	code := rand.Text()
	c.grants[code] = &grant{chat, group, time.Now()}
	return c.origin + responsePath + "?response_code=" + code
}

// ServeHTTP accepts a message at a response_url, or serves a file that a user posted.
func (c *Caller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasPrefix(r.URL.Path, mediaPath):
		c.serveMedia(w, r)
		return
	case r.URL.Path != responsePath || r.Method != http.MethodPost:
		http.NotFound(w, r)
		return
	}
	ctx, cancel := c.during(r.Context())
	defer cancel()
	data, _ := io.ReadAll(r.Body)
	outcome, verdict := ok, channeltest.Fault{NoResponse: true}
	if !c.Muted() {
		outcome, verdict = c.post(r.URL.Query().Get("response_code"), data)
	}
	confirm := time.After(verdict.Delay)
	if verdict.NoResponse {
		confirm = nil
	}
	select {
	case <-confirm:
		_ = json.NewEncoder(w).Encode(outcome)
	case <-ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

func (c *Caller) post(code string, data []byte) (result, channeltest.Fault) {
	var req request
	err := json.Unmarshal(data, &req.Body)
	text := req.Body.Markdown.Content
	c.mu.Lock()
	g := c.grants[code]
	c.mu.Unlock()
	switch {
	case g == nil || time.Since(g.at) > urlLife:
		return urlSpent, channeltest.Fault{}
	case err != nil || req.Body.MsgType != "markdown" || text == "":
		return badParameter, channeltest.Fault{}
	case len(text) > maxContent:
		return tooLong, channeltest.Fault{}
	}
	shown := display(text, false)
	verdict := c.RecordCall(channeltest.Call{Chat: g.chat, Text: shown.Text})

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case verdict.Refusal != nil:
		return refusals[verdict.Refusal.Reason], verdict
	case c.grants[code] == nil:
		return urlSpent, verdict
	case c.Admit(g.chat, g.group) > 0:
		return sendLimited, verdict
	}
	delete(c.grants, code)
	c.Show(g.chat, channeltest.Bubble{ID: c.newID("response")}, shown)
	return ok, verdict
}
