package telegramtest

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const (
	maxText       = 4096 // in UTF-16 units
	maxButtonData = 64   // in bytes
)

// handleMessage handles a valid request to send, edit or delete a message.
func (s *Server) handleMessage(e request, edit bool) response {
	fault := s.RecordCall(channeltest.Call{Chat: e.ChatID.String(), Bubble: e.MessageID.String(), Text: e.Text})
	var result response
	if fault.Refusal != nil {
		result = refuse(fault.Refusal)
	} else {
		result = s.show(e.params, edit)
	}
	if fault.NoResponse {
		e.Block(nil)
	}
	e.Block(time.After(fault.Delay))
	return result
}

func (s *Server) show(p params, edit bool) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	chatID, id, content := p.ChatID.String(), p.MessageID.String(), fmt.Sprint(strings.TrimSpace(p.Text), p.Entities, p.Markup)
	c := s.chats[chatID]
	switch {
	case c == nil:
		return badRequest("chat not found")
	case c.supergroup != "":
		moved := badRequest("group chat was upgraded to a supergroup chat")
		moved.Parameters.NewChat = json.Number(c.supergroup)
		return moved
	case p.isDelete && c.sent[id] == "":
		return badRequest("message to delete not found")
	case p.isDelete:
		delete(c.sent, id)
		s.Remove(chatID, id)
		return succeed(true)
	case !edit:
		if wait := s.Admit(chatID, c.group); wait > 0 {
			return tooManyRequests(wait)
		}
		id = c.newID()
	case c.sent[id] == "":
		return badRequest("message to edit not found")
	case c.sent[id] == content:
		return badRequest("message is not modified: specified new message content and reply markup are exactly the same")
	}
	c.sent[id] = content
	s.Show(chatID,
		channeltest.Bubble{ID: id, Thread: p.ThreadID.String(), Quotes: p.Reply.MessageID.String(), File: p.upload},
		channeltest.Frame{Text: p.Text, Buttons: p.buttons(), Triggered: p.mentions()})
	m := newMessage(id, chatID, c.group)
	m.Text = p.Text
	return succeed(m)
}

var entityTypes = []string{"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link", "blockquote", "expandable_blockquote"}

// validate returns Telegram's error description for an invalid message, or "".
func (p params) validate() string {
	units := utf16.Encode([]rune(p.Text))
	splitsPair := func(i int) bool { return i < len(units) && units[i]&0xfc00 == 0xdc00 }
	switch {
	case strings.TrimSpace(p.Text) == "":
		return "message text is empty"
	case len(units) > maxText:
		return "message is too long"
	case p.ParseMode != "":
		return "can't parse entities: this fake knows no parse_mode"
	}
	for _, b := range p.buttons() {
		if b.Label == "" || b.Value == "" || len(b.Value) > maxButtonData {
			return "BUTTON_DATA_INVALID"
		}
	}
	for _, e := range p.Entities {
		end := e.Offset + e.Length
		if !slices.Contains(entityTypes, e.Type) || e.Offset < 0 || e.Length <= 0 || end > len(units) || splitsPair(e.Offset) || splitsPair(end) {
			return fmt.Sprintf("can't parse entities: %+v is not a valid range or type", e)
		}
		if u, err := url.Parse(e.URL); e.Type == "text_link" && (err != nil || u.Host == "") {
			return fmt.Sprintf("entity URL '%s' is invalid", e.URL)
		}
	}
	return ""
}

func (p params) buttons() (all []channel.Button) {
	for _, b := range slices.Concat(p.Markup.Rows...) {
		all = append(all, channel.Button(b))
	}
	return all
}

var mention = regexp.MustCompile(`(?:^|[^\w/])(@\w+)`)

// mentions lists the mentions that would notify someone: tg: links, and each @name outside code and links.
func (p params) mentions() (found []string) {
	units := utf16.Encode([]rune(p.Text))
	for _, e := range p.Entities {
		if strings.HasPrefix(e.URL, "tg:") {
			found = append(found, e.URL)
		}
		if e.Type == "code" || e.Type == "pre" || e.Type == "text_link" {
			copy(units[e.Offset:], slices.Repeat([]uint16{' '}, e.Length))
		}
	}
	for _, match := range mention.FindAllStringSubmatch(string(utf16.Decode(units)), -1) {
		found = append(found, match[1])
	}
	return found
}
