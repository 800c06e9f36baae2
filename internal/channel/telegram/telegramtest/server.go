// Package telegramtest is a fake of the Telegram Bot API, and a way to start an independent one.
package telegramtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// Token is the one that a Server accepts, and BotID and Username are its bot's.
const (
	Token    = BotID + ":AAF-telegram_5d1e9b7c3a20"
	BotID    = "7001"
	Username = "ErrandTestBot"
)

var bot = peer{ID: BotID, IsBot: true, Username: Username}

// Keys returns the inline YAML keys that lead a channel to a Server.
func Keys(hostPort string) string {
	return fmt.Sprintf("kind: telegram, token: %q, url: %q", Token, "http://"+hostPort)
}

// Rates are the limits that Telegram advises, for Limit.
var Rates = []channel.Rate{
	{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat},
	{Count: 20, Per: time.Minute, Scope: channel.PerGroup},
	{Count: 30, Per: time.Second, Scope: channel.PerAccount},
}

// A Server is a channeltest.Platform. A poll that asks not to be held counts as a connection. The bot
// sees all that is written in its groups, as it does with privacy mode off.
type Server struct {
	*channeltest.Recorder

	mu         sync.Mutex
	chats      map[string]*chat
	pending    []update
	nextUpdate int64
	allowed    []string
	lastOffset int64
	lastPoll   time.Time
	webhook    bool
	files      map[string]stored // by id
	// clicks says of each query whether it has been answered.
	clicks map[string]bool
	// Each of these is closed and replaced when its event happens.
	arrived, polled, dropped chan struct{}
}

type chat struct {
	group  bool
	lastID int
	sent   map[string]string // the text, entities and buttons of each of the bot's messages
}

// New returns a Server with no chats.
func New() *Server {
	return &Server{
		Recorder: channeltest.NewRecorder(), chats: map[string]*chat{}, nextUpdate: 500_000,
		files: map[string]stored{}, clicks: map[string]bool{},
		arrived: make(chan struct{}), polled: make(chan struct{}), dropped: make(chan struct{}),
	}
}

func signal(event *chan struct{}) {
	close(*event)
	*event = make(chan struct{})
}

// Drop implements channeltest.Platform.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	signal(&s.dropped)
}

// SetWebhook makes polls fail with 409, as they do while a bot has a webhook.
func (s *Server) SetWebhook(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.webhook = on
}

// An exchange is one request in progress.
type exchange struct {
	params
	channeltest.Conn
}

// ServeHTTP answers the methods that Errand calls, and serves files.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	e := exchange{Conn: channeltest.Conn{Gone: r.Context().Done(), Dropped: s.dropped}}
	s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	if s.Muted() {
		e.Block(nil)
	}

	if path, isFile := strings.CutPrefix(r.URL.Path, "/file/bot"+Token+"/"); isFile && s.download(w, path) {
		return
	}

	var a answer
	switch method, authorized := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/"); {
	case strings.HasPrefix(r.URL.Path, "/file/"):
		a = fail(http.StatusNotFound, "Not Found")
	case !authorized:
		a = fail(http.StatusUnauthorized, "Unauthorized")
	case method == "sendPhoto", method == "sendDocument":
		a = s.sendFile(e, strings.ToLower(strings.TrimPrefix(method, "send")), r.Header.Get("Content-Type"), body)
	case r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &e.params) != nil:
		a = badRequest("can't parse the parameters")
	default:
		a = s.call(method, e)
	}
	w.Header().Set("Content-Type", "application/json")
	if !a.OK {
		w.WriteHeader(a.Code)
	}
	_ = json.NewEncoder(w).Encode(a)
}

func (s *Server) call(method string, e exchange) answer {
	switch method {
	case "getMe":
		return succeed(bot)
	case "getWebhookInfo":
		return s.getWebhookInfo()
	case "getUpdates":
		return s.getUpdates(e)
	case "getFile":
		return s.getFile(e.FileID)
	case "answerCallbackQuery":
		return s.answerClick(e.QueryID)
	case "sendMessage", "editMessageText":
		if why := e.fault(); why != "" {
			return badRequest(why)
		}
		return s.write(e, method == "editMessageText")
	}
	return fail(http.StatusNotFound, "Not Found")
}

func (s *Server) getWebhookInfo() answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := map[string]string{"url": ""}
	if s.webhook {
		info["url"] = "https://elsewhere.test/hook"
	}
	return succeed(info)
}
