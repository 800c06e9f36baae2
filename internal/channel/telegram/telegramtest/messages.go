package telegramtest

import (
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

// write handles a new message or an edit that is well formed.
func (s *Server) write(e exchange, edit bool) answer {
	verdict := s.RecordCall(channeltest.Call{Chat: e.ChatID.String(), Bubble: e.MessageID.String(), Text: e.Text})
	var a answer
	if verdict.Refusal != nil {
		a = refuse(verdict.Refusal)
	} else {
		a = s.show(e.params, edit)
	}
	if verdict.NoResponse {
		e.Block(nil)
	}
	e.Block(time.After(verdict.Delay))
	return a
}

func (s *Server) show(p params, edit bool) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	chatID, id, content := p.ChatID.String(), p.MessageID.String(), fmt.Sprint(strings.TrimSpace(p.Text), p.Entities, p.Markup)
	c := s.chats[chatID]
	switch {
	case c == nil:
		return badRequest("chat not found")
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

var entityTypes = []string{"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link", "blockquote"}

// fault says what is wrong with a message, if anything.
func (p params) fault() string {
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

// mentions lists who would be notified: by a link, or by an @name outside code and links.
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
