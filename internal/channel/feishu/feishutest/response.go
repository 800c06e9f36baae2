package feishutest

import (
	"cmp"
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
	body  []byte
	fault channeltest.Fault
}

func (r *request) decode(params any) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") && channeltest.DecodeStrict(string(r.body), params)
}

// A response is an error if it has a code. The default HTTP status of an error is 400.
type response struct {
	status, code int
	msg          string
	retryAfter   time.Duration
	// data is sent in the "data" field, where most results go. topLevel is added to the outer object.
	data, topLevel object
	file           *channeltest.File
}

// Feishu's error responses.
var (
	missingToken    = response{code: 99991661, msg: "Missing access token for authorization."}
	badToken        = response{code: 99991663, msg: "Invalid access token for authorization."}
	noCardKit       = response{code: 99991672, msg: "Access denied. One of the following scopes is required: [cardkit:card:write]."}
	quotaSpent      = response{code: 99991403, msg: "This month's API call quota has been exceeded", status: http.StatusTooManyRequests}
	appRateLimited  = response{code: 99991400, msg: "request trigger frequency limit", status: http.StatusTooManyRequests}
	badParameter    = response{code: 230001, msg: "Your request contains an invalid request parameter."}
	notInGroup      = response{code: 230002, msg: "The bot can not be outside the group."}
	recalled        = response{code: 230011, msg: "The message is recalled."}
	chatRateLimited = response{code: 230020, msg: "This operation triggers the frequency limit."}
	tooLong         = response{code: 230025, msg: "The length of the message content reaches its limit."}
	badReceiver     = response{code: 230034, msg: "The receive_id is invalid."}
	badType         = response{code: 230054, msg: "This operation is not supported for this message type."}
	badCard         = response{code: 230099, msg: "Failed to create card content."}
	tooManyTables   = response{code: 230099, msg: "Failed to create card content, ext=ErrCode: 11310; ErrMsg: card table number over limit"}
	badImageKey     = response{code: 230099, msg: "Failed to create card content, ext=ErrCode: 200570; ErrMsg: card contains invalid image keys"}
	badUpload       = response{code: 234001, msg: "Invalid request param."}
	notInMessage    = response{code: 234003, msg: "File not in message."}
	notAnImage      = response{code: 234011, msg: "Can't recognize the image format."}

	badCardParameter = response{code: 10002, msg: "Your request contains an invalid request parameter."}
	noSuchCard       = response{code: 200740, msg: "The card entity does not exist"}
	cardTooOld       = response{code: 200750, msg: "The card entity has expired"}
	streamTimedOut   = response{code: 200850, msg: "Card streaming timeout"}
	cardTooLarge     = response{code: 200860, msg: "Card content exceeds limit."}
	streamClosed     = response{code: 300309, msg: "Card streaming closed"}
	staleSequence    = response{code: 300317, msg: "The sequence number did not increase."}
)

var refusals = map[channel.Reason]response{
	channel.Unavailable: appRateLimited,
	channel.BadMarkup:   badCard,
	channel.BubbleGone:  recalled,
	channel.ReplyGone:   recalled,
	channel.Rejected:    notInGroup,
}

func (r response) write(w http.ResponseWriter) {
	if r.file != nil {
		w.Header().Set("Content-Type", r.file.MediaType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": r.file.Name}))
		_, _ = w.Write(r.file.Data)
		return
	}
	body := object{"code": r.code, "msg": cmp.Or(r.msg, "success")}
	maps.Copy(body, r.topLevel)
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
