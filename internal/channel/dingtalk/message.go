package dingtalk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"errand/internal/channel"
)

// embedded decodes a JSON object that may also arrive as JSON in a string. It ignores fields of an unexpected
// shape, so that they do not hide the rest.
type embedded[T any] struct{ value T }

func (e *embedded[T]) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		data = []byte(text)
	}
	_ = json.Unmarshal(data, &e.value)
	return nil
}

// A content holds the fields of every kind of message, and of one item of a rich text.
type content struct {
	Content, Text, Title   string
	DownloadCode, FileName string
	Recognition            string // the transcript of a voice message
	RichText               []content
	Link                   string `json:"biz_custom_action_url"`
	RepliedMsg             *struct {
		MsgType, SenderNick string
		Content             embedded[content]
	}
}

// read returns the text of a content, and appends its files to attachments.
func (c *content) read(kind string, attachments *[]channel.Attachment) string {
	if c.Recognition != "" {
		return c.Recognition
	}
	if c.DownloadCode != "" {
		*attachments = append(*attachments, channel.Attachment{Ref: c.DownloadCode, Name: c.FileName, Voice: kind == "audio"})
	}
	var rich strings.Builder
	for _, item := range c.RichText {
		rich.WriteString(item.read("", attachments))
	}
	return channel.JoinLines(c.Title, cmp.Or(c.Content, c.Text, rich.String()), c.Link)
}

// parseMessage returns the message in the data of a push.
func parseMessage(data string) (*channel.Message, error) {
	var in struct {
		MsgID, MsgType                      string
		ConversationID, ConversationType    string
		SenderID, SenderStaffID, SenderNick string
		SessionWebhook                      string
		SessionWebhookExpiredTime           int64
		Text, Content                       embedded[content]
	}
	if err := json.Unmarshal([]byte(data), &in); err != nil {
		return nil, fmt.Errorf("its message is malformed: %w", err)
	}
	// Someone from another organisation has no staff id.
	m := &channel.Message{ID: in.MsgID, Sender: cmp.Or(in.SenderStaffID, in.SenderID), SenderName: in.SenderNick}
	m.ReplyTo = channel.Address{Chat: m.Sender, Reply: session{in.SessionWebhook, in.SessionWebhookExpiredTime}.String()}
	if in.ConversationType == "2" {
		m.ReplyTo.Chat, m.ReplyTo.Group = in.ConversationID, true
	}
	if m.ID == "" || m.Sender == "" || m.ReplyTo.Chat == "" {
		return nil, errors.New("a message lacks its id, sender or chat")
	}

	body := &in.Content.value
	if in.MsgType == "text" || in.Text.value.Content != "" {
		body = &in.Text.value
	}
	m.Text = strings.TrimSpace(body.read(in.MsgType, &m.Attachments))
	switch in.MsgType {
	case "text", "richText", "picture", "file", "video":
	case "audio":
		m.Text, m.Heard = "", m.Text
	default: // People cannot write cards or Markdown messages, so these were forwarded.
		m.Forwarded = &channel.Forward{}
	}
	if m.Text+m.Heard == "" && len(m.Attachments) == 0 && in.MsgType != "text" {
		m.Unsupported = fmt.Sprintf("%.32s", cmp.Or(in.MsgType, "message"))
	}
	if quoted := body.RepliedMsg; quoted != nil {
		var files []channel.Attachment
		m.Quote, m.QuoteAuthor = quoted.Content.value.read(quoted.MsgType, &files), quoted.SenderNick
		m.Attachments = append(m.Attachments, channel.AsQuoted(files)...)
	}
	return m, nil
}

// parseClick returns the click in the data of a push, or nil if the card is another program's.
func parseClick(data, pushID string) (*channel.Message, error) {
	var in struct {
		OutTrackID, UserID string
		Content            embedded[struct{ CardPrivateData struct{ ActionIDs []string } }]
	}
	if err := json.Unmarshal([]byte(data), &in); err != nil {
		return nil, fmt.Errorf("its click is malformed: %w", err)
	}
	group, isOurs := groupOfCard(in.OutTrackID)
	actions := in.Content.value.CardPrivateData.ActionIDs
	if !isOurs || len(actions) == 0 || in.UserID == "" || pushID == "" {
		return nil, nil
	}
	to := channel.Address{Chat: cmp.Or(group, in.UserID), Group: group != ""}
	return &channel.Message{ID: "click-" + pushID, Sender: in.UserID, ReplyTo: to, Text: actions[0]}, nil
}
