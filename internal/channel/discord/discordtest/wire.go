package discordtest

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

type user struct {
	ID          string `json:"id"`
	Name        string `json:"username"`
	Bot         bool   `json:"bot,omitempty"`
	DisplayName string `json:"global_name,omitempty"`
}

var botUser = user{ID: Bot, Name: "errand", Bot: true}

func person(id string) user {
	return user{ID: id, Name: "user" + id, DisplayName: channeltest.NameOf(id)}
}

type message struct {
	ID          string       `json:"id"`
	Type        int          `json:"type"`
	ChannelID   string       `json:"channel_id"`
	GuildID     string       `json:"guild_id,omitempty"` // only on the gateway
	Author      user         `json:"author"`
	Content     string       `json:"content"`
	Mentions    []user       `json:"mentions"`
	Roles       []string     `json:"mention_roles"`
	Attachments []attachment `json:"attachments"`
	Components  []component  `json:"components"`
	RepliesTo   *message     `json:"referenced_message,omitempty"`
	Time        time.Time    `json:"timestamp"`
	Edited      *time.Time   `json:"edited_timestamp"`
	Flags       int          `json:"flags"`
	Forwards    []snapshot   `json:"message_snapshots,omitempty"`

	channel *chatChannel
	file    *file
}

type snapshot struct {
	Message struct {
		Content string `json:"content"`
	} `json:"message"`
}

type attachment struct {
	ID        string `json:"id"`
	Filename  string `json:"filename"`
	Title     string `json:"title,omitempty"`
	MediaType string `json:"content_type"`
	Size      int    `json:"size"`
	URL       string `json:"url"`
}

type component struct {
	Type       int         `json:"type"`
	Style      int         `json:"style,omitempty"`
	Label      string      `json:"label,omitempty"`
	CustomID   string      `json:"custom_id,omitempty"`
	Components []component `json:"components,omitempty"`
}

type frame struct {
	Op   int             `json:"op"`
	Seq  *int            `json:"s"`
	Type *string         `json:"t"`
	Data json.RawMessage `json:"d"`
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

type response struct {
	status int
	body   []byte
	wait   time.Duration
}

type failure struct {
	Code       int     `json:"code,omitempty"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after,omitempty"`
}

var (
	unknownChannel = fail(http.StatusNotFound, 10003, "Unknown Channel")
	unknownMessage = fail(http.StatusNotFound, 10008, "Unknown Message")
	tooLarge       = fail(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
	invalidForm    = fail(http.StatusBadRequest, 50035, "Invalid Form Body")
	replyForbidden = fail(http.StatusForbidden, 160002, "Cannot reply without permission to read message history")
)

func succeed(result any) response { return response{status: http.StatusOK, body: encode(result)} }

func fail(status, code int, text string) response {
	return response{status: status, body: encode(failure{Code: code, Message: text})}
}

func rateLimited(wait time.Duration) response {
	return response{http.StatusTooManyRequests, encode(failure{Message: "You are being rate limited.", RetryAfter: wait.Seconds()}), wait}
}

// refuse returns the Discord error that is closest to a refusal's reason. Discord has no error for bad
// markup.
func refuse(refusal *channel.Refusal) response {
	switch refusal.Reason {
	case channel.Unavailable:
		return rateLimited(refusal.RetryAfter)
	case channel.BadMarkup:
		return invalidForm
	case channel.BubbleGone:
		return unknownMessage
	case channel.ReplyGone:
		return replyForbidden
	}
	return unknownChannel
}

func (a response) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if a.wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(a.wait.Seconds()))))
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}
