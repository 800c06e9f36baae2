package wecomtest

import (
	"time"

	"errand/internal/channel"
)

// A result is a receipt's code and message.
type result struct {
	Code    int       `json:"errcode"`
	Message string    `json:"errmsg"`
	Body    uploadIDs `json:"body,omitzero"`
}

func newResult(code int, message string) result { return result{Code: code, Message: message} }

var (
	success        = newResult(0, "ok")
	streamConflict = newResult(6000, "data version conflict")
	badParameter   = newResult(40058, "invalid request parameter")
	tooLong        = newResult(40058, "content exceeds max length")
	badMedia       = newResult(40007, "invalid media_id")
	duplicateTask  = newResult(42014, "taskid has existed or empty or exceed max len")
	rateLimited    = newResult(45009, "api freq out of limit")
	urlUsed        = newResult(60140, "invalid response code")
	requestExpired = newResult(846604, "req_id expired")
	requestUnknown = newResult(846605, "invalid req_id")
	sendLimited    = newResult(846607, "send frequency limit exceeded")
	streamExpired  = newResult(846608, "stream expired")
	notSubscribed  = newResult(846609, "not subscribed")
	badCredentials = newResult(853000, "invalid bot_id or secret")
)

// refusals maps each reason to WeCom's closest error. There is none for BadMarkup, because WeCom accepts any
// Markdown.
var refusals = map[channel.Reason]result{
	channel.Unavailable: sendLimited,
	channel.BadMarkup:   badParameter,
	channel.BubbleGone:  streamExpired,
	channel.ReplyGone:   requestUnknown,
	channel.Rejected:    badParameter,
}

type headers struct {
	ReqID string `json:"req_id"`
}

type request struct {
	Cmd     string  `json:"cmd"`
	Headers headers `json:"headers"`
	Body    struct {
		BotID    string  `json:"bot_id"`
		Secret   string  `json:"secret"`
		ChatID   string  `json:"chatid"`
		ChatType int     `json:"chat_type"`
		MsgType  string  `json:"msgtype"`
		Markdown content `json:"markdown"`
		Stream   frame   `json:"stream"`

		ResponseType string `json:"response_type"`
		Card         card   `json:"template_card"`

		Image uploadIDs `json:"image"`
		File  uploadIDs `json:"file"`
		uploadBody
	} `json:"body"`
}

type frame struct {
	ID      string `json:"id"`
	Finish  bool   `json:"finish,omitempty"`
	Content string `json:"content,omitempty"`
}

type receipt struct {
	Headers headers `json:"headers"`
	result
}

func (r request) receipt(res result) receipt { return receipt{r.Headers, res} }

type content struct {
	Content string `json:"content"`
}

type media struct {
	URL    string `json:"url"`
	AESKey string `json:"aeskey,omitempty"`
}

type mixed struct {
	Items []part `json:"msg_item"`
}

type part struct {
	MsgType string   `json:"msgtype"`
	Text    *content `json:"text,omitempty"`
	Voice   *content `json:"voice,omitempty"`
	Image   *media   `json:"image,omitempty"`
	File    *media   `json:"file,omitempty"`
	Video   *media   `json:"video,omitempty"`
	Mixed   *mixed   `json:"mixed,omitempty"`
}

func textPart(text string) part { return part{MsgType: "text", Text: &content{text}} }

// A body is the body of a message, an event or a poll.
type body struct {
	MsgID    string `json:"msgid"`
	BotID    string `json:"aibotid"`
	Created  int64  `json:"create_time"`
	ChatType string `json:"chattype,omitempty"`
	ChatID   string `json:"chatid,omitempty"`
	From     struct {
		UserID string `json:"userid"`
	} `json:"from,omitzero"`
	ResponseURL string `json:"response_url,omitempty"`
	part
	Quote  *part `json:"quote,omitempty"`
	Stream frame `json:"stream,omitzero"`
	Event  struct {
		Type  string `json:"eventtype"`
		Click click  `json:"template_card_event,omitzero"`
	} `json:"event,omitzero"`
}

type click struct {
	CardType string `json:"card_type"`
	Key      string `json:"event_key"`
	TaskID   string `json:"task_id"`
}

func newBody(id, user, chat string) body {
	b := body{MsgID: id, BotID: BotID, Created: time.Now().Unix(), ChatType: "single"}
	b.From.UserID = user
	if chat != user {
		b.ChatType, b.ChatID = "group", chat
	}
	return b
}

type serverFrame struct {
	Cmd     string  `json:"cmd"`
	Headers headers `json:"headers"`
	Body    body    `json:"body"`
}

func evictionFrame(id string) serverFrame {
	b := body{MsgID: id, BotID: BotID, Created: time.Now().Unix()}
	b.MsgType, b.Event.Type = "event", "disconnected_event"
	return serverFrame{"aibot_event_callback", headers{id}, b}
}
