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

// A Caller is the callback mode: a channeltest.Platform and channeltest.Caller. It must be closed,
// as channeltest.Serve does.
//
// A frame that it pulls is a Call if it changes anything. There is no receipt to withhold or delay
// for one, and a refusal stands for a response that was lost on the way.
type Caller struct {
	service

	mu     sync.Mutex
	origin string // by which the bot reaches this Caller
	bot    string
	client *http.Client
	// spell is replaced by each Drop, which ends the requests that began during it.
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

// NewCaller returns a Caller that the bot reaches at origin, such as http://wecom.test. One on
// loopback learns that from Keys instead.
func NewCaller(origin string) *Caller {
	c := &Caller{
		service: service{Recorder: channeltest.NewRecorder()}, origin: origin,
		lines: map[string][]*exchange{}, exchanges: map[string]*exchange{}, active: map[string]int{}, grants: map[string]*grant{},
	}
	c.spell, c.endSpell = context.WithCancel(context.Background())
	return c
}

// Keys tells the Caller where on loopback it is served, and returns the inline YAML keys that lead a
// channel to it.
func (c *Caller) Keys(hostPort string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin = "http://" + hostPort
	return fmt.Sprintf("kind: wecom, mode: callback, bot_id: %s, token: %s, aes_key: %s, url: %q", BotID, Token, AESKey, c.origin)
}

// CallBack implements channeltest.Caller. As the console does, it takes a URL only if that echoes a
// challenge, which counts as a connection.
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
	if c.endSpell(); !c.closed {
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

// newResponseURL grants a chat one message. The caller holds mu.
func (c *Caller) newResponseURL(chat string, group bool) string {
	code := rand.Text()
	c.grants[code] = &grant{chat, group, time.Now()}
	return c.origin + responsePath + "?response_code=" + code
}

// ServeHTTP takes a message at a response_url, or serves a file that was posted.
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
