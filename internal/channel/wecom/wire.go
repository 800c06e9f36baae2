package wecom

import (
	"crypto/rand"
	"fmt"

	"errand/internal/channel"
)

const (
	cmdSubscribe    = "aibot_subscribe"
	cmdPing         = "ping"
	cmdRespond      = "aibot_respond_msg"
	cmdUpdate       = "aibot_respond_update_msg"
	cmdPush         = "aibot_send_msg"
	cmdUploadInit   = "aibot_upload_media_init"
	cmdUploadChunk  = "aibot_upload_media_chunk"
	cmdUploadFinish = "aibot_upload_media_finish"
	cmdMessage      = "aibot_msg_callback"
	cmdEvent        = "aibot_event_callback"
)

const (
	eventClick   = "template_card_event"
	eventEvicted = "disconnected_event"
)

const (
	chatTypeSingle = 1
	chatTypeGroup  = 2
)

type headers struct {
	ReqID string `json:"req_id"`
}

type request struct {
	Cmd     string  `json:"cmd"`
	Headers headers `json:"headers"`
	Body    any     `json:"body,omitempty"`
}

// newRequest returns a request with a new req_id.
func newRequest(cmd string, body any) request {
	return request{cmd, headers{cmd + "_" + rand.Text()}, body}
}

type subscribeBody struct {
	BotID  string `json:"bot_id"`
	Secret string `json:"secret"`
}

type streamBody struct {
	MsgType string      `json:"msgtype"`
	Stream  streamFrame `json:"stream"`
}

type streamFrame struct {
	ID      string `json:"id"`
	Finish  bool   `json:"finish"`
	Content string `json:"content,omitempty"`
}

type pushBody struct {
	ChatID   string `json:"chatid"`
	ChatType int    `json:"chat_type,omitempty"`
	outgoingMessage
}

// An outgoingMessage is a new message. Only the field that MsgType names is set.
type outgoingMessage struct {
	MsgType  string         `json:"msgtype"`
	Markdown textContent    `json:"markdown,omitzero"`
	Card     *card          `json:"template_card,omitempty"`
	Image    *uploadedMedia `json:"image,omitempty"`
	File     *uploadedMedia `json:"file,omitempty"`
}

type textContent struct {
	Content string `json:"content"`
}

type uploadedMedia struct {
	MediaID string `json:"media_id"`
}

// An envelope is any frame from WeCom. An envelope without a Cmd is a receipt.
type envelope struct {
	Cmd     string    `json:"cmd"`
	Headers headers   `json:"headers"`
	ErrCode *int      `json:"errcode"`
	ErrMsg  string    `json:"errmsg"`
	Body    *callback `json:"body"`
}

// A callback is an incoming message or event, in either mode. Rarely used fields are pointers, so that a text
// message allocates less.
type callback struct {
	messagePart
	MsgID    string `json:"msgid"`
	ChatType string `json:"chattype"`
	ChatID   string `json:"chatid"`
	From     struct {
		UserID string `json:"userid"`
	} `json:"from"`
	Quote *messagePart `json:"quote"`
	Event *event       `json:"event"`

	// The body of an upload's receipt has one of these fields and none of the fields above.
	UploadID string `json:"upload_id"`
	MediaID  string `json:"media_id"`
}

type messagePart struct {
	MsgType string       `json:"msgtype"`
	Text    textContent  `json:"text"`
	Voice   *textContent `json:"voice"` // transcribed by WeCom
	Image   *mediaLink   `json:"image"`
	File    *mediaLink   `json:"file"`
	Video   *mediaLink   `json:"video"`
	Mixed   *struct {
		Items []messagePart `json:"msg_item"`
	} `json:"mixed"`
}

type mediaLink struct {
	URL    string `json:"url"`
	AESKey string `json:"aeskey"`
}

type event struct {
	Type  string `json:"eventtype"`
	Click struct {
		Key    string `json:"event_key"`
		TaskID string `json:"task_id"`
	} `json:"template_card_event"`
}

func (c *callback) isEvent(kind string) bool {
	return c != nil && c.Event != nil && c.Event.Type == kind
}

const (
	codeBusy               = -1
	codeStreamConflict     = 6000
	codeTooLong            = 40058
	codeDuplicateTask      = 42014
	codeRateLimited        = 45009
	codeConcurrencyLimited = 45033
	codeURLUsed            = 60140
	codeRequestExpired     = 846604
	codeRequestUnknown     = 846605
	codeSendLimited        = 846607
	codeStreamExpired      = 846608
	codeNotSubscribed      = 846609
	codeBadCredentials     = 853000
)

// A receipt is WeCom's response to a request.
type receipt struct {
	code    int
	message string
	id      string // of an upload, or of what it has uploaded
}

// toError returns the error for a receipt whose code is not zero.
func (r receipt) toError(cmd string) error {
	reason, advice := channel.Unavailable, ""
	switch r.code {
	case codeBusy, codeStreamConflict, codeRateLimited, codeConcurrencyLimited, codeNotSubscribed:
	case codeSendLimited:
		advice = "; the chat's send rate is used up, or it has never written to the bot"
	case codeBadCredentials:
		advice = "; check bot_id and secret, and that the bot is in long-connection mode"
	case codeStreamExpired:
		reason = channel.BubbleGone
	case codeRequestExpired, codeRequestUnknown:
		reason = channel.ReplyGone
	default:
		reason = channel.Rejected
		if cmd == cmdRespond && r.code != codeTooLong {
			reason = channel.ReplyGone // a push may still work
		}
	}
	return channel.Refuse(reason, fmt.Errorf("WeCom answered %d (%s)%s", r.code, r.message, advice))
}
