package dingtalk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
)

// isGroup reports whether an address is a group's. For an address that somebody typed, the id's form decides.
func isGroup(to channel.Address) bool {
	const minGroupID = 20
	return to.Group || strings.HasPrefix(to.Chat, "cid") && len(to.Chat) >= minGroupID
}

// isOutsider reports whether an address is that of a person without a staff id, who can only be replied to.
func isOutsider(to channel.Address) bool { return strings.HasPrefix(to.Chat, "$:") }

type markdownMessage struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// Send implements channel.Channel. A text goes through the robot API or, if that cannot be used, through the
// session of the message that it answers.
func (c *Channel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	switch err := checkSize(post.Content); {
	case err != nil:
		return channel.Receipt{}, err
	case post.File != nil:
		return channel.Receipt{}, c.sendFile(ctx, post.To, post.File)
	case len(post.Buttons) > 0:
		return channel.Receipt{}, c.sendButtons(ctx, post)
	}
	text := markdownMessage{title(post.Markdown), render(post.Content, messageLineBreak)}
	err := c.sendAsRobot(ctx, post.To, "sampleMarkdown", text)
	if s := parseSession(post.To.Reply); c.canUse(s) && (errors.Is(err, errOutsider) || hasCode(err, codeQuotaSpent, codeNoPermission)) {
		if replyErr := c.reply(ctx, s, text); !channel.IsPermanent(replyErr) {
			err = replyErr
		}
	}
	return channel.Receipt{}, err
}

var errOutsider = errors.New("someone outside the app's organisation can get only text, soon after their own message")

// sendAsRobot sends a message of the kind that key names.
func (c *Channel) sendAsRobot(ctx context.Context, to channel.Address, key string, params any) error {
	if isOutsider(to) {
		return channel.Refuse(channel.Rejected, errOutsider)
	}
	out := struct {
		Robot  string   `json:"robotCode"`
		Key    string   `json:"msgKey"`
		Params string   `json:"msgParam"`
		Group  string   `json:"openConversationId,omitempty"`
		Users  []string `json:"userIds,omitempty"`
	}{Robot: c.api.clientID, Key: key, Params: channel.EncodeJSON(params)}
	if isGroup(to) {
		out.Group = to.Chat
		return c.api.call(ctx, http.MethodPost, "/v1.0/robot/groupMessages/send", out, nil)
	}
	out.Users = []string{to.Chat}
	var result struct{ InvalidStaffIDList, FlowControlledStaffIDList []string }
	switch err := c.api.call(ctx, http.MethodPost, "/v1.0/robot/oToMessages/batchSend", out, &result); {
	case err != nil:
		return err
	case len(result.InvalidStaffIDList) > 0:
		return channel.Refuse(channel.Rejected, fmt.Errorf("DingTalk knows no person %.64q; /whoami in a chat shows its address", to.Chat))
	case len(result.FlowControlledStaffIDList) > 0:
		return &channel.Refusal{Reason: channel.Unavailable, RetryAfter: tooFastWait, Err: errors.New("DingTalk is limiting the messages to this person")}
	}
	return nil
}

// Ping implements channel.Pinger. DingTalk rejects a message that has no kind.
func (c *Channel) Ping(ctx context.Context, post channel.Post) error {
	if err := c.sendAsRobot(ctx, post.To, "", struct{}{}); !hasCode(err, codeQuotaSpent) {
		return err
	}
	return nil // A reply may still work.
}

// A session is a webhook that comes with a message, and takes replies until it expires. Its URL is a credential.
type session struct {
	url     string
	expires int64 // in Unix milliseconds
}

func (s session) String() string { return strconv.FormatInt(s.expires, 10) + " " + s.url }

func parseSession(reply string) (s session) {
	expires, address, _ := strings.Cut(reply, " ")
	s.expires, _ = strconv.ParseInt(expires, 10, 64)
	s.url = address
	return s
}

// canUse reports whether a session has not expired, and is on one of DingTalk's two hosts.
func (c *Channel) canUse(s session) bool {
	u, err := url.Parse(s.url)
	if err != nil || c.api.Now().After(time.UnixMilli(s.expires)) {
		return false
	}
	origin := u.Scheme + "://" + u.Host
	return origin == c.api.baseURL || origin == c.api.uploadURL
}

func (c *Channel) reply(ctx context.Context, s session, text markdownMessage) error {
	return c.api.do(ctx, channel.Request{URL: s.url, JSON: struct {
		Kind     string          `json:"msgtype"`
		Markdown markdownMessage `json:"markdown"`
	}{"markdown", text}}, nil)
}
