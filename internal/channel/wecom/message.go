package wecom

import (
	"cmp"
	"errors"
	"strings"
	"unicode"

	"errand/internal/channel"
)

// toMessage converts a message or a click to a channel.Message.
func (c *callback) toMessage(reply string) (channel.Message, error) {
	if c == nil || c.MsgID == "" || c.MsgType == "" || c.From.UserID == "" {
		return channel.Message{}, errors.New("a message lacks its msgid, msgtype or sender")
	}
	m := channel.Message{ID: c.MsgID, Sender: c.From.UserID, ReplyTo: channel.Address{Chat: c.From.UserID, Reply: reply}}
	if c.ChatType == "group" {
		if c.ChatID == "" {
			return channel.Message{}, errors.New("a group's message lacks its chatid")
		}
		m.ReplyTo.Chat, m.ReplyTo.Group = c.ChatID, true
	}
	if c.isEvent(eventClick) {
		m.Text = c.Event.Click.Key
		if m.Text == "" {
			return channel.Message{}, errors.New("a click lacks its event_key")
		}
		return m, nil
	}

	m.Text, m.Unsupported = c.extract(&m.Attachments)
	if c.MsgType == "voice" {
		m.Text, m.Heard = "", m.Text
	}
	if c.Quote != nil {
		m.Quote, _ = c.Quote.extract(&m.Attachments) // A quote of an unsupported type is ignored.
	}
	if m.ReplyTo.Group {
		// A mention with nothing after it is kept, so that the message is not empty.
		if rest := stripMention(m.Text); rest != "" || m.Unsupported != "" || len(m.Attachments) > 0 {
			m.Text = rest
		}
	}
	return m, nil
}

// extract returns the text of a part, or its type if that is unsupported. It appends the part's files to
// attachments.
func (p *messagePart) extract(attachments *[]channel.Attachment) (text, unsupported string) {
	if p.MsgType != "mixed" || p.Mixed == nil {
		return p.extractSingle(attachments)
	}
	var lines []string
	for _, item := range p.Mixed.Items {
		line, kind := item.extractSingle(attachments)
		unsupported = cmp.Or(unsupported, kind)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), unsupported
}

func (p *messagePart) extractSingle(attachments *[]channel.Attachment) (text, unsupported string) {
	switch p.MsgType {
	case "text":
		return p.Text.Content, ""
	case "voice":
		if p.Voice != nil && p.Voice.Content != "" {
			return p.Voice.Content, ""
		}
	case "image", "file", "video":
		if file := cmp.Or(p.Image, p.File, p.Video); file != nil && file.URL != "" {
			*attachments = append(*attachments, channel.Attachment{Ref: file.ref()})
			return "", ""
		}
	}
	return "", p.MsgType
}

// stripMention removes the leading "@Name" that addresses the bot in a group. The callback does not give the
// bot's name, so the name is assumed to end at the first space.
func stripMention(text string) string {
	if !strings.HasPrefix(text, "@") {
		return text
	}
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsSpace(r) })
	return strings.TrimLeftFunc(rest, unicode.IsSpace)
}
