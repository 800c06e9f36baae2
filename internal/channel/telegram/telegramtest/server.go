// Package telegramtest has a fake of the Telegram Bot API. It can also start crabline, an independent fake.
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

// Token is the only token that a Server accepts. BotID and Username identify its bot.
const (
	Token    = BotID + ":AAF-telegram_5d1e9b7c3a20"
	BotID    = "7001"
	Username = "ErrandTestBot"
)

var bot = userOrChat{ID: BotID, IsBot: true, Username: Username}

// Keys returns the inline YAML keys that connect a channel to a Server.
func Keys(hostPort string) string {
	return fmt.Sprintf("kind: telegram, token: %q, url: %q", Token, "http://"+hostPort)
}

// Rates are Telegram's recommended rate limits. Pass them to Limit.
var Rates = []channel.Rate{
	{Count: 5, Per: 5 * time.Second, Scope: channel.PerChat},
	{Count: 20, Per: time.Minute, Scope: channel.PerGroup},
	{Count: 30, Per: time.Second, Scope: channel.PerAccount},
}

// A Server is a fake Telegram that implements channeltest.Platform. A poll with a zero timeout counts as a
// new connection. The bot sees all messages in its groups, as it does with privacy mode off.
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
	files      map[string]storedFile // by id
	menus      map[commandScope][]string
	lastMenu   time.Time
	// clicks maps each callback query's id to whether it has been answered.
	clicks map[string]bool
	// Each of these channels is closed and replaced when its event happens.
	arrived, polled, dropped chan struct{}
}

type chat struct {
	group bool
	// supergroup is the group's new id, once it has been upgraded.
	supergroup string
	lastID     int
	sent       map[string]string // This maps the id of each bot message to its text, entities and buttons.
}

// New returns a Server with no chats.
func New() *Server {
	return &Server{
		Recorder: channeltest.NewRecorder(), chats: map[string]*chat{}, nextUpdate: 500_000,
		files: map[string]storedFile{}, clicks: map[string]bool{}, menus: map[commandScope][]string{},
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

// A request is an API call that is being served.
type request struct {
	params
	channeltest.Conn
}

// ServeHTTP answers the methods that Errand calls, and serves files.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	e := request{Conn: channeltest.Conn{Gone: r.Context().Done(), Dropped: s.dropped}}
	s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	if s.Muted() {
		e.Block(nil)
	}

	if path, isFile := strings.CutPrefix(r.URL.Path, "/file/bot"+Token+"/"); isFile && s.download(w, path) {
		return
	}

	var result response
	switch method, authorized := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/"); {
	case strings.HasPrefix(r.URL.Path, "/file/"):
		result = fail(http.StatusNotFound, "Not Found")
	case !authorized:
		result = fail(http.StatusUnauthorized, "Unauthorized")
	case method == "sendPhoto", method == "sendDocument":
		result = s.sendFile(e, strings.ToLower(strings.TrimPrefix(method, "send")), r.Header.Get("Content-Type"), body)
	case r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &e.params) != nil:
		result = badRequest("can't parse the parameters")
	default:
		result = s.call(method, e)
	}
	w.Header().Set("Content-Type", "application/json")
	if !result.OK {
		w.WriteHeader(result.Code)
	}
	_ = json.NewEncoder(w).Encode(result)
}

func (s *Server) call(method string, e request) response {
	switch method {
	case "getMe":
		return succeed(bot)
	case "getWebhookInfo":
		return s.getWebhookInfo()
	case "getUpdates":
		return s.getUpdates(e)
	case "getFile":
		return s.getFile(e.FileID)
	case "setMyCommands":
		return s.setCommands(e.params)
	case "deleteMessage":
		e.isDelete = true
		return s.handleMessage(e, true)
	case "answerCallbackQuery":
		return s.answerClick(e.QueryID)
	case "sendMessage", "editMessageText":
		if description := e.validate(); description != "" {
			return badRequest(description)
		}
		return s.handleMessage(e, method == "editMessageText")
	}
	return fail(http.StatusNotFound, "Not Found")
}

func (s *Server) getWebhookInfo() response {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := map[string]string{"url": ""}
	if s.webhook {
		info["url"] = "https://elsewhere.test/hook"
	}
	return succeed(info)
}
