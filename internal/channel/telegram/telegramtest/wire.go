package telegramtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

type params struct {
	Offset  int64    `json:"offset"`
	Limit   int      `json:"limit"`
	Timeout int      `json:"timeout"`
	Allowed []string `json:"allowed_updates"`

	FileID  string `json:"file_id"`
	QueryID string `json:"callback_query_id"`

	Commands []botCommand `json:"commands"`
	Scope    commandScope `json:"scope"`

	ChatID    json.Number `json:"chat_id"`
	MessageID json.Number `json:"message_id"`
	ThreadID  json.Number `json:"message_thread_id"`
	Text      string      `json:"text"`
	ParseMode string      `json:"parse_mode"`
	Entities  []entity    `json:"entities"`
	Reply     struct {
		MessageID json.Number `json:"message_id"`
	} `json:"reply_parameters"`
	Markup struct {
		Rows [][]struct {
			Label string `json:"text"`
			Value string `json:"callback_data"`
		} `json:"inline_keyboard"`
	} `json:"reply_markup"`

	upload   *channeltest.File
	isDelete bool
}

type entity struct {
	Type     string `json:"type"`
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	URL      string `json:"url,omitempty"`
	Language string `json:"language,omitempty"`
}

type userOrChat struct {
	ID       json.Number `json:"id"`
	Type     string      `json:"type,omitempty"`
	IsBot    bool        `json:"is_bot,omitempty"`
	Username string      `json:"username,omitempty"`
	Name     string      `json:"first_name,omitempty"`
}

type file struct {
	ID        string `json:"file_id"`
	Size      int    `json:"file_size"`
	Name      string `json:"file_name,omitempty"`
	MediaType string `json:"mime_type,omitempty"`
	Width     int    `json:"width,omitempty"`
	Height    int    `json:"height,omitempty"`
	Path      string `json:"file_path,omitempty"`
}

type message struct {
	ID              json.Number `json:"message_id"`
	Date            int64       `json:"date"`
	Chat            userOrChat  `json:"chat"`
	From            userOrChat  `json:"from,omitzero"`
	ThreadID        json.Number `json:"message_thread_id,omitempty"`
	InTopic         bool        `json:"is_topic_message,omitempty"`
	OpensTopic      *struct{}   `json:"forum_topic_created,omitempty"`
	RepliedTo       *message    `json:"reply_to_message,omitempty"`
	Album           string      `json:"media_group_id,omitempty"`
	Text            string      `json:"text,omitempty"`
	Entities        []entity    `json:"entities,omitempty"`
	Caption         string      `json:"caption,omitempty"`
	CaptionEntities []entity    `json:"caption_entities,omitempty"`
	Photo           []file      `json:"photo,omitempty"`
	Document        *file       `json:"document,omitempty"`
	Voice           *file       `json:"voice,omitempty"`
	Origin          *origin     `json:"forward_origin,omitempty"`
	EditDate        int64       `json:"edit_date,omitempty"`
}

type origin struct {
	Type string     `json:"type"`
	User userOrChat `json:"sender_user"`
}

type click struct {
	ID      string     `json:"id"`
	From    userOrChat `json:"from"`
	Message message    `json:"message"`
	Value   string     `json:"data"`

	at time.Time
}

type update struct {
	ID      int64           `json:"update_id"`
	Message json.RawMessage `json:"message,omitempty"`
	Edited  json.RawMessage `json:"edited_message,omitempty"`
	Click   *click          `json:"callback_query,omitempty"`
}

type response struct {
	OK          bool   `json:"ok"`
	Result      any    `json:"result,omitempty"`
	Code        int    `json:"error_code,omitempty"`
	Description string `json:"description,omitempty"`
	Parameters  struct {
		RetryAfter int         `json:"retry_after,omitempty"`
		NewChat    json.Number `json:"migrate_to_chat_id,omitempty"`
	} `json:"parameters,omitzero"`
}

func succeed(result any) response { return response{OK: true, Result: result} }

func fail(code int, description string) response {
	return response{Code: code, Description: description}
}

func badRequest(description string) response {
	return fail(http.StatusBadRequest, "Bad Request: "+description)
}

func tooManyRequests(wait time.Duration) response {
	seconds := max(1, int((wait+time.Second-1)/time.Second))
	result := fail(http.StatusTooManyRequests, fmt.Sprintf("Too Many Requests: retry after %d", seconds))
	result.Parameters.RetryAfter = seconds
	return result
}

func refuse(refusal *channel.Refusal) response {
	switch refusal.Reason {
	case channel.Unavailable:
		return tooManyRequests(refusal.RetryAfter)
	case channel.BadMarkup:
		return badRequest("can't parse entities")
	case channel.BubbleGone:
		return badRequest("message to edit not found")
	case channel.ReplyGone:
		return badRequest("message to be replied not found")
	default:
		return badRequest("chat not found")
	}
}
