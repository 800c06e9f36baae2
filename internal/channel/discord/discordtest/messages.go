package discordtest

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const (
	maxContent    = 2000 // in UTF-16 units, the stricter reading of "characters"
	maxNonce      = 25
	nonceLifetime = 3 * time.Minute
)

// A messageParams is the body of a request that sends or edits a message.
type messageParams struct {
	Content      string       `json:"content"`
	Nonce        string       `json:"nonce"`
	EnforceNonce bool         `json:"enforce_nonce"`
	Components   *[]component `json:"components"`
	Mentions     *struct {
		Parse, Users, Roles []string
		RepliedUser         bool `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reference *struct {
		ID       string `json:"message_id"`
		Required *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`

	file *channeltest.File
}

func (d *messageParams) read(e request) bool {
	upload, header, err := e.FormFile("files[0]")
	if err != nil {
		return e.decode(d)
	}
	defer upload.Close()
	d.file = &channeltest.File{Name: header.Filename, MediaType: header.Header.Get("Content-Type")}
	d.file.Data, err = io.ReadAll(upload)
	return err == nil && json.Unmarshal([]byte(e.FormValue("payload_json")), d) == nil
}

// parseButtons returns the buttons in rows, or false if any is malformed.
func parseButtons(rows []component) (all []channel.Button, ok bool) {
	for _, row := range rows {
		if row.Type != 1 || len(row.Components) == 0 || len(row.Components) > 5 {
			return nil, false
		}
		for _, b := range row.Components {
			repeated := slices.ContainsFunc(all, func(old channel.Button) bool { return old.Value == b.CustomID })
			if b.Type != 2 || b.Style < 1 || b.Style > 4 || b.Label == "" || utf8.RuneCountInString(b.Label) > 80 ||
				b.CustomID == "" || len(b.CustomID) > 100 || repeated {
				return nil, false
			}
			all = append(all, channel.Button{Label: b.Label, Value: b.CustomID})
		}
	}
	return all, len(rows) <= 5
}

func (d *messageParams) valid() bool {
	if d.Components != nil {
		if _, ok := parseButtons(*d.Components); !ok {
			return false
		}
	}
	return len(utf16.Encode([]rune(d.Content))) <= maxContent && len(d.Nonce) <= maxNonce
}

// writeMessage handles a request that sends, edits or deletes a message.
func (s *Server) writeMessage(e request, r *chatChannel) response {
	var d messageParams
	switch {
	case e.Method == http.MethodDelete:
	case !d.read(e) || !d.valid():
		return invalidForm
	case d.file == nil && strings.TrimSpace(d.Content) == "":
		return fail(http.StatusBadRequest, 50006, "Cannot send an empty message")
	case d.file != nil && len(d.file.Data) > maxFile:
		return tooLarge
	}
	d.Content = strings.TrimSpace(d.Content)
	text, _ := Display(d.Content)
	id := e.PathValue("message")
	fault := s.RecordCall(channeltest.Call{Chat: r.chat, Bubble: id, Text: text})
	var a response
	switch {
	case fault.Refusal != nil:
		a = refuse(fault.Refusal)
	case id == "":
		a = s.create(e, r, d)
	default:
		a = s.edit(e, r, d)
	}
	if fault.NoResponse {
		e.Block(nil)
	}
	e.Block(time.After(fault.Delay))
	return a
}

func (s *Server) create(e request, r *chatChannel, d messageParams) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.nonces[d.Nonce]; earlier != nil && d.EnforceNonce && time.Since(earlier.Time) < nonceLifetime {
		return succeed(earlier.view(origin(e.Request), true))
	}
	m := &message{Author: botUser, Content: d.Content}
	if d.Reference != nil {
		switch quoted := s.messages[d.Reference.ID]; {
		case !s.canReadHistory(r):
			return replyForbidden
		case quoted != nil && quoted.channel == r:
			m.RepliesTo = quoted
		case d.Reference.Required == nil || *d.Reference.Required:
			return invalidForm
		}
	}
	if wait := s.Admit(r.chat, r.GuildID != ""); wait > 0 {
		return rateLimited(wait)
	}
	if d.Components != nil {
		m.Components = *d.Components
	}
	if d.file != nil {
		m.file = s.storeFile(*d.file)
	}
	s.add(r, m)
	if d.Nonce != "" {
		s.nonces[d.Nonce] = m
	}
	return s.show(e, m, d)
}

func (s *Server) edit(e request, r *chatChannel, d messageParams) response {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.messages[e.PathValue("message")]
	switch {
	case m == nil || m.channel != r:
		return unknownMessage
	case m.Author != botUser:
		return fail(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	case e.Method == http.MethodDelete:
		delete(s.messages, m.ID)
		r.history = slices.DeleteFunc(r.history, func(other *message) bool { return other == m })
		s.Remove(r.chat, m.ID)
		return response{status: http.StatusNoContent}
	}
	m.Content = d.Content
	if d.Components != nil {
		m.Components = *d.Components
	}
	s.publishMessage("MESSAGE_UPDATE", m)
	return s.show(e, m, d)
}

func (s *Server) show(e request, m *message, d messageParams) response {
	bubble := channeltest.Bubble{ID: m.ID, Thread: m.channel.thread, File: d.file}
	if m.RepliesTo != nil {
		bubble.Quotes = m.RepliesTo.ID
	}
	var frame channeltest.Frame
	frame.Text, frame.Triggered = Display(m.Content)
	frame.Buttons, _ = parseButtons(m.Components)
	if a := d.Mentions; a == nil || len(a.Parse)+len(a.Users)+len(a.Roles) > 0 || a.RepliedUser {
		frame.Triggered = append(frame.Triggered, "mentions are allowed")
	}
	s.Show(m.channel.chat, bubble, frame)
	return succeed(m.view(origin(e.Request), true))
}
