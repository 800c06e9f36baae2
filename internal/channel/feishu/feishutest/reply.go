package feishutest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

type request struct {
	*http.Request
	body    []byte
	verdict channeltest.Fault
}

func (r *request) decode(params any) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") && decode(string(r.body), params)
}

// decode parses JSON, and rejects unknown fields.
func decode(text string, value any) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value) == nil
}

// A reply is an error if it has a code. The default HTTP status of an error is 400.
type reply struct {
	status, code int
	msg          string
	retryAfter   time.Duration
	// data is sent in the "data" field, where most results go. topLevel is added to the outer object.
	data, beside object
	file         *channeltest.File
}

// Feishu's error responses.
var (
	missingToken  = reply{code: 99991661, msg: "Missing access token for authorization."}
	badToken      = reply{code: 99991663, msg: "Invalid access token for authorization."}
	noCardKit     = reply{code: 99991672, msg: "Access denied. One of the following scopes is required: [cardkit:card:write]."}
	appRate       = reply{code: 99991400, msg: "request trigger frequency limit", status: http.StatusTooManyRequests}
	badParameter  = reply{code: 230001, msg: "Your request contains an invalid request parameter."}
	notInGroup    = reply{code: 230002, msg: "The bot can not be outside the group."}
	recalled      = reply{code: 230011, msg: "The message is recalled."}
	chatRate      = reply{code: 230020, msg: "This operation triggers the frequency limit."}
	tooLong       = reply{code: 230025, msg: "The length of the message content reaches its limit."}
	badReceiver   = reply{code: 230034, msg: "The receive_id is invalid."}
	badType       = reply{code: 230054, msg: "This operation is not supported for this message type."}
	badCard       = reply{code: 230099, msg: "Failed to create card content."}
	tooManyTables = reply{code: 230099, msg: "Failed to create card content, ext=ErrCode: 11310; ErrMsg: card table number over limit"}
	badImageKey   = reply{code: 230099, msg: "Failed to create card content, ext=ErrCode: 200570; ErrMsg: card contains invalid image keys"}
	badUpload     = reply{code: 234001, msg: "Invalid request param."}
	notInMessage  = reply{code: 234003, msg: "File not in message."}
	notAnImage    = reply{code: 234011, msg: "Can't recognize the image format."}

	badCardParameter = reply{code: 10002, msg: "Your request contains an invalid request parameter."}
	noSuchCard       = reply{code: 200740, msg: "The card entity does not exist"}
	cardTooOld       = reply{code: 200750, msg: "The card entity has expired"}
	streamTimedOut   = reply{code: 200850, msg: "Card streaming timeout"}
	cardTooLarge     = reply{code: 200860, msg: "Card content exceeds limit."}
	streamClosed     = reply{code: 300309, msg: "Card streaming closed"}
	staleSequence    = reply{code: 300317, msg: "The sequence number did not increase."}
)

var refusals = map[channel.Reason]reply{
	channel.Unavailable: appRate,
	channel.BadMarkup:   badCard,
	channel.BubbleGone:  recalled,
	channel.ReplyGone:   recalled,
	channel.Rejected:    notInGroup,
}

func (r reply) write(w http.ResponseWriter) {
	if r.file != nil {
		w.Header().Set("Content-Type", r.file.MediaType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": r.file.Name}))
		_, _ = w.Write(r.file.Data)
		return
	}
	body := object{"code": r.code, "msg": cmp.Or(r.msg, "success")}
	maps.Copy(body, r.beside)
	if r.data != nil {
		body["data"] = r.data
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	if r.retryAfter > 0 {
		w.Header().Set("X-Ogw-Ratelimit-Reset", strconv.Itoa(int(math.Ceil(r.retryAfter.Seconds()))))
	}
	if r.code != 0 {
		w.WriteHeader(cmp.Or(r.status, http.StatusBadRequest))
	}
	_, _ = io.WriteString(w, encode(body))
}
